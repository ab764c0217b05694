"""Fits the choice between calling and not calling, for localmem/inference/calibrated/calibration.py.

    python benchmarks/calibrate.py MODEL ROWS.jsonl [--cases 180]

The model must have an entry there already, with any numbers. It proposes calls on the even lines of BFCL
and of everyday.jsonl. A logistic regression then parts the right proposals from the needless ones; a wrong
one is lost either way. ROWS.jsonl keeps the proposals, so a run can be resumed.
"""

import argparse
import json
from dataclasses import astuple
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from localmem import Model
from localmem.bench.cases import sample
from localmem.bench.suites import bfcl, own
from localmem.inference.calibrated.calibration import Calibration

CATEGORIES = ("simple", "multiple", "parallel", "parallel_multiple", "irrelevance", "live_simple")
FOLDS = 8
DUE_WEIGHT = 3  # requests that need a call, for each that needs none


def propose(model, case):
    seen = []

    class Trusting(Calibration):
        def is_due(self, signs):
            seen.append(astuple(signs))
            return True

    model.calibration = Trusting(**vars(model.calibration))
    calls = model.call(case.messages, case.tools, max_tokens=300).calls
    return {"id": case.id, "signs": seen[-1], "due": bool(case.wanted()), "right": case.is_right(calls)}


def regress(signs, due):
    """The weights and the threshold."""
    weight = np.where(due, DUE_WEIGHT / due.sum(), 1 / (~due).sum()) * len(due) / (DUE_WEIGHT + 1)
    mean, spread = signs.mean(0), signs.std(0) + 1e-9

    def loss(fitted):
        margins = np.where(due, 1, -1) * ((signs - mean) / spread @ fitted[1:] + fitted[0])
        return weight @ np.logaddexp(0, -margins) + fitted[1:] @ fitted[1:] / 4

    fitted = minimize(loss, np.zeros(signs.shape[1] + 1)).x
    return fitted[1:] / spread, fitted[1:] / spread @ mean - fitted[0]


def report(rows):
    rows = [row for row in rows if row["right"] or not row["due"]]
    signs, due = (np.array([row[key] for row in rows]) for key in ("signs", "due"))
    called, fold = np.zeros(len(rows), bool), np.arange(len(rows)) % FOLDS
    for held in range(FOLDS):
        weights, threshold = regress(signs[fold != held], due[fold != held])
        called[fold == held] = signs[fold == held] @ weights >= threshold
    weights, threshold = regress(signs, due)
    print(f"Signs{tuple(weights.round(2).tolist())}, {threshold:.2f}")
    print(f"Cross-validated: {(due & ~called).sum()} of {due.sum()} right calls are lost, ", end="")
    print(f"and {(~due & called).sum()} of {(~due).sum()} needless ones are kept.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("rows", type=Path)
    parser.add_argument("--cases", type=int, default=180, help="of BFCL, of which half need no call")
    options = parser.parse_args()
    even = [case for case in bfcl.load(None, "even") if case.category in CATEGORIES]
    cases = own.load(Path(__file__).with_name("everyday.jsonl"))[::2]
    for due in (True, False):
        cases += sample([case for case in even if bool(case.wanted()) == due], options.cases // 2, 0)
    options.rows.touch()
    rows = {row["id"]: row for row in map(json.loads, options.rows.read_text().splitlines())}
    with Model.load(options.model, context=4096) as model, options.rows.open("a") as file:
        for case in cases:
            if case.id not in rows:
                rows[case.id] = propose(model, case)
                print(json.dumps(rows[case.id]), file=file, flush=True)
    report(rows.values())


if __name__ == "__main__":
    main()

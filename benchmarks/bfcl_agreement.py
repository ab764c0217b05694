"""Compares localmem's BFCL scorer with BFCL's own checker.

    python benchmarks/bfcl_agreement.py RESULTS_FOLDER [--wheel bfcl_eval.whl]

First on every output in the folder's runs. Then on answers made from the accepted ones of all cases, each
with seeded slips, which reach corners that models seldom do.
"""

import argparse
import random
import sys
from collections import Counter, defaultdict
from pathlib import Path
from types import SimpleNamespace

from localmem.bench.runs import read_run, run_files
from localmem.bench.suites import bfcl
from localmem.grammar.calls import Call


def load_checker(wheel):
    """The checker asks its table of models only whether to rename dots. That table imports every SDK."""
    sys.path.insert(0, str(wheel))
    table = defaultdict(lambda: SimpleNamespace(underscore_to_dot=False))
    sys.modules["bfcl_eval.constants.model_config"] = SimpleNamespace(MODEL_CONFIG_MAPPING=table)
    from bfcl_eval.eval_checker.ast_eval.ast_checker import Language, ast_checker

    def verdict(case, calls):
        if not case.answers:  # BFCL's runner settles these sets itself, by whether a call was read
            return bool(calls) == (case.answers is None)
        output = [{call.name: call.arguments} for call in calls]
        return ast_checker(case.functions, output, case.answers, Language.PYTHON, case.category, "m")["valid"]

    return verdict


def slipped(value, draw):
    """One of the values that an accepted one stands for, or now and then something near it."""
    if draw.random() < 0.04:
        return draw.choice([None, True, 0, 1.0, "", [], {}, [value], str(value), str(value).upper() + "."])
    if isinstance(value, dict):
        chosen = {key: draw.choice(o) if isinstance(o, list) and o else o for key, o in value.items()}
        kept = {key: slipped(v, draw) for key, v in chosen.items() if v != "" and draw.random() > 0.02}
        return kept | ({"extra": 1} if draw.random() < 0.02 else {})
    if isinstance(value, list):
        return [slipped(item, draw) for item in value]
    if type(value) in (int, float) and draw.random() < 0.2:
        return draw.choice([int, float])(value)
    return value


def made_up(cases, each):
    draw = random.Random(0)
    for case in [case for case in cases if case.answers] * each:
        calls = [Call(name, slipped(keys, draw)) for answer in case.answers for name, keys in answer.items()]
        calls = [call for call in calls if isinstance(call.arguments, dict)]
        yield case, draw.sample(calls, len(calls)), case.is_right


def recorded(folder, cases):
    by_id = {case.id: case for case in cases}
    for file in run_files(folder):
        for outcome in (outcome for outcome in read_run(file).outcomes if outcome.suite == "bfcl"):
            for attempt in (outcome.grammar, outcome.free):
                if attempt.answers:
                    was_right = attempt.failure is None
                    yield by_id[outcome.id], attempt.answers[-1].calls, lambda _, right=was_right: right


def compare(title, outputs, verdict):
    counts = Counter()
    for case, calls, ours in outputs:
        try:
            theirs = verdict(case, calls)
        except AttributeError, TypeError:
            counts["crashed BFCL's checker"] += 1
            continue
        if theirs != ours(calls):
            print(f"{case.id}: BFCL says {theirs} of {calls}")
        counts["DISAGREE" if theirs != ours(calls) else "both right" if theirs else "both wrong"] += 1
    print(f"{title}: {counts.total()}, of which {dict(counts)}")
    return not counts["DISAGREE"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("results", type=Path)
    parser.add_argument("--wheel", type=Path)
    options = parser.parse_args()
    wheel = options.wheel or bfcl.fetch()
    cases, verdict = bfcl.load(wheel, "all"), load_checker(wheel)
    outputs = {"Real outputs": recorded(options.results, cases), "Made-up outputs": made_up(cases, 20)}
    agreed = [compare(title, some, verdict) for title, some in outputs.items()]
    sys.exit(not all(agreed))


if __name__ == "__main__":
    main()

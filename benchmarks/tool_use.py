"""Whether an agent calls a user's function when a message needs it, and leaves it alone when not.

    python -m benchmarks.tool_use benchmarks/tool_cases/held-out.jsonl
    python -m benchmarks.tool_use --fit benchmarks/tool_cases/tuning*.jsonl

Each case is a whole turn of a new agent, with the chat's other toolkits.
`--fit` prints the weights for picking.py.
"""

import argparse
import json
import os
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

from localmem import Agent, Model, Reminders, Skills
from localmem.agent.events import Called, Text
from localmem.agent.guided.meaning import meaning_for
from localmem.agent.guided.picking import likeliest
from localmem.inference.tools import Tool
from localmem.inference.usage import Usage
from localmem.memory.embedder import load_embedder

_REPLY_TOKENS = 96


def cases(files):
    for group in (json.loads(line) for file in files for line in file.read_text("utf-8").splitlines()):
        tools = [
            Tool(t["name"], t["description"], t["parameters"], function=lambda *_, t=t, **__: t["returns"])
            for t in group["tools"]
        ]
        yield from ((tools, case) for case in group["cases"])


def attempt(model, name, tools, case):
    calls, reply, waited, names = [], "", None, {tool.name for tool in tools}
    with Agent.open(name, model, [*tools, Skills(), Reminders()]) as agent:
        started = time.perf_counter()
        for event in agent.stream(case["say"], max_tokens=_REPLY_TOKENS):
            if isinstance(event, Called) and event.name in names:
                calls.append({"name": event.name, "arguments": event.arguments})
            elif isinstance(event, Text):
                waited, reply = waited or time.perf_counter() - started, reply + event.text
    is_chosen = [call["name"] for call in calls] == [case["call"]] * bool(case["call"])
    is_exact = is_chosen and all(
        _fits(calls[0]["arguments"].get(key), value) for key, value in case.get("arguments", {}).items()
    )
    return case | {
        "made": calls,
        "reply": reply,
        "chosen": is_chosen,
        "exact": is_exact,
        "seconds": round(waited, 1),
    }


def _fits(given, wanted):
    return wanted.casefold() in str(given).casefold() if isinstance(wanted, str) else given == wanted


def fit(model, files):
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GroupKFold, cross_val_predict

    meaning, rows = meaning_for(load_embedder()), []
    for tools, case in cases(files):
        tool, signs = likeliest(model, meaning, case["say"], tools, Usage())
        rows.append((signs, bool(case["call"]), tool.name == case["call"], tools[0].name))
    signs, due, named, groups = map(np.array, zip(*rows, strict=True))
    regression = LogisticRegression(alpha=0.2, max_iter=2000)
    called = cross_val_predict(regression, signs, due, groups=groups, cv=GroupKFold(8))
    regression.fit(signs, due)
    print(f"{np.where(due, called & named, ~called).sum()} of {len(due)} in cross-validation")
    print(tuple(regression.coef_[0].round(2).tolist()), -regression.intercept_[0].round(2))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--model")
    parser.add_argument("--fit", action="store_true")
    parser.add_argument("--every", type=int, default=1, help="take every nth case")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results" / "tool_use.jsonl")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, Model.load(options.model) as model:
        os.environ["LOCALMEM_HOME"] = home
        if options.fit:
            return fit(model, options.files)
        rows = [*map(json.loads, options.out.read_text("utf-8").splitlines())] if options.out.exists() else []
        for number, (tools, case) in list(enumerate(cases(options.files)))[:: options.every][len(rows) :]:
            rows.append(attempt(model, f"case-{number}", tools, case))
            with options.out.open("a", encoding="utf-8") as out:
                print(json.dumps(rows[-1], ensure_ascii=False), file=out)
    for title, part in (
        ("needed", [r for r in rows if r["call"]]),
        ("not needed", [r for r in rows if not r["call"]]),
    ):
        chosen, exact = (sum(row[key] for row in part) for key in ("chosen", "exact"))
        seconds = statistics.median(row["seconds"] for row in part)
        print(f"{title}: {chosen} of {len(part)} right, {exact} with arguments; reply after {seconds:.1f} s")
    return None


if __name__ == "__main__":
    main()

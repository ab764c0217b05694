"""Errors on BFCL beside llama-server, which gets the same GGUF file and the prompt of SmolLM2's model card.

    python benchmarks/accuracy.py LLAMA_SERVER RESULTS_FOLDER [--model NAME] [--cases 240]

localmem's side is the model's run in a results folder of `localmem bench`. The peer's replies are appended to
--rows as they come, so an interrupted run carries on. See docs/leaderboard.md.
"""

import argparse
import json
from pathlib import Path

from llama_server import GREEDY, card_prompt, read_reply, serve
from scipy.stats import binomtest

from localmem import Model
from localmem.bench.cases import sample
from localmem.bench.runs import read_run, run_files
from localmem.bench.suites import bfcl

CATEGORIES = ("simple", "multiple", "parallel", "parallel_multiple", "irrelevance", "live_simple")
WINDOW = 4096


def ask(options, cases):
    with (
        Model.load(options.model, context=256) as model,  # for its path and its tokenizer
        serve(options.llama_server, model.path, WINDOW, options.flags.split()) as client,
        options.rows.open("a", encoding="utf-8") as file,
    ):
        for case in cases:
            messages = [{"role": "system", "content": card_prompt(case)}, *case.messages]
            request = {"messages": messages, "max_tokens": case.max_tokens(model), **GREEDY}
            [choice] = client.post("/v1/chat/completions", json=request).raise_for_status().json()["choices"]
            print(json.dumps({"id": case.id, "reply": choice["message"]["content"]}), file=file, flush=True)


def report(cases, ours, replies):
    cases = [case for case in cases if case.id in ours and case.id in replies]
    theirs = {case.id: case.is_right(read_reply(replies[case.id], case)) for case in cases}
    print("| Errors | Cases | llama-server | localmem |\n|---|--:|--:|--:|")
    for category in (*CATEGORIES, "all"):
        ids = [case.id for case in cases if category in (case.category, "all")]
        errors = (sum(not right[id] for id in ids) for right in (theirs, ours))
        print(f"| {category} | {len(ids)} | {' | '.join(map(str, errors))} |")
    won, lost = (sum(one[id] > other[id] for id in theirs) for one, other in ((ours, theirs), (theirs, ours)))
    chance = binomtest(won, won + lost).pvalue if won + lost else 1
    print(f"\nOnly localmem is right in {won}, only llama-server in {lost}: p = {chance:.2g} (sign test).")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("llama_server", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--model", default="smollm2-1.7b")
    parser.add_argument("--cases", type=int, default=240)
    parser.add_argument("--flags", default="", help="more of them for llama-server")
    parser.add_argument("--rows", type=Path, help="default: results/llama-server-MODEL.jsonl")
    options = parser.parse_args()
    options.rows = options.rows or Path(__file__).parent / "results" / f"llama-server-{options.model}.jsonl"

    def replies():
        return {row["id"]: row["reply"] for row in map(json.loads, options.rows.read_bytes().splitlines())}

    options.rows.touch()
    cases = sample([case for case in bfcl.load(None, "odd") if case.category in CATEGORIES], options.cases, 0)
    done = replies()
    if left := [case for case in cases if case.id not in done]:
        ask(options, left)
    runs = [run for run in map(read_run, run_files(options.results)) if run.setup.model == options.model]
    runs = [run for run in runs if any(outcome.suite == "bfcl" for outcome in run.outcomes)]
    if len({run.setup.entry for run in runs}) != 1:
        raise SystemExit(f"{options.results} must hold runs of {options.model} by one version of localmem.")
    ours = {o.id: o.grammar.failure is None for run in runs for o in run.outcomes if o.suite == "bfcl"}
    report(cases, ours, replies())


if __name__ == "__main__":
    main()

"""Function calls beside llama-server, on the same GGUF file and the same prompt tokens.

    python benchmarks/calls.py LLAMA_SERVER [--cases 48] [--skip 48] [--model NAME]

Rows are appended to --rows as they finish, so an interrupted run carries on. See docs/speed.md.
"""

import argparse
import json
import random
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import astuple
from pathlib import Path
from statistics import mean
from typing import Any

import httpx2
from llama_server import GREEDY, read_reply, serve

from localmem import Model
from localmem.bench.suites import bfcl
from localmem.inference.messages import read_messages
from localmem.inference.tools import read_tools

CATEGORIES = ("simple", "multiple", "parallel", "irrelevance")
MAX_TOKENS = 300
WINDOW = 2048
SPECULATION = [
    "--spec-type",
    "ngram-simple",
    "--spec-ngram-simple-size-n",
    "3",
    "--spec-ngram-simple-size-m",
    "3",
]
PEERS = {"llama-server": [], "llama-server, n-gram drafts": SPECULATION}


def sample(odd: bool) -> list[bfcl.BfclCase]:
    """Seeded, with the categories interleaved. Even lines are for tuning, odd ones for reporting."""
    cases = bfcl.load(None, "odd" if odd else "even")
    columns = [[case for case in cases if case.category == category] for category in CATEGORIES]
    for column in columns:
        random.Random(0).shuffle(column)
    return [case for row in zip(*columns, strict=False) for case in row]


def ask_peer(client: httpx2.Client, prompt: list[int], case: bfcl.BfclCase) -> dict[str, Any]:
    request = {"prompt": prompt, "n_predict": MAX_TOKENS, **GREEDY}
    answer = client.post("/completion", json=request).raise_for_status().json()
    timings, calls = answer["timings"], read_reply(answer["content"], case)
    seconds = {"prompt": timings["prompt_ms"] / 1000, "generate": timings["predicted_ms"] / 1000}
    return seconds | {
        "tokens": timings["predicted_n"],
        "calls": list(map(astuple, calls)),
        "right": case.is_right(calls),
    }


def ask_localmem(model: Model, case: bfcl.BfclCase) -> dict[str, Any]:
    started = time.perf_counter()
    result = model.call(case.messages, case.tools, temperature=0, max_tokens=MAX_TOKENS)
    usage, calls = result.usage, result.calls
    # All but reading the prompt counts as generating: compiling the grammar and validating too.
    generate = time.perf_counter() - started - usage.prompt_seconds
    seconds = {"prompt": usage.prompt_seconds, "generate": generate}
    counts = {"tokens": usage.completion_tokens, "passes": usage.passes}
    return seconds | counts | {"calls": list(map(astuple, calls)), "right": case.is_right(calls)}


def run(binary: Path, model: Model, cases: list[bfcl.BfclCase]) -> Iterator[dict[str, Any]]:
    with ExitStack() as stack:
        slots = stack.enter_context(tempfile.TemporaryDirectory())
        plain, drafting = (
            stack.enter_context(serve(binary, model.path, WINDOW, [*flags, "--slot-save-path", slots]))
            for flags in PEERS.values()
        )
        for case in cases:
            prompt = model.encode(read_messages(case.messages), read_tools(case.tools))
            first = ask_peer(plain, prompt, case)
            # The second server is handed the first one's cache, as reading a prompt takes it just as long.
            plain.post("/slots/0?action=save", json={"filename": "slot"}).raise_for_status()
            drafting.post("/slots/0?action=restore", json={"filename": "slot"}).raise_for_status()
            second = ask_peer(drafting, prompt, case) | {"prompt": first["prompt"]}
            answers = dict(zip(PEERS, (first, second), strict=True))
            yield {"id": case.id, "localmem": ask_localmem(model, case), **answers}


def report(rows: list[dict[str, Any]]) -> None:
    print(f"| {len(rows)} cases, means | right | tokens | prompt (s) | generate (s) |\n|---|---|---|---|---|")
    generate = {}
    for name in (*PEERS, "localmem"):
        tokens, prompt, generate[name] = (
            mean(row[name][key] for row in rows) for key in ("tokens", "prompt", "generate")
        )
        right = sum(row[name]["right"] for row in rows)
        print(f"| {name} | {right} | {tokens:.1f} | {prompt:.2f} | {generate[name]:.2f} |")
    same = sum(row["localmem"]["calls"] == row["llama-server"]["calls"] for row in rows)
    print(f"\nlocalmem: {mean(row['localmem']['passes'] for row in rows):.1f} passes a case; ", end="")
    print(f"the same calls as llama-server in {same}.")
    ratio = min(generate[peer] for peer in PEERS) / generate["localmem"]
    print(f"Generation: {ratio:.2f} times as fast as the faster peer.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("llama_server", type=Path)
    parser.add_argument("--cases", type=int, default=48)
    parser.add_argument("--skip", type=int, default=48, help="cases that were looked at in development")
    parser.add_argument("--model")
    parser.add_argument("--tuning", action="store_true", help="use the even lines")
    parser.add_argument("--rows", type=Path, default=Path(__file__).parent / "results" / "calls.jsonl")
    options = parser.parse_args()

    def rows() -> list[dict[str, Any]]:
        return [json.loads(line) for line in options.rows.read_text(encoding="utf-8").splitlines()]

    options.rows.touch()
    done = {row["id"] for row in rows()}
    end = options.skip + options.cases
    cases = sample(odd=not options.tuning)[options.skip : end]
    if left := [case for case in cases if case.id not in done]:
        with Model.load(options.model, context=WINDOW) as model:
            for row in run(options.llama_server, model, left):
                with options.rows.open("a", encoding="utf-8") as file:
                    print(json.dumps(row, ensure_ascii=False), file=file)
    report(rows())


if __name__ == "__main__":
    main()

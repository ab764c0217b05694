"""Function calls and prose beside llama-server and llama-cpp-python, on the same GGUF file.

    python benchmarks/calls.py LLAMA_SERVER [--cases 30] [--model NAME] [--no-binding]

Rows are appended to --rows as they finish, so an interrupted run carries on. See docs/speed.md.
"""

import argparse
import json
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import mean

import binding
from llama_server import GREEDY, card_prompt, peak_bytes, read_reply, serve

from localmem import Model
from localmem.bench.cases import sample
from localmem.bench.suites import bfcl
from localmem.inference.messages import read_messages
from localmem.inference.request import last_message_span
from localmem.inference.tools import read_tools

CATEGORIES = ("simple", "multiple", "parallel", "parallel_multiple", "irrelevance", "live_simple")
NGRAM = "--spec-type ngram-simple --spec-ngram-simple-size-n 3 --spec-ngram-simple-size-m 3".split()  # noqa: SIM905
PLAIN, DRAFTING, BINDING = "llama-server", "llama-server, n-gram drafts", "llama-cpp-python"
PROSE = (
    "Explain why the seasons differ between the hemispheres.",
    "Tell a short story about a lighthouse keeper.",
    "How do I get better at sight-reading music?",
    "Compare travelling by train and by plane.",
)
PROSE_TOKENS = 96


class Contest:
    def __init__(self, options, stack):
        self.model = model = stack.enter_context(Model.load(options.model))
        flags = [
            *options.flags.split(),
            "--slot-save-path",
            stack.enter_context(tempfile.TemporaryDirectory()),
        ]
        self.plain, self.drafting = (
            stack.enter_context(serve(options.llama_server, model.path, model.window, flags + more))
            for more in ([], NGRAM)
        )
        start = (str(model.path), model.window, model.engine.threads)
        self.binding = None
        if not options.no_binding:
            self.binding = stack.enter_context(
                ProcessPoolExecutor(1, initializer=binding.load, initargs=start)
            )

    def call(self, case):
        model, limit = self.model, case.max_tokens(self.model)
        row = self._servers([{"role": "system", "content": card_prompt(case)}, *case.messages], limit)
        for answer in row.values():
            answer["right"] = case.is_right(read_reply(answer.pop("text"), case))
        row["localmem"] = self._ours(case.messages, case.tools, limit, case.is_right)
        if self.binding and case.wanted():
            prompt = model.encode(read_messages(case.messages), read_tools(case.tools))
            cached = last_message_span(model.engine.vocabulary, prompt).start
            model.engine.read(prompt[:cached])
            row["localmem, tools cached"] = self._ours(case.messages, case.tools, limit, case.is_right)
            if answer := self.binding.submit(binding.call, prompt, cached, case.tools, limit).result():
                row[BINDING] = {"right": case.is_right(read_reply(answer.pop("text"), case)), **answer}
        return row | {"due": bool(case.wanted())}

    def prose(self, request):
        messages = [{"role": "user", "content": request}]
        return self._servers(messages, PROSE_TOKENS) | {
            "localmem": self._ours(messages, None, PROSE_TOKENS, bool)
        }

    def peaks(self):
        found = {"localmem": peak_bytes(), PLAIN: peak_bytes(self.plain.pid)}
        return found | ({BINDING: self.binding.submit(peak_bytes).result()} if self.binding else {})

    def _servers(self, messages, limit):
        first = _ask(self.plain, messages, limit)
        # The second server is handed the first one's cache, as reading a prompt takes it just as long.
        self.plain.post("/slots/0?action=save", json={"filename": "slot"}).raise_for_status()
        self.drafting.post("/slots/0?action=restore", json={"filename": "slot"}).raise_for_status()
        return {PLAIN: first, DRAFTING: _ask(self.drafting, messages, limit) | {"prompt": first["prompt"]}}

    def _ours(self, messages, tools, limit, is_right):
        started = time.perf_counter()
        result = self.model.call(messages, tools, temperature=0, max_tokens=limit)
        usage = result.usage
        return {
            "prompt": usage.prompt_seconds,
            # All but reading the prompt counts as generating: compiling the grammar and validating too.
            "generate": time.perf_counter() - started - usage.prompt_seconds,
            "tokens": usage.completion_tokens,
            "passes": usage.passes,
            "right": is_right(result.calls),
        }


def _ask(server, messages, limit):
    request = {"messages": messages, "max_tokens": limit, **GREEDY}
    answer = server.post("/v1/chat/completions", json=request).raise_for_status().json()
    timings = answer["timings"]
    return {
        "prompt": timings["prompt_ms"] / 1000,
        "generate": timings["predicted_ms"] / 1000,
        "tokens": timings["predicted_n"],
        "text": answer["choices"][0]["message"]["content"],
    }


def table(title, rows, names):
    """The last of `names` is ours."""
    print(
        f"\n| {title}, means of {len(rows)} | Right | Tokens | Reading | Generating |\n|---|--:|--:|--:|--:|"
    )
    seconds = {}
    for name in names:
        tokens, prompt, generate = (
            mean(r[name][key] for r in rows) for key in ("tokens", "prompt", "generate")
        )
        right = sum(row[name].get("right", 0) for row in rows)
        print(f"| {name} | {right} | {tokens:.1f} | {prompt:.2f} s | {generate:.2f} s |")
        seconds[name] = (generate, prompt + generate, generate / tokens)
    *peers, ours = seconds.values()
    ratios = [min(peer[part] for peer in peers) / ours[part] for part in range(3)]
    print("\nTimes as fast: {:.2f} generating, {:.2f} in all, {:.2f} a token.".format(*ratios))


def report(rows):
    calls, servers = [row for row in rows if "due" in row], (PLAIN, DRAFTING, "localmem")
    table("New tools", calls, servers)
    table("Those that need a call", [row for row in calls if row["due"]], servers)
    if cached := [row for row in calls if BINDING in row]:
        table("Tools cached", cached, (BINDING, "localmem, tools cached"))
    table("Prose", [row for row in rows if "due" not in row], servers)
    print(
        "\nPeak GB:",
        {name: round(max(row["peak"][name] for row in rows) / 1e9, 2) for name in rows[0]["peak"]},
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("llama_server", type=Path)
    parser.add_argument("--cases", type=int, default=30)
    parser.add_argument("--model", default="smollm2-1.7b")
    parser.add_argument("--tuning", action="store_true", help="use the even lines")
    parser.add_argument("--no-binding", action="store_true", help="leave out llama-cpp-python")
    parser.add_argument("--flags", default="", help="more of them for llama-server")
    parser.add_argument("--rows", type=Path, help="default: results/calls-MODEL.jsonl")
    options = parser.parse_args()
    options.rows = options.rows or Path(__file__).parent / "results" / f"calls-{options.model}.jsonl"

    def rows():
        return [json.loads(line) for line in options.rows.read_bytes().splitlines()]

    options.rows.touch()
    lines = bfcl.load(None, "even" if options.tuning else "odd")
    cases = sample([case for case in lines if case.category in CATEGORIES], options.cases, seed=1)
    jobs = {text: (Contest.prose, text) for text in PROSE} | {case.id: (Contest.call, case) for case in cases}
    if left := [name for name in jobs if name not in {row["id"] for row in rows()}]:
        with ExitStack() as stack, options.rows.open("a", encoding="utf-8") as file:
            contest = Contest(options, stack)
            for name in left:
                run, given = jobs[name]
                print(
                    json.dumps({"id": name, **run(contest, given), "peak": contest.peaks()}),
                    file=file,
                    flush=True,
                )
    report(rows())


if __name__ == "__main__":
    main()

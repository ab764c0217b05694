"""How many JSON Schemas each compiler gets right, and how fast.

    python -m benchmarks.schemas --real schemas.jsonl.gz --suite json-schema-suite.jsonl.gz \\
        --awkward awkward-schemas.jsonl --progress /tmp/schemas.jsonl

Each line of a data file is {name, schema, tests: [{valid, data}]}. A run that is stopped goes on from
`--progress`; delete a compiler's lines there to run it again.
"""

import argparse
import gzip
import json
import multiprocessing
import re
import statistics
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from benchmarks.schema_judges import COMPILERS, serve
from tests.grammar.engine import write_byte_vocabulary

SECONDS_PER_CASE = 20


class Worker:
    """A compiler in a process of its own, since a peer may crash or never return."""

    def __init__(self, compiler: str, vocabulary: Path) -> None:
        self._arguments = (compiler, vocabulary)
        self._start()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=serve, args=(*self._arguments, theirs), daemon=True)
        self._process.start()
        theirs.close()
        self._pipe.recv()

    def judge(self, case: dict[str, Any]) -> dict[str, Any]:
        self._pipe.send(case)
        try:
            if self._pipe.poll(SECONDS_PER_CASE):
                return dict(self._pipe.recv())
            outcome = "timed out"
        except EOFError:
            outcome = "crashed"
        self.stop()
        self._start()
        return {"outcome": outcome}

    def stop(self) -> None:
        self._process.kill()
        self._process.join()


def read_lines(path: Path) -> list[Any]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def run(sets: dict[str, list[Any]], compilers: list[str], progress: Path) -> None:
    progress.touch()
    done = {(row["compiler"], row["set"], row["name"]) for row in read_lines(progress)}
    with tempfile.TemporaryDirectory() as folder, progress.open("a", buffering=1) as log:
        vocabulary = write_byte_vocabulary(Path(folder, "bytes.gguf"))
        for compiler in compilers:
            worker = Worker(compiler, vocabulary)
            for name, cases in sets.items():
                print(f"{compiler}: {name}", file=sys.stderr)
                for case in cases:
                    if (compiler, name, case["name"]) not in done:
                        row = {"compiler": compiler, "set": name, "name": case["name"]} | worker.judge(case)
                        log.write(json.dumps(row) + "\n")
            worker.stop()


def summary(rows: list[dict[str, Any]]) -> dict[str, Any]:
    groups, keywords = defaultdict(list), defaultdict(lambda: defaultdict(list))
    for row in rows:
        groups[row["set"], row["compiler"]].append(row)
        if row["set"] == "suite":
            keywords[re.sub(r"-\d+$", "", row["name"])][row["compiler"]].append(row["outcome"] == "passed")
    sets: dict[str, Any] = defaultdict(dict)
    for (name, compiler), group in sorted(groups.items()):
        times = sorted(row["seconds"] * 1000 for row in group if "seconds" in row)
        sets[name][compiler] = {
            "cases": len(group),
            "outcomes": dict(Counter(row["outcome"] for row in group).most_common()),
            "compile_ms": {
                "median": round(statistics.median(times), 2),
                "p90": round(times[len(times) * 9 // 10], 2),
                "p99": round(times[len(times) * 99 // 100], 2),
                "most": round(times[-1], 2),
            },
        }
    by_keyword = {
        keyword: {compiler: f"{sum(passes)}/{len(passes)}" for compiler, passes in sorted(results.items())}
        for keyword, results in sorted(keywords.items())
    }
    return {"sets": sets, "suite_by_keyword": by_keyword}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--real", type=Path, help="MaskBench cases; even and odd lines are reported apart")
    parser.add_argument("--suite", type=Path, help="JSON Schema Test Suite cases, named KEYWORD-N")
    parser.add_argument("--awkward", type=Path, help="any other cases")
    parser.add_argument("--progress", type=Path, required=True, help="the outcome of each case so far")
    parser.add_argument("--compiler", action="append", choices=list(COMPILERS), help="default: all")
    options = parser.parse_args()
    sets = {name: read_lines(path) for name in ("awkward", "suite") if (path := getattr(options, name))}
    if options.real:
        cases = read_lines(options.real)
        sets |= {"real, even lines": cases[::2], "real, odd lines": cases[1::2]}
    run(sets, options.compiler or list(COMPILERS), options.progress)
    print(json.dumps(summary(read_lines(options.progress)), indent=1))


if __name__ == "__main__":
    main()

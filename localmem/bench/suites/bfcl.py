"""The Berkeley Function Calling Leaderboard's single-turn Python sets (Patil et al., Apache-2.0)."""

import hashlib
import json
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

from localmem.bench.cases import CallCase
from localmem.bench.suites.bfcl_scoring import are_accepted
from localmem.errors import LocalmemError
from localmem.grammar.calls import Call
from localmem.paths import cache
from localmem.progress import say

RELEASE = "2026.3.23"
CATEGORIES = (
    *("simple", "multiple", "parallel", "parallel_multiple", "irrelevance", "live_simple", "live_multiple"),
    *("live_parallel", "live_parallel_multiple", "live_irrelevance", "live_relevance"),
)

_WHEEL = f"bfcl_eval-{RELEASE}-py3-none-any.whl"
_SHA256 = "3bb6dfa5f0c68ad403c9ec50b00db2bb3b4cc9b38ab1ff33f48fe30d853d3a0a"
_LINES = {"odd": slice(1, None, 2), "even": slice(0, None, 2), "all": slice(None)}
_TYPES = {"dict": "object", "float": "number", "tuple": "array"}
_REMEDY = f"Get the wheel of bfcl-eval {RELEASE}, and give bfcl=PATH."


@dataclass(frozen=True)
class BfclCase(CallCase):
    functions: list[dict[str, Any]]  # `tools` with BFCL's own names for types
    answers: list[dict[str, Any]] | None  # None where any call is right
    forgives_malformed = True

    def shown(self) -> dict[str, Any]:
        expected = "any call" if self.answers is None else self.answers or "no call"
        return {"question": self.messages, "context": self.tools, "expected": expected}

    def is_right(self, calls: Sequence[Call]) -> bool:
        return bool(calls) if self.answers is None else are_accepted(calls, self.answers, self.functions)

    def wanted(self) -> list[str]:
        return ["any"] if self.answers is None else [name for answer in self.answers for name in answer]


def load(path: Path | None, lines: str) -> list[BfclCase]:
    """From the package's wheel, its folder, or its `data` folder. With no path, the wheel is fetched once."""
    path = path or fetch()
    if not path.exists():
        raise LocalmemError(f"{path} does not exist. Check the path.")
    try:
        root = path if path.is_dir() else zipfile.Path(path)
        data = next((d for d in (root / "bfcl_eval" / "data", root / "data") if d.is_dir()), root)
        return [case for category in CATEGORIES for case in _cases(data, category)[_LINES[lines]]]
    except (OSError, ValueError, LookupError, TypeError, AttributeError, zipfile.BadZipFile) as error:
        raise LocalmemError(f"{path} does not hold BFCL's version 4 data ({error}). {_REMEDY}") from error


def _cases(data: Traversable, category: str) -> list[BfclCase]:
    name = f"BFCL_v4_{'simple_python' if category == 'simple' else category}.json"
    entries = _read(data / name)
    answers: list[Any]
    if category.endswith("relevance"):
        answers = [[] if category.endswith("irrelevance") else None] * len(entries)
    else:  # paired by position, as the makers do: a few ids differ
        answers = [line["ground_truth"] for line in _read(data / "possible_answer" / name)]
    return [
        BfclCase(
            entry["id"],
            category,
            entry["question"][0],
            [one | {"parameters": _schema(one["parameters"])} for one in entry["function"]],
            entry["function"],
            answer,
        )
        for entry, answer in zip(entries, answers, strict=True)
    ]


def _read(file: Traversable) -> list[Any]:
    return [json.loads(line) for line in file.read_bytes().splitlines() if line.strip()]


def _schema(described: dict[str, Any]) -> dict[str, Any]:
    """BFCL's description of a value as JSON Schema."""
    schema = {key: value for key, value in described.items() if key not in ("type", "optional")}
    if (kind := described.get("type", "any")) != "any":
        schema = {"type": _TYPES.get(kind, kind)} | schema
    if "properties" in schema:
        schema["properties"] = {key: _schema(value) for key, value in schema["properties"].items()}
    if "items" in schema:
        schema["items"] = _schema(schema["items"])
    if kind == "array" and "enum" in schema:  # meant for the items
        schema["items"] = schema.get("items", {}) | {"enum": schema.pop("enum")}
    if kind == "integer" and "enum" in schema:  # some are listed as text
        schema["enum"] = [int(value) for value in schema["enum"] if str(value).lstrip("-").isdigit()]
    return schema


def fetch() -> Path:
    """pip knows the user's mirror, if there is one. Nothing in the wheel is installed or run."""
    wheel = cache() / "suites" / _WHEEL
    if wheel.exists():
        return wheel
    say(f"Fetching BFCL's data: the package bfcl-eval {RELEASE}, 2 MB")
    wheel.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=wheel.parent) as work:
        pip = [
            sys.executable,
            "-P",
            "-m",
            "pip",
            "download",
            "--no-deps",
            "--only-binary",
            ":all:",
            "-d",
            work,
        ]
        pip += ["--retries", "1", "--no-input", "--disable-pip-version-check", f"bfcl-eval=={RELEASE}"]
        done = subprocess.run(pip, capture_output=True, text=True, errors="replace")
        fetched = Path(work, _WHEEL)
        if not fetched.exists():
            cause = done.stderr.strip().rpartition("\n")[2]
            raise LocalmemError(f"pip could not fetch BFCL ({cause}). {_REMEDY}")
        if hashlib.sha256(fetched.read_bytes()).hexdigest() != _SHA256:
            raise LocalmemError(f"The wheel that pip fetched has the wrong checksum. {_REMEDY}")
        return fetched.replace(wheel)

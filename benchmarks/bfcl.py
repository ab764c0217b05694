"""Cases of the Berkeley Function Calling Leaderboard (Apache-2.0), from its `bfcl_eval/data` folder."""

import json
import random
import re
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import Any

CATEGORIES = ("simple_python", "multiple", "parallel", "irrelevance")
_TYPES = {"dict": "object", "float": "number", "tuple": "array"}


@dataclass(frozen=True)
class Case:
    id: str
    messages: list[dict[str, str]]
    tools: list[dict[str, Any]]
    answers: list[dict[str, Any]]

    def is_right(self, calls: list[tuple[str, Any]]) -> bool:
        """Whether the calls are among the accepted ones. A simpler check than the leaderboard's own."""
        return len(calls) == len(self.answers) and any(
            all(name in answer and _fits(arguments, answer[name]) for (name, arguments), answer in pairs)
            for pairs in (zip(order, self.answers, strict=True) for order in permutations(calls))
        )


def sample(folder: Path, per_category: int, *, odd: bool) -> list[Case]:
    """A seeded sample, with the categories interleaved. Even lines are for tuning, odd ones for reporting."""
    columns = []
    for category in CATEGORIES:
        name = f"BFCL_v4_{category}.json"
        lines = _read(folder / name)[odd::2]
        random.Random(0).shuffle(lines)
        key = folder / "possible_answer" / name
        answers = {line["id"]: line["ground_truth"] for line in _read(key)} if key.exists() else {}
        columns.append([_case(line, answers.get(line["id"], [])) for line in lines[:per_category]])
    return [case for row in zip(*columns, strict=True) for case in row]


def _case(line: dict[str, Any], answers: list[dict[str, Any]]) -> Case:
    tools = [{"type": "function", "function": _as_json_schema(function)} for function in line["function"]]
    return Case(line["id"], line["question"][0], tools, answers)


def _read(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def _as_json_schema(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {
        key: _TYPES.get(item, item) if key == "type" and isinstance(item, str) else _as_json_schema(item)
        for key, item in value.items()
        if (key, item) != ("type", "any")
    }


def _fits(given: Any, accepted: dict[str, list[Any]]) -> bool:
    return (
        isinstance(given, dict)
        and given.keys() <= accepted.keys()
        and all(
            any(_same(given[key], option) for option in options) if key in given else "" in options
            for key, options in accepted.items()
        )
    )


def _same(given: Any, option: Any) -> bool:
    if isinstance(option, dict):
        return _fits(given, option)
    if isinstance(option, list):
        return (
            isinstance(given, list)
            and len(given) == len(option)
            and all(map(_same, given, option, strict=True))
        )
    if isinstance(option, str) and isinstance(given, str):
        return re.sub(r"[ ,./\-_*^]", "", given).lower() == re.sub(r"[ ,./\-_*^]", "", option).lower()
    return bool(given == option)

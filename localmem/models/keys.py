"""Checks a TOML table against a dataclass whose fields are annotated with rules."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, get_type_hints

from localmem.errors import LocalmemError, suggest

# Takes a key's dotted name and its value. Returns the value to keep, or raises LocalmemError.
Rule = Callable[[str, Any], Any]


def _refuse(key: str, value: object, wanted: str) -> LocalmemError:
    return LocalmemError(f"{key} must be {wanted}, not {value!r:.60}.")


def text(key: str, value: object) -> str:
    if not isinstance(value, str):
        raise _refuse(key, value, "text in quotes")
    return value


def truth(key: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise _refuse(key, value, "true or false")
    return value


def matching(pattern: str, wanted: str) -> Rule:
    def rule(key: str, value: object) -> object:
        if not re.fullmatch(pattern, text(key, value)):
            raise _refuse(key, value, wanted)
        return value

    return rule


def one_of(choices: Iterable[str]) -> Rule:
    def rule(key: str, value: object) -> str:
        if (choice := text(key, value).lower()) not in choices:
            raise LocalmemError(f"{key} cannot be {value!r:.60}. {suggest(choice, choices)}")
        return choice

    return rule


def whole(low: int, high: int) -> Rule:
    def rule(key: str, value: Any) -> Any:
        if type(value) is not int or not low <= value <= high:
            raise _refuse(key, value, f"a whole number from {low} to {high}")
        return value

    return rule


def number(low: float, high: float) -> Rule:
    def rule(key: str, value: Any) -> float:
        if type(value) not in (int, float) or not low <= value <= high:
            raise _refuse(key, value, f"a number from {low} to {high}")
        return float(value)

    return rule


def shares(key: str, value: Any) -> tuple[float, ...]:
    numbers = isinstance(value, list) and all(type(x) in (int, float) and 0 <= x < math.inf for x in value)
    if not numbers or (value and not any(value)):
        raise _refuse(key, value, "a list of shares, one for each GPU, such as [3, 1]")
    return tuple(map(float, value))


@dataclass(frozen=True, eq=False)
class Table:
    rules: Mapping[str, Rule]

    def __call__(self, key: str, value: object) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise _refuse(key, value, "a table")
        prefix = f"{key}." if key else ""
        for name in value:
            if name not in self.rules:
                raise LocalmemError(f"unknown key {prefix + name!r}. {suggest(name, self._keys())}")
        return {name: self.rules[name](prefix + name, item) for name, item in value.items()}

    def _keys(self) -> Iterator[str]:
        for name, rule in self.rules.items():
            yield name
            if isinstance(rule, Table):
                yield from (f"{name}.{inner}" for inner in rule.rules)


def record(cls: type) -> Rule:
    """A table with every key of `cls`."""

    def rule(key: str, value: object) -> object:
        values = Table(rules_of(cls))(key, value)
        if missing := [name for name in rules_of(cls) if name not in values]:
            raise LocalmemError(f"{key} also needs {' and '.join(missing)}.")
        return cls(**values)

    return rule


@cache
def rules_of(cls: type) -> dict[str, Rule]:
    """The fields of `cls` that are written `Annotated[type, rule]`: those are its keys."""
    hints = get_type_hints(cls, include_extras=True)
    return {name: hint.__metadata__[0] for name, hint in hints.items() if hasattr(hint, "__metadata__")}

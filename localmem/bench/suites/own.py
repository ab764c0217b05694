"""The user's own cases, in JSON Lines. docs/bench.md has the format."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from localmem.bench.cases import CallCase
from localmem.bench.failures import schema_failure
from localmem.errors import LocalmemError, suggest
from localmem.grammar.calls import Call
from localmem.inference.messages import read_messages
from localmem.inference.tools import Tool, read_tools
from localmem.memory.history_files import read_path

MAX_BYTES = 64 << 20
MAX_CASES = 100_000
MAX_CALLS = 64

_KEYS = ("messages", "tools", "expect", "id", "category")


@dataclass(frozen=True)
class OwnCase(CallCase):
    expected: list[Call]

    def shown(self) -> dict[str, Any]:
        expected = [vars(call) for call in self.expected] or "no call"
        return {"question": self.messages, "context": self.tools, "expected": expected}

    def wanted(self) -> list[str]:
        return [call.name for call in self.expected]

    def is_right(self, calls: Sequence[Call]) -> bool:
        """In any order. A loose expectation gives up its call if a stricter one needs it."""
        taken_by: dict[int, Call] = {}

        def place(wanted: Call, tried: set[int]) -> bool:
            for index, call in enumerate(calls):
                if (
                    index not in tried
                    and call.name == wanted.name
                    and _fits(call.arguments, wanted.arguments)
                ):
                    tried.add(index)
                    if index not in taken_by or place(taken_by[index], tried):
                        taken_by[index] = wanted
                        return True
            return False

        return (
            len(calls) == len(self.expected)
            and not schema_failure(calls, read_tools(self.tools))
            and all(place(wanted, set()) for wanted in self.expected)
        )


def load(path: Path) -> list[OwnCase]:
    if path.stat().st_size > MAX_BYTES:
        raise LocalmemError(f"{path} is over {MAX_BYTES >> 20} MB. Split it.")
    cases: dict[str, OwnCase] = {}
    for number, (place, item) in enumerate(read_path(path), 1):
        if number > MAX_CASES:
            raise LocalmemError(f"{path} has more than {MAX_CASES:,} cases. Split it.")
        try:
            case = _case(item, number)
        except LocalmemError as error:
            raise LocalmemError(f"{place}: {error}") from None
        if cases.setdefault(case.id, case) is not case:
            raise LocalmemError(f"{place}: An earlier case has the id {case.id!r}. Change one.")
    return list(cases.values())


def _case(item: Any, number: int) -> OwnCase:
    if not isinstance(item, dict):
        raise LocalmemError('This is no object. Write {"messages": ..., "tools": [...], "expect": [...]}.')
    if unknown := [key for key in item if key not in _KEYS]:
        raise LocalmemError(f"A case has no key {unknown[0]!r:.60}. {suggest(unknown[0][:60], _KEYS)}")
    if missing := [key for key in _KEYS[:3] if item.get(key) is None]:
        raise LocalmemError(f"The case lacks {missing[0]!r}. Add it; `expect` is [] if no call is right.")
    messages, expected = item["messages"], item["expect"]
    read_messages(messages)
    tools = {tool.name: tool for tool in read_tools(item["tools"])}
    for tool in tools.values():
        tool.compile()
    expected = [expected] if isinstance(expected, dict) else expected
    if not isinstance(expected, list) or len(expected) > MAX_CALLS:
        raise LocalmemError(f"`expect` must be a list of at most {MAX_CALLS} calls. Write [] for none.")
    return OwnCase(
        str(number if item.get("id") is None else item["id"]),
        str(item.get("category") or "all"),
        [{"role": "user", "content": messages}] if isinstance(messages, str) else messages,
        item["tools"],
        [_expected(call, tools) for call in expected],
    )


def _expected(call: Any, tools: dict[str, Tool]) -> Call:
    """A slip here would fail every model, and so is refused."""
    if not (
        isinstance(call, dict)
        and call.keys() <= {"name", "arguments"}
        and isinstance(name := call.get("name"), str)
        and isinstance(arguments := call.get("arguments", {}), dict)
    ):
        raise LocalmemError('An expected call cannot be read. Write {"name": "f", "arguments": {...}}.')
    if name not in tools:
        raise LocalmemError(f"The expected {name!r:.60} is not among the tools. {suggest(name[:60], tools)}")
    parameters = tools[name].parameters
    if not parameters.keys() - {"type", "properties", "required", "title", "description"}:
        declared = [*parameters.get("properties", ()), *parameters.get("required", ())]
        if unknown := [key for key in arguments if key not in declared]:
            hint = suggest(unknown[0][:60], dict.fromkeys(declared))
            raise LocalmemError(f"{name!r} has no parameter {unknown[0]!r:.60}. {hint}")
    _check_alternatives(arguments)
    return Call(name, arguments)


def _check_alternatives(value: Any, depth: int = 0) -> None:
    if depth > 64:
        raise LocalmemError("An expected value nests over 64 deep. Flatten it.")
    match value:
        case {"$any": [_, *_], **others} if not others:
            pass
        case {"$any": _}:
            raise LocalmemError('`$any` stands alone, with a list. Write {"$any": [1, 2]}.')
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        _check_alternatives(inner, depth + 1)


def _fits(given: Any, wanted: Any) -> bool:
    match wanted:
        case {"$any": options}:
            return any(_fits(given, option) for option in options)
        case dict():
            return isinstance(given, dict) and all(_fits(given.get(k), v) for k, v in wanted.items())
        case list():
            return (
                isinstance(given, list)
                and len(given) == len(wanted)
                and all(map(_fits, given, wanted, strict=True))
            )
        case str():
            return isinstance(given, str) and given.casefold().split() == wanted.casefold().split()
    return bool(given == wanted) and isinstance(given, bool) == isinstance(wanted, bool)

"""Finds calls in text that no grammar has shaped, giving the model the benefit of every doubt."""

import ast
import json
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from localmem.grammar.calls import Call
from localmem.inference.tools import Tool

_NAME_KEYS = ("name", "function", "tool", "function_name")
_ARGUMENT_KEYS = ("arguments", "parameters", "params", "args")
_CONSTANTS = {"true": True, "false": False, "null": None}
_CLOSERS = {"{": "}", "[": "]", "(": ")"}
_STRING_OR_BRACKET = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[][{}()]|</""", re.S)
_LOOKS_LIKE_A_CALL = re.compile(rf"""\{{\s*["']?({"|".join(_NAME_KEYS)})["']?\s*:""")
_TAG_WITH_CONTENT = re.compile(r"(<tool_call>|<call>|\[TOOL_CALLS\])\s*+(?!\[?\s*+\]|</)")
_UNREADABLE = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


class Malformed(Exception):
    """The text tries to call a function, and cannot be read."""


def read_calls(text: str, tools: Sequence[Tool]) -> list[Call]:
    """Calls as JSON, as Python's literals or as `f(x=1)`, in any wrapping, and with brackets left open."""
    by_name = {tool.name: tool for tool in tools}
    names = "|".join(map(re.escape, by_name)) or "(?!)"
    starts = re.compile(rf"(?<![\w.])({names})(?=\()|([\w.-]+)\[ARGS\]\s*(?=\{{)|(?=\{{)")
    calls, position = list[Call](), 0
    while start := starts.search(text, position):
        source, position = _bracketed(text, start.end())
        try:
            if start[1]:
                calls.append(_python_call(by_name[start[1]], source))
            elif start[2]:
                calls.append(Call(start[2], _arguments(_value(source))))
            else:
                calls += _calls_in(_value(source), by_name)
        except _UNREADABLE:
            if start[2] or _LOOKS_LIKE_A_CALL.match(source):
                raise Malformed from None
    if not calls and _TAG_WITH_CONTENT.search(text):
        raise Malformed
    return calls


def _bracketed(text: str, start: int) -> tuple[str, int]:
    """The text from the bracket at `start` to its partner, which is supplied if need be. And its end."""
    due: list[str] = []
    for found in _STRING_OR_BRACKET.finditer(text, start):
        if found[0] in _CLOSERS:
            due.append(_CLOSERS[found[0]])
        elif found[0] == due[-1]:
            due.pop()
            if not due:
                return text[start : found.end()], found.end()
        elif found[0][0] not in "\"'":
            return text[start : found.start()] + "".join(reversed(due)), found.start()
    return text[start:] + "".join(reversed(due)), len(text)


def _value(source: str) -> Any:
    with suppress(ValueError):
        return json.loads(source, strict=False)
    return _literal(_parse(source))


def _parse(source: str) -> ast.expr:
    with warnings.catch_warnings(action="ignore"):  # of escapes that Python does not know
        return ast.parse(source, mode="eval").body


class _JsonWords(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(_CONSTANTS.get(node.id, node.id))


def _literal(node: ast.expr) -> Any:
    """A bare word is taken as text, and a tuple as a list."""
    return json.loads(json.dumps(ast.literal_eval(_JsonWords().visit(node))))


def _python_call(tool: Tool, brackets: str) -> Call:
    node = _parse("f" + brackets)
    if not isinstance(node, ast.Call) or any(isinstance(given, ast.Name) for given in node.args):
        raise ValueError  # as in "file(s)", or a signature that is being explained
    by_position = zip(tool.parameters.get("properties", ()), node.args, strict=False)
    given = [*by_position, *((keyword.arg, keyword.value) for keyword in node.keywords)]
    return Call(tool.name, {str(key): _literal(value) for key, value in given})


def _calls_in(value: Any, tools: dict[str, Tool]) -> list[Call]:
    if isinstance(value, list):
        return [call for item in value for call in _calls_in(item, tools)]
    if not isinstance(value, dict):
        return []
    named_by = next((key for key in _NAME_KEYS if isinstance(value.get(key), str)), None)
    given = [value[key] for key in _ARGUMENT_KEYS if key in value]
    if named_by and "description" in value and "arguments" not in value:
        return []  # it quotes a definition
    if named_by and given:
        return [Call(value[named_by], _arguments(given[0]))]
    if named_by and value[named_by] in tools:
        return [Call(value[named_by], {key: item for key, item in value.items() if key != named_by})]
    if value and all(key in tools and isinstance(item, dict) for key, item in value.items()):
        return [Call(key, item) for key, item in value.items()]
    return _calls_in(list(value.values()), tools)


def _arguments(given: Any) -> dict[str, Any]:
    arguments = (_value(given) if isinstance(given, str) and given else given) or {}
    if not isinstance(arguments, dict):
        raise TypeError
    return arguments

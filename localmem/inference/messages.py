"""A conversation as OpenAI's chat API writes it, checked and made uniform."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from localmem.errors import LocalmemError, suggest
from localmem.grammar.calls import Call

_ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant", "tool": "tool"}
_KEYS = {"role", "name", "tool_calls", "tool_call_id", "refusal", "annotations"}


@dataclass(frozen=True)
class Turn:
    role: str  # system, user, assistant or tool
    text: str
    calls: tuple[Call, ...] = ()


Messages = str | Iterable[Mapping[str, Any] | Turn]


def read_messages(messages: Messages) -> list[Turn]:
    if isinstance(messages, str):
        return [Turn("user", messages)]
    turns: list[Turn] = []
    call_order: dict[str, int] = {}
    result_order: list[int] = []
    for index, message in enumerate(messages if isinstance(messages, Iterable) else ()):
        if isinstance(message, Turn):
            turns.append(message)
            continue
        try:
            turn = _read_message(message)
        except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise LocalmemError(
                f'Cannot read messages[{index}]: {cause}. Write it like {{"role": "user", "content": "Hi"}}.'
            ) from error
        if turn.role == "tool":
            # Most templates pair results with calls by position alone.
            order = call_order.get(str(message.get("tool_call_id")), len(call_order))
            turns.insert(len(turns) - sum(earlier > order for earlier in result_order), turn)
            result_order.append(order)
        else:
            call_order = {str(call.get("id")): n for n, call in enumerate(message.get("tool_calls") or ())}
            result_order = []
            turns.append(turn)
    if not turns:
        raise LocalmemError("There are no messages. Pass a text, or a list of at least one message.")
    return turns


def _read_message(message: Mapping[str, Any]) -> Turn:
    if not isinstance(message, Mapping):
        raise TypeError("it is not a mapping")
    if (role := message["role"]) not in _ROLES:
        raise LocalmemError(f"There is no role {role!r:.60}. {suggest(str(role)[:60], _ROLES)}")
    if unknown := message.keys() - _KEYS if "content" not in message else ():
        raise TypeError(f"it has {min(map(str, unknown))!r:.60} but no 'content'")
    content = "" if message.get("content") is None else message["content"]
    if not isinstance(content, str):
        if not isinstance(content, list) or any(part["type"] != "text" for part in content):
            raise TypeError("its content is not text")
        content = "\n".join(part["text"] for part in content)
    if not isinstance(message.get("tool_calls") or [], list | tuple):
        raise TypeError("its tool_calls are not a list")
    calls = tuple(_read_call(call["function"]) for call in message.get("tool_calls") or ())
    return Turn(_ROLES[role], content, calls)


def _read_call(function: Mapping[str, Any]) -> Call:
    arguments = function.get("arguments") or {}
    arguments = json.loads(arguments if isinstance(arguments, str) else json.dumps(arguments))
    if not isinstance(arguments, dict):
        raise TypeError("a call's arguments are not an object")
    return Call(str(function["name"]), arguments)

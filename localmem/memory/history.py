"""The messages of a history, checked and in one form, whichever way they were written."""

import re
import reprlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from typing import Any

from localmem.errors import LocalmemError
from localmem.memory.chatgpt import shown_messages
from localmem.memory.database import storable
from localmem.memory.record import MAX_CHARACTERS
from localmem.memory.tags import check_tags
from localmem.memory.transfer.kinds import agent_kind

MAX_LABEL_CHARACTERS = 500

_TIME_KEYS = ("time", "timestamp", "created_at", "create_time", "created", "date")
_THREAD_KEYS = ("thread", "thread_id", "conversation_id")
_TEXT_PARTS = ("text", "input_text", "output_text", "audio_transcription")
_SKIPPED_ROLES = {
    "system": "system prompts",
    "developer": "system prompts",
    "tool": "tool calls and results",
    "function": "tool calls and results",
}
_UNIX_SECONDS = (3e8, 7e9)  # 1979 to 2191. A number outside is a count or a packed date.


@dataclass(frozen=True, slots=True)
class Turn:
    """A message as it was given. What it did not say is None."""

    role: str
    text: str
    name: str | None
    id: str | None
    time: datetime | None
    thread: str | None
    tags: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Conversation:
    turns: list[Turn]
    time: datetime | None


def read_history(
    items: Iterable[tuple[str, Any]], tags: tuple[str, ...], skipped: Counter[str]
) -> Iterator[Turn | Conversation]:
    """What there is to import in `items`, which come with their places. The rest is counted in `skipped`."""
    for place, item in items:
        try:
            if agent_kind(item):
                raise LocalmemError("This is a whole agent. Import it alone, with `localmem import FILE`.")
            if isinstance(item, list):
                found: Turn | Conversation | None = _conversation({"messages": item}, tags, skipped)
            elif (
                isinstance(item, Mapping) and "role" not in item and ("messages" in item or "mapping" in item)
            ):
                found = _conversation(item, tags, skipped)
            else:
                found = _turn(item, tags, skipped)
        except LocalmemError as error:
            raise LocalmemError(f"{place}: {error}") from None
        if found:
            yield found


def _conversation(item: Mapping[str, Any], tags: tuple[str, ...], skipped: Counter[str]) -> Conversation:
    messages = item["messages"] if "messages" in item else shown_messages(item, skipped)
    if not isinstance(messages, list | tuple):
        raise LocalmemError(f'"messages" is {reprlib.repr(messages)}. Make it a list of messages.')
    thread, tags = _label(item, *_THREAD_KEYS, "id"), _tags(item, tags)
    turns = []
    for number, message in enumerate(messages, 1):
        try:
            if turn := _turn(message, tags, skipped):
                turns.append(replace(turn, thread=turn.thread or thread))
        except LocalmemError as error:
            raise LocalmemError(f"message {number:,}: {error}") from None
    return Conversation(turns, _time(item))


def _turn(message: Any, tags: tuple[str, ...], skipped: Counter[str]) -> Turn | None:
    if reason := _why_skipped(message):
        skipped[reason] += 1
        return None
    texts, others = _split_content(message)
    text = storable("\n".join(filter(None, texts)))
    if len(text) > MAX_CHARACTERS:
        raise LocalmemError(
            f"A message can have {MAX_CHARACTERS:,} characters, and this one has {len(text):,}. Split it."
        )
    skipped["parts that are not text"] += others
    if not text.strip():
        is_call = message.get("tool_calls") or message.get("function_call")
        skipped["tool calls and results" if is_call else "empty messages"] += not others
        return None
    return Turn(
        _role(message),
        text,
        _label(message, "name"),
        _label(message, "id"),
        _time(message),
        _label(message, *_THREAD_KEYS),
        _tags(message, tags),
    )


def _why_skipped(message: Any) -> str | None:
    if isinstance(message, Mapping):
        if "role" in message:
            return _SKIPPED_ROLES.get(_role(message))
        kind = message.get("type")  # the items of OpenAI's Responses API that are not messages
        if kind == "reasoning":
            return "hidden messages"
        if isinstance(kind, str) and kind.endswith(("_call", "_call_output")):
            return "tool calls and results"
    raise LocalmemError(
        f'{reprlib.repr(message)} is not a message. Write it as {{"role": "user", "content": "..."}}.'
    )


def _role(message: Mapping[str, Any]) -> str:
    role = message["role"].strip().lower() if isinstance(message["role"], str) else ""
    if role not in ("user", "assistant", *_SKIPPED_ROLES):
        raise LocalmemError(
            f'The role {reprlib.repr(message["role"])} is unknown. Use "user" or "assistant", '
            'and put who spoke in "name".'
        )
    return role


def _split_content(message: Mapping[str, Any]) -> tuple[list[str], int]:
    """The texts of a message, and how many other parts it has."""
    if not any(key in message for key in ("content", "tool_calls", "function_call")):
        raise LocalmemError('This message has no "content". Put its text under that key.')
    content = message.get("content")
    texts, others = [], 0
    for part in content if isinstance(content, list | tuple) else [content]:
        if isinstance(part, Mapping):
            if part.get("type", part.get("content_type", "text")) not in _TEXT_PARTS:
                others += 1
                continue
            text = part.get("text", part)
            part = text.get("value", text) if isinstance(text, Mapping) else text  # as in the Assistants API
        if not isinstance(part, str | None):
            raise LocalmemError(f"The content {reprlib.repr(part)} is not text. Give it as a string.")
        texts.append(part or "")
    return texts, others


def _first(item: Mapping[str, Any], keys: Iterable[str]) -> tuple[str, Any]:
    return next(((key, item[key]) for key in keys if item.get(key) not in (None, "")), ("", None))


def _label(item: Mapping[str, Any], *keys: str) -> str | None:
    key, value = _first(item, keys)
    if value is None:
        return None
    if isinstance(value, Mapping | list | bool) or len(str(value)) > MAX_LABEL_CHARACTERS:
        raise LocalmemError(
            f'"{key}" is {reprlib.repr(value)}. Give a number, or up to {MAX_LABEL_CHARACTERS} characters.'
        )
    return storable(str(value)).strip() or None


def _tags(item: Mapping[str, Any], inherited: tuple[str, ...]) -> tuple[str, ...]:
    return check_tags(check_tags(item["tags"]) + inherited) if item.get("tags") else inherited


def _time(item: Mapping[str, Any]) -> datetime | None:
    key, value = _first(item, _TIME_KEYS)
    if value in (None, 0):  # exports write 0 for a time that they do not know
        return None
    with suppress(ValueError, OverflowError):
        text = value.isoformat() if isinstance(value, date) else str(value).strip()
        if re.fullmatch(r"\d{9,}(\.\d*)?", text):
            for seconds in (float(text), float(text) / 1000):
                if _UNIX_SECONDS[0] < seconds < _UNIX_SECONDS[1]:
                    return datetime.fromtimestamp(seconds, UTC).astimezone()
        elif 1900 <= (time := datetime.fromisoformat(text.upper())).year < 2200:
            return time
    raise LocalmemError(
        f'"{key}" is {reprlib.repr(value)}, which is not a time in ISO 8601 or Unix form. '
        "Write it as 2026-05-08T13:56, or as Unix seconds or milliseconds."
    )

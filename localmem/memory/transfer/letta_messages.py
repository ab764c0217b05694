"""What was said and saved in a Letta agent's messages, without the machinery around it."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC
from typing import Any, NamedTuple

from localmem.memory.record import MAX_CHARACTERS
from localmem.memory.transfer.letta_file import Agent, Message

# These answer in plain text. In the others that is inner monologue, and only `send_message` is heard.
_PLAIN_SPEAKERS = ("letta_v1_agent", "react_agent")
_EVENTS = ("login", "heartbeat", "system_alert")
_SUMMARY = re.compile(r"The following is a summary of the previous[^:\n]{0,30}:\s*")
_CALLS = "tool calls and results"
_UNSPOKEN = {"system": "system prompts", "tool": _CALLS, "function": _CALLS}


class Note(NamedTuple):
    """`source` is the id of the user's message that led to it."""

    text: str
    tags: Sequence[object]
    source: str | None = None


class Transcript:
    """`turns` are in the form of any imported history."""

    def __init__(self, agent: Agent, left_out: Counter[str]) -> None:
        self.turns: list[dict[str, Any]] = []
        self.notes: list[Note] = []
        self.summary = ""
        self._left_out = left_out
        self._asked: str | None = None
        self._speaks_plainly = agent.agent_type in _PLAIN_SPEAKERS
        self._failed = {
            message.tool_call_id
            for message in agent.messages
            if message.role == "tool" and _object(_text(message)).get("status") == "Failed"
        }
        for message, following in zip(agent.messages, [*agent.messages[1:], None], strict=False):
            self._read(message, following)

    def _read(self, message: Message, following: Message | None) -> None:
        for part in message.content:
            if part.type != "text":
                self._left_out["reasoning" if "reasoning" in part.type else "parts that are not text"] += 1
        if message.role in ("user", "summary"):
            self._hear(message)
        elif message.role in ("assistant", "approval"):
            # The first files of the newer layout have the results of calls, but not the calls.
            self._answer(message, bool(message.tool_calls or (following and following.role == "tool")))
        else:
            self._left_out[_UNSPOKEN.get(message.role, "unknown roles")] += 1

    def _hear(self, message: Message) -> None:
        text = _text(message)
        packed = _object(text)
        kind, inner = packed.get("type") if "time" in packed else None, packed.get("message")
        if kind in ("user_message", *_EVENTS):
            text = inner if isinstance(inner, str) else ""
        if message.role == "summary" or (kind == "system_alert" and _SUMMARY.search(text)):
            self._left_out["older summaries"] += bool(self.summary)
            self.summary = _SUMMARY.split(text, maxsplit=1)[-1].strip()
        elif kind in _EVENTS:
            self._left_out["logins, heartbeats and alerts"] += 1
        elif text.strip():
            name = message.name or (packed.get("name") if kind == "user_message" else None)
            self._asked = self._say(message, "user", text, name)

    def _answer(self, message: Message, has_called: bool) -> None:
        if (text := _text(message)).strip():
            if self._speaks_plainly or not has_called:
                self._say(message, "assistant", text)
            else:
                self._left_out["reasoning"] += 1
        for call in message.tool_calls:
            name, given = call.function.name, call.function.arguments
            arguments = (
                {} if call.id in self._failed else given if isinstance(given, dict) else _object(given)
            )
            if name == "send_message" and isinstance(reply := arguments.get("message"), str):
                self._say(message, "assistant", reply)
            elif name == "archival_memory_insert" and isinstance(note := arguments.get("content"), str):
                tags = arguments.get("tags")
                self.notes.append(Note(note, tags if isinstance(tags, list) else [], self._asked))
            else:
                self._left_out[_CALLS] += 1

    def _say(self, message: Message, role: str, text: str, name: object = None) -> str:
        id, time = f"letta-{len(self.turns) + 1}", message.created_at
        time = time and time.replace(tzinfo=time.tzinfo or UTC)  # as Letta's database keeps it
        self.turns.append({"id": id, "role": role, "name": name, "content": text, "time": time})
        return id


def _text(message: Message) -> str:
    return "\n".join(part.text for part in message.content if part.type == "text")


def _object(text: str | None) -> dict[str, Any]:
    """The JSON object that `text` is, or an empty one."""
    with suppress(ValueError, RecursionError):
        if text and text.lstrip().startswith("{") and len(text) < 4 * MAX_CHARACTERS:
            return dict(json.loads(text, strict=False))
    return {}

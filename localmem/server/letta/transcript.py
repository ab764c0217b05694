"""Stored messages, and a turn's events, as Letta's messages."""

import json
from collections.abc import Iterator
from datetime import datetime
from itertools import count
from typing import Any

from localmem.agent.events import Called, Event, Reply, Requested, Text
from localmem.agent.functions import DEFINITIONS
from localmem.agent.tools.reminders import Reminders
from localmem.memory.entries import Message
from localmem.memory.profile import Profile
from localmem.memory.record import Record
from localmem.server.letta.shapes import Shape, numbered_id

_OURS = {*DEFINITIONS, *(tool.name for tool in Reminders.declared)}


def call_id(message: int) -> str:
    return f"call_{message}"


def stored(message: Message, agent_id: str) -> Iterator[Shape]:
    head = {"id": numbered_id("message", agent_id, message.id), "date": message.time.isoformat()}
    if message.role == "tool":
        yield head | _result(message.content, message.content.startswith("Error: "), call_id(message.id - 1))
    elif message.content:
        yield head | {"message_type": f"{message.role}_message", "content": message.content}
    for call in message.calls:
        yield head | _call(call["name"], call["arguments"], call_id(message.id))


def of_turn(events: Iterator[Event], record: Record, *, in_pieces: bool) -> Iterator[Shape]:
    """With the ids that the history will give. Guided memory's edits are no messages, and get parts."""
    agent_id, parts = Profile(record).id, count(1)
    text, text_id, shown = "", 0, 0

    def head(number: int, part: int = 0) -> Shape:
        return {
            "id": numbered_id("message", agent_id, number, part),
            "date": datetime.now().astimezone().isoformat(),
        }

    for event in events:
        last = record.last_message_id
        if isinstance(event, Text):
            text_id, text = text_id if text else last + 1, text + event.text
            if in_pieces:
                yield head(text_id) | {"message_type": "assistant_message", "content": event.text}
            continue
        if text and not in_pieces:
            yield head(text_id) | {"message_type": "assistant_message", "content": text.lstrip()}
        text = ""
        match event:
            case Requested(id, name, arguments):
                yield head(id) | _call(name, arguments, call_id(id))
            case Called(name, arguments, result, failed):
                is_stored = last > shown and record.message(last).role == "tool"
                part, shown = 0 if is_stored else next(parts), last
                id_of_call = call_id(last - 1) if is_stored else f"{call_id(last)}_{part}"
                yield head(last - is_stored, part) | _call(name, arguments, id_of_call, is_done=True)
                yield head(last, part and next(parts)) | _result(result, failed, id_of_call)
            case Reply():
                yield from _ending(event)


def stop_reason(reason: str) -> Shape:
    return {"message_type": "stop_reason", "stop_reason": reason}


def _ending(reply: Reply) -> Iterator[Shape]:
    usage = reply.usage
    yield stop_reason(
        "requires_approval" if reply.requested else "max_tokens_exceeded" if reply.truncated else "end_turn"
    )
    yield {
        "message_type": "usage_statistics",
        "prompt_tokens": usage.prompt_tokens,
        "cached_input_tokens": usage.cached_tokens,
        "completion_tokens": usage.completion_tokens,
        "total_tokens": usage.prompt_tokens + usage.completion_tokens,
        "step_count": len(reply.calls) + 1,
    }


def _call(name: str, arguments: dict[str, Any], id: str, *, is_done: bool = False) -> Shape:
    call = {"name": name, "arguments": json.dumps(arguments, ensure_ascii=False), "tool_call_id": id}
    kind = "tool_call_message" if is_done or name in _OURS else "approval_request_message"
    return {"message_type": kind, "tool_call": call, "tool_calls": [call]}


def _result(text: str, failed: bool, id: str) -> Shape:
    result = {"tool_return": text, "status": "error" if failed else "success", "tool_call_id": id}
    return {"message_type": "tool_return_message", **result, "tool_returns": [result | {"type": "tool"}]}

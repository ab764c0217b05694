"""The things that memory holds and returns."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

Role = Literal["user", "assistant", "tool", "event"]
Source = Literal["message", "note"]
SOURCES: tuple[Source, ...] = ("message", "note")


@dataclass(frozen=True)
class Message:
    """One item of the conversation.

    A "tool" message is the result of the function `name`, and an "event" is a notice from the system.
    `calls` are the {"name", "arguments"} of the functions that an assistant message calls.
    """

    id: int
    role: Role
    content: str
    time: datetime
    name: str | None = None
    calls: tuple[dict[str, Any], ...] = ()


@dataclass(frozen=True)
class Block:
    """A labelled piece of working context, of at most `limit` characters."""

    label: str
    text: str
    limit: int
    description: str = ""
    read_only: bool = False


@dataclass(frozen=True)
class BlockVersion:
    """A text that a block has held, and the id of the message that caused it, if one did."""

    text: str
    time: datetime
    source: int | None


@dataclass(frozen=True)
class Entry:
    """A searchable message or note, as the record hands it to the index.

    `position` orders all entries. It can be used again after a rollback or a restored backup, but the
    random `stamp` cannot, so the index can tell which of its rows the record still stands behind.
    """

    position: int
    stamp: int
    source: Source
    source_id: int
    text: str
    time: datetime
    speaker: str | None


@dataclass(frozen=True)
class Hit:
    """A passage that a search found, verbatim. The passages of one long text share its `id`."""

    id: str
    text: str
    time: datetime
    source: Source
    speaker: str | None
    score: float

"""The things that memory holds and returns."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from localmem.memory.documents.sections import Filed, Place

Role = Literal["user", "assistant", "tool", "event"]
Source = Literal["message", "note", "document"]
SOURCES: tuple[Source, ...] = ("message", "note", "document")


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
class Entry:
    """A searchable message, note or section of a document, as the record hands it to the index.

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
    role: str | None = None
    thread: str | None = None
    given_id: str | None = None
    tags: tuple[str, ...] = ()
    is_former: bool = False
    filed: Filed | None = None

    @property
    def name(self) -> str | None:
        """The speaker's, if the message has more than a role."""
        return self.speaker if self.speaker != self.role else None

    def hit(self, passage: str, score: float = 0.0, cosine: float = 0.0, start: int | None = None) -> Hit:
        """`passage` stands at the offset `start` of the text, or else where it first occurs."""
        start = max(self.text.find(passage), 0) if start is None else start
        return Hit(
            f"{self.source}:{self.source_id}" if self.given_id is None else self.given_id,
            passage,
            self.time,
            self.source,
            self.speaker,
            score,
            self.source_id,
            self.role,
            self.tags,
            self.is_former,
            cosine,
            self.filed.place(start, start + len(passage)) if self.filed else None,
        )


@dataclass(frozen=True)
class Hit:
    """A passage that a search found, verbatim. The passages of one long text share its `id`.

    `id` is the one that a message was imported with, or else as in "message:12", where 12 is `source_id`.
    `score` orders the hits of one query. `cosine` is how near the passage alone is to the query in meaning.
    """

    id: str
    text: str
    time: datetime
    source: Source
    speaker: str | None
    score: float
    source_id: int = 0
    role: str | None = None
    tags: tuple[str, ...] = ()
    is_former: bool = False
    cosine: float = 0.0
    place: Place | None = None  # in a document

"""What happens during a turn, as front ends see it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from localmem.inference.usage import Usage
from localmem.memory.documents.sections import Place


@dataclass(frozen=True)
class Text:
    """The next piece of the reply."""

    text: str


@dataclass(frozen=True)
class Called:
    """A function has run, and the call and its result are stored."""

    name: str
    arguments: dict[str, Any]
    result: str
    failed: bool = False


@dataclass(frozen=True)
class Requested:
    """The model has called a function that is the caller's to run. `id` is that of the stored call."""

    id: int
    name: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Recalled:
    """These memories have been set beside the user's message."""

    lines: list[str]


@dataclass(frozen=True)
class Quote:
    """Verbatim text of a document."""

    place: Place
    text: str


@dataclass(frozen=True)
class Consulted:
    """These parts of documents have been set beside the user's message."""

    quotes: list[Quote]


@dataclass(frozen=True)
class Reminded:
    """A reminder is due. It counts as given once the next event is asked for."""

    text: str
    due: datetime


@dataclass(frozen=True)
class Answered:
    """The reply's text is complete. What follows is upkeep, which the user need not wait for."""

    truncated: bool = False


@dataclass(frozen=True)
class WindowFull:
    """The model has been warned that old messages are about to leave its view."""


@dataclass(frozen=True)
class Evicted:
    messages: int
    summary: str


@dataclass(frozen=True)
class Reply:
    """The last event of every turn. `text` is its Text events joined, and `sources` is what it cites."""

    text: str
    calls: list[Called]
    usage: Usage
    truncated: bool = False
    sources: list[Quote] = field(default_factory=list)
    requested: Requested | None = None  # the turn waits for its result


Event = Text | Called | Requested | Recalled | Consulted | Reminded | Answered | WindowFull | Evicted | Reply

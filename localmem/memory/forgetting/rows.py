"""The record as forgetting reads it: every text that a row holds, a batch at a time."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from localmem.memory.database import Database
from localmem.memory.forgetting.plan import EXCERPT, Item

_BATCH = 64  # rows, each of which can have a million characters


class Said(NamedTuple):
    """A message. `text` has the arguments of its calls too, and `labels` all else that an import gave it."""

    id: int
    role: str
    thread: str | None
    has_calls: bool
    speaker: str
    text: str
    labels: str

    def item(self, reason: str) -> Item:
        return Item("message", self.id, self.speaker, self.text[:EXCERPT], reason)


class Noted(NamedTuple):
    """A fact in any state. `labels` are its topic and tags."""

    id: int
    source: int | None
    place: str
    text: str
    gloss: str
    labels: str

    @property
    def both(self) -> str:
        return f"{self.text}\n{self.gloss}"

    def item(self, reason: str) -> Item:
        return Item("note", self.id, self.place, self.text[:EXCERPT], reason)


class Rows:
    def __init__(self, database: Database) -> None:
        self._run = database.run

    def messages(self, ids: Iterable[int] | None = None) -> Iterator[Said]:
        rows = self._scan("role, thread, name, content, calls, given_id, tags", "messages", ids)
        for id, role, thread, name, content, calls, given_id, tags in rows:
            if thread is None:
                called = json.loads(calls)
                text = "\n".join(filter(None, [content, *_values([call["arguments"] for call in called])]))
                yield Said(id, role, None, bool(called), "call" if called else role, text, "")
            else:
                labels = "\n".join(_values([name, thread, given_id, json.loads(tags)]))
                yield Said(id, role, thread, False, name or role, content, labels)

    def facts(self, ids: Iterable[int] | None = None) -> Iterator[Noted]:
        place = "iif(state = 'current', coalesce(label, 'archive'), state)"
        for *fields, topic, tags in self._scan(f"source, {place}, text, gloss, topic, tags", "notes", ids):
            yield Noted._make([*fields, "\n".join([topic, *json.loads(tags)])])

    def sections(self, ids: Iterable[int] | None = None) -> Iterator[tuple[int, int, str, str]]:
        """The id, document, heading and text of each."""
        return self._scan("document, heading, text", "sections", ids)

    def summaries(self) -> Iterator[tuple[int, int, str]]:
        """The id, last message and text of each."""
        return self._scan("through_id, text", "summaries")

    def _scan(self, columns: str, table: str, ids: Iterable[int] | None = None) -> Iterator[Any]:
        select = f"SELECT id, {columns} FROM {table} WHERE id"
        if ids is not None:
            for id in sorted(ids):
                yield from self._run(f"{select} = ?", id)
            return
        last = 0
        while rows := self._run(f"{select} > ? ORDER BY id LIMIT {_BATCH}", last):
            yield from rows
            last = rows[-1][0]


def _values(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _values(inner)
    elif value is not None:
        yield str(value)

"""The part of the record that a search covers, as the index reads it."""

import json
import re
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from typing import Any

from localmem.memory.database import MAX_INTEGER, Database
from localmem.memory.documents.sections import Filed, Section
from localmem.memory.entries import Entry
from localmem.memory.parts import DOCUMENTS, MEMORIES, Part


class Searchable:
    def __init__(self, database: Database) -> None:
        self._run = database.run
        self.memories = Part(MEMORIES, database, self.at)
        self.documents = Part(DOCUMENTS, database, self.at)

    def counts(self) -> tuple[int, int]:
        """How many messages and how many notes a search covers."""
        [(messages, notes)] = self._run(  # in a form that reads no document's entries
            "SELECT (SELECT count(*) FROM searchable WHERE message > 0), "
            "(SELECT count(*) FROM searchable WHERE note > 0)"
        )
        return messages, notes

    def entries(self, after: int, limit: int) -> list[Entry]:
        """The next entries past the position `after`."""
        return self._entries("position > ? ORDER BY position LIMIT ?", after, limit)

    def at(self, positions: Iterable[int]) -> dict[int, Entry]:
        """The entries at those of `positions` that still have one."""
        found = self._entries("position IN (SELECT value FROM json_each(?))", json.dumps(list(positions)))
        return {entry.position: entry for entry in found}

    def holding(self, text: str, before_id: int | None) -> Iterator[Entry]:
        """The messages and notes that hold `text`, in either case of ASCII letters, newest first."""
        pattern, position = "%" + re.sub(r"[%_\\]", r"\\\g<0>", text) + "%", MAX_INTEGER
        while found := self._entries(
            "position < ? AND section IS NULL AND (note IS NOT NULL OR thread IS NOT NULL OR message < ?) "
            "AND coalesce(content, notes.text) LIKE ? ESCAPE '\\' ORDER BY position DESC LIMIT 32",
            position,
            MAX_INTEGER if before_id is None else before_id,
            pattern,
        ):
            yield from found
            position = found[-1].position

    def documents_dated(self, since: date | None, until: date | None) -> list[int]:
        """The ids of the documents last changed on those days or between, in time order."""
        rows = self._run(
            "SELECT id FROM documents WHERE substr(time, 1, 10) BETWEEN ? AND ? "
            "ORDER BY julianday(time), path",
            (since or date.min).isoformat()[:10],
            (until or date.max).isoformat()[:10],
        )
        return [id for (id,) in rows]

    def sections_of(self, document: int) -> Iterator[Entry]:
        ordinal = 0
        while found := self._entries(
            "section IN (SELECT id FROM sections WHERE document = ? AND ordinal >= ? "
            "ORDER BY ordinal LIMIT 32) ORDER BY ordinal",
            document,
            ordinal,
        ):
            yield from found
            ordinal += len(found)

    def around(self, section_id: int, steps: int) -> list[Entry]:
        """A section and those up to `steps` before and after it, in their document's order."""
        return self._entries(
            "section IN (SELECT near.id FROM sections AS own JOIN sections AS near USING (document) "
            "WHERE own.id = ?1 AND near.ordinal BETWEEN own.ordinal - ?2 AND own.ordinal + ?2) "
            "ORDER BY ordinal",
            section_id,
            steps,
        )

    def _entries(self, condition: str, *parameters: object) -> list[Entry]:
        rows = self._run(
            "SELECT position, stamp, "
            "CASE WHEN message THEN 'message' WHEN note THEN 'note' ELSE 'document' END, "
            "coalesce(message, note, document), coalesce(content, notes.text, sections.text), "
            "coalesce(messages.time, notes.time, documents.time), coalesce(messages.name, role), role, "
            "thread, given_id, coalesce(messages.tags, notes.tags, '[]'), state IS 'former', "
            "section, heading, numbers, documents.name, path, unit "
            "FROM searchable LEFT JOIN messages ON messages.id = message "
            "LEFT JOIN notes ON notes.id = note LEFT JOIN sections ON sections.id = section "
            f"LEFT JOIN documents ON documents.id = document WHERE {condition}",
            *parameters,
        )
        return [_entry(row) for row in rows]


def _entry(row: tuple[Any, ...]) -> Entry:
    position, stamp, source, id, text, written, speaker, role, thread, given_id, tags, is_former = row[:12]
    section_id, heading, numbers, *document = row[12:]
    time, tags = datetime.fromisoformat(written), tuple(json.loads(tags))
    filed = section_id and Filed(section_id, Section(heading, text, tuple(json.loads(numbers))), *document)
    return Entry(
        position, stamp, source, id, text, time, speaker, role, thread, given_id, tags, bool(is_former), filed
    )

"""The documents in the record."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from datetime import datetime

from localmem.memory.database import Database, storable, timestamp
from localmem.memory.documents.sections import Section, Unit

_LONGEST_NAME = 4096


@dataclass(frozen=True)
class Document:
    """A file as it was last read. `name` is what citations call it, and `time` when it was last changed.

    `version` is whatever tells the reader that the file is still the same.
    """

    path: str
    name: str
    unit: Unit
    version: str
    time: datetime
    id: int = 0


class Shelf:
    def __init__(self, database: Database) -> None:
        self._database, self._run = database, database.run

    def __bool__(self) -> bool:
        return bool(self._run("SELECT 1 FROM documents LIMIT 1"))

    def all(self) -> list[Document]:
        return self._documents("1")

    def named(self, name: str) -> list[Document]:
        """The documents whose name, or the end of it after a slash, is `name` in either case."""
        if len(name) > _LONGEST_NAME:
            return []
        return self._documents("'/' || name GLOB ?", "*/" + "".join(map(_in_either_case, name)))

    def opening(self, document_id: int) -> int | None:
        """The id of the document's first section."""
        rows = self._run("SELECT id FROM sections WHERE document = ? ORDER BY ordinal LIMIT 1", document_id)
        return rows[0][0] if rows else None

    def text(self, document_id: int) -> str:
        rows = self._run("SELECT text FROM sections WHERE document = ? ORDER BY ordinal", document_id)
        return "\n\n".join(text for (text,) in rows)

    def put(self, document: Document, sections: Iterable[Section]) -> int:
        """Stores a file whole, in place of its last version. Sections that stayed are not indexed again."""
        with self._database.transaction():
            [(id,)] = self._run(
                "INSERT INTO documents (path, name, unit, version, time) VALUES (?, ?, ?, ?, ?) "
                "ON CONFLICT (path) DO UPDATE SET name = excluded.name, unit = excluded.unit, "
                "version = excluded.version, time = excluded.time RETURNING id",
                *astuple(document)[:4],
                timestamp(document.time),
            )
            old = defaultdict(list)
            for row in self._run("SELECT id, heading, text FROM sections WHERE document = ?", id):
                old[row[1:]].append(row[0])
            for ordinal, section in enumerate(sections):
                same = old.get((storable(section.heading), storable(section.text)))
                self._put_section(id, ordinal, section, same.pop() if same else None)
            gone = [section_id for ids in old.values() for section_id in ids]
            self._run("DELETE FROM sections WHERE id IN (SELECT value FROM json_each(?))", json.dumps(gone))
        return int(id)

    def set_version(self, id: int, version: str) -> None:
        self._run("UPDATE documents SET version = ? WHERE id = ?", version, id)

    def remove(self, id: int) -> None:
        self._run("DELETE FROM documents WHERE id = ?", id)

    def note_use(self, message: int, documents: Iterable[int]) -> None:
        """The message was written with these documents in view, so forgetting one takes it too."""
        self._run(
            "INSERT OR IGNORE INTO uses SELECT ?, id FROM documents "
            "WHERE id IN (SELECT value FROM json_each(?))",
            message,
            json.dumps(list(documents)),
        )

    def used_by(self, message_ids: Iterable[int]) -> set[int]:
        """Those of the messages that were written with a document in view."""
        rows = self._run(
            "SELECT message FROM uses WHERE message IN (SELECT value FROM json_each(?))",
            json.dumps(list(message_ids)),
        )
        return {message for (message,) in rows}

    def _documents(self, condition: str, *parameters: object) -> list[Document]:
        rows = self._run(
            f"SELECT path, name, unit, version, time, id FROM documents WHERE {condition} ORDER BY path",
            *parameters,
        )
        return [
            Document(path, name, unit, version, datetime.fromisoformat(time), id)
            for path, name, unit, version, time, id in rows
        ]

    def _put_section(self, document: int, ordinal: int, section: Section, same: int | None) -> None:
        numbers = json.dumps(section.numbers, separators=(",", ":"))
        if same:
            self._run("UPDATE sections SET ordinal = ?, numbers = ? WHERE id = ?", ordinal, numbers, same)
            return
        [(id,)] = self._run(
            "INSERT INTO sections (document, ordinal, heading, numbers, text) VALUES (?, ?, ?, ?, ?) "
            "RETURNING id",
            document,
            ordinal,
            section.heading,
            numbers,
            section.text,
        )
        self._run("INSERT INTO searchable (section) VALUES (?)", id)


def _in_either_case(character: str) -> str:
    """As a GLOB pattern, because LIKE and NOCASE know the cases of ASCII alone."""
    cases = {case for case in (character, character.lower(), character.upper()) if len(case) == 1}
    return f"[{''.join(cases)}]" if len(cases) > 1 or character in "*?[" else character

"""The part of the record that a search covers, as the index reads it."""

from datetime import datetime

from localmem.memory.database import Database
from localmem.memory.entries import Entry


class Searchable:
    def __init__(self, database: Database) -> None:
        self._run = database.run

    def counts(self) -> tuple[int, int]:
        """How many messages and how many notes a search covers."""
        [(messages, notes)] = self._run("SELECT count(message), count(note) FROM searchable")
        return messages, notes

    def entries(self, after: int, limit: int) -> list[Entry]:
        """The next searchable messages and notes past the position `after`."""
        rows = self._run(
            "SELECT position, stamp, iif(note IS NULL, 'message', 'note'), coalesce(message, note), "
            "coalesce(content, text), coalesce(messages.time, notes.time), coalesce(name, role) "
            "FROM searchable LEFT JOIN messages ON messages.id = message "
            "LEFT JOIN notes ON notes.id = note WHERE position > ? ORDER BY position LIMIT ?",
            after,
            limit,
        )
        return [
            Entry(position, stamp, source, id, text, datetime.fromisoformat(time), speaker)
            for position, stamp, source, id, text, time, speaker in rows
        ]

    def stamps(self, start: int = 0) -> list[tuple[int, int]]:
        """The position and stamp of each searchable entry, from the position `start` on."""
        return self._run("SELECT position, stamp FROM searchable WHERE position >= ? ORDER BY 1", start)

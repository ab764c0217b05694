"""What has changed in a part of the record, at a cost that does not grow with the record."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from localmem.memory.database import Database
from localmem.memory.entries import Entry

MEMORIES, DOCUMENTS = "memories", "documents"


class Mark(NamedTuple):
    """A moment in the record's history: its last entry and its last removal, each with its random stamp."""

    position: int = 0
    stamp: int = 0
    removal: int = 0
    removal_stamp: int = 0


class Part:
    """Either the messages and notes, or the sections of documents."""

    def __init__(
        self, name: str, database: Database, at: Callable[[Iterable[int]], dict[int, Entry]]
    ) -> None:
        self.name, self.at = name, at
        self._run = database.run
        self._is_section = name == DOCUMENTS

    def __bool__(self) -> bool:
        test = "> 0" if self._is_section else "IS NULL"
        return bool(self._run(f"SELECT 1 FROM searchable WHERE section {test} LIMIT 1"))

    def mark(self) -> Mark:
        [row] = self._run(
            "SELECT position, entry.stamp, id, removal.stamp FROM (SELECT 1) "
            "LEFT JOIN (SELECT * FROM searchable ORDER BY position DESC LIMIT 1) AS entry "
            "LEFT JOIN (SELECT id, stamp FROM removals ORDER BY id DESC LIMIT 1) AS removal"
        )
        return Mark(*(number or 0 for number in row))

    def has_passed(self, mark: Mark) -> bool:
        """Whether the record came through `mark`, as it has not after a rollback or a restored backup."""
        [(has_passed,)] = self._run(
            "SELECT (?3 = 0 OR EXISTS (SELECT 1 FROM removals WHERE id = ?3 AND stamp = ?4)) AND (?1 = 0 "
            "OR EXISTS (SELECT 1 FROM searchable WHERE position = ?1 AND stamp = ?2) "
            "OR EXISTS (SELECT 1 FROM removals WHERE id > ?3 AND position = ?1 AND entry_stamp = ?2))",
            *mark,
        )
        return bool(has_passed)

    def positions(self, after: int, through: int, limit: int = -1) -> list[int]:
        return [position for _, position in self._between(after, through, limit)]

    def stamps(self, through: int) -> dict[int, int]:
        """The position of each entry, by its stamp."""
        return dict(self._between(0, through, -1))

    def removed(self, after: int) -> list[int]:
        """The positions of the entries that have left since the removal numbered `after`."""
        rows = self._run(
            "SELECT position FROM removals WHERE id > ? AND is_section = ?", after, self._is_section
        )
        return [position for (position,) in rows]

    def _between(self, after: int, through: int, limit: int) -> list[tuple[int, int]]:
        return self._run(
            "SELECT stamp, position FROM searchable WHERE position > ? AND position <= ? "
            "AND (section IS NOT NULL) = ? ORDER BY position LIMIT ?",
            after,
            through,
            self._is_section,
            limit,
        )

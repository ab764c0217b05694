"""The log of changes to facts, as the user reads it."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from localmem.errors import LocalmemError
from localmem.memory.database import MAX_INTEGER, Database
from localmem.memory.ledger import Author, State

Action = Literal["added", "restored", "moved", "superseded", "removed", "withdrawn"]

# Characters of a message that are read, and of any text that fit in a line of a report.
_QUOTED = 200
_SHOWN = 70


@dataclass(frozen=True)
class Edit:
    """What a change did to one fact. `was_in` and `now_in` are the blocks that showed it before and after."""

    action: Action
    fact: int
    text: str
    was_in: str | None
    now_in: str | None


@dataclass(frozen=True)
class Change:
    """What is undone as one. `quote` is the start of the message `source`."""

    number: int
    time: datetime
    by: Author
    source: int | None
    quote: str | None
    undoes: int | None
    undone_by: int | None
    blocks: list[str]
    edits: list[Edit]


class Changes:
    def __init__(self, database: Database) -> None:
        self._run = database.run

    def get(self, number: int) -> Change:
        if found := self._select("changes.id = ?", number if 0 < number <= MAX_INTEGER else 0):
            return found[0]
        raise LocalmemError(f"There is no change {number}. `localmem memory history` lists them.")

    def latest(self, limit: int, label: str | None = None) -> list[Change]:
        """The last changes, of all or of those to one block, newest last."""
        return self._select(
            "changes.id IN (SELECT id FROM changes WHERE ?1 IS NULL OR EXISTS "
            "(SELECT 1 FROM splices WHERE change = changes.id AND label = ?1) ORDER BY id DESC LIMIT ?2)",
            label,
            min(limit, MAX_INTEGER),
        )

    def origins(self, facts: Iterable[int]) -> dict[int, tuple[int, str | None]]:
        """For each fact, the change whose undo would withdraw it, and the start of its message."""
        rows = self._run(
            "SELECT notes.id, "
            "(SELECT max(change) FROM moves WHERE note = notes.id AND was_state = 'withdrawn'), "
            f"substr(content, 1, {_QUOTED}) FROM json_each(?) JOIN notes ON notes.id = value "
            "LEFT JOIN messages ON messages.id = source",
            json.dumps(list(facts)),
        )
        return {fact: (change, quote) for fact, change, quote in rows}

    def _select(self, condition: str, *parameters: object) -> list[Change]:
        rows = self._run(
            f"SELECT changes.id, changes.time, author, source, substr(content, 1, {_QUOTED}), undoes, "
            "undone_by, (SELECT json_group_array(DISTINCT label) FROM splices WHERE change = changes.id) "
            f"FROM changes LEFT JOIN messages ON messages.id = source WHERE {condition} ORDER BY 1",
            *parameters,
        )
        edits = self._edits([row[0] for row in rows])
        return [
            Change(
                id,
                datetime.fromisoformat(time),
                by,
                source,
                quote,
                undoes,
                undone,
                json.loads(labels),
                edits[id],
            )
            for id, time, by, source, quote, undoes, undone, labels in rows
        ]

    def _edits(self, changes: list[int]) -> dict[int, list[Edit]]:
        """By change: what went, then what came."""
        edits = defaultdict(list)
        for change, fact, text, was_in, now_in, was, state, successor, is_new in self._run(
            "SELECT change, note, text, was_label, moves.label, was_state, moves.state, moves.successor, "
            "was_state = 'withdrawn' AND was_ended IS NULL "
            "FROM json_each(?) JOIN moves ON change = value JOIN notes ON notes.id = note "
            "ORDER BY moves.state = 'current', was_state != 'current', note",
            json.dumps(changes),
        ):
            action = "added" if is_new else _action(was, state, successor)
            edits[change].append(Edit(action, fact, text, was_in, now_in))
        return edits


def quoted(text: str) -> str:
    """The start of a text, on one line and in quotes."""
    line = " ".join(text[:_QUOTED].split())
    return f'"{line}"' if len(line) <= _SHOWN and len(text) < _QUOTED else f'"{line[:_SHOWN].rstrip()}..."'


def _action(was: State, state: State, successor: int | None) -> Action:
    if state == "current":
        return "moved" if was == "current" else "restored"
    if state == "former":
        return "superseded" if successor else "removed"
    return "withdrawn"

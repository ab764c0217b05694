"""Facts: the lines of the blocks and the notes of archival memory, each with its source and its fate."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from difflib import SequenceMatcher
from typing import Any

from localmem.errors import LocalmemError
from localmem.memory.database import MAX_INTEGER, Database, timestamp
from localmem.memory.ledger import Author, Ledger, Standing, State, fact_key
from localmem.memory.lines import Line, carry_over, facts_in, replacements
from localmem.memory.tags import check_tags

_COLUMNS = ", ".join(
    f"notes.{column}"
    for column in (
        "id",
        "text",
        "time",
        "source",
        "topic",
        "label",
        "state",
        "tags",
        "ended",
        "successor",
        "gloss",
    )
)
_ARCHIVAL = "state = 'current' AND label IS NULL"


@dataclass(frozen=True)
class Fact:
    """`time` is that of the message `source`, if there is one. `label` is the block that shows the fact.

    A "former" fact was superseded or removed by the agent, and is history that it may search. A "withdrawn"
    one was removed, corrected or undone by the user, and the agent is not shown it again.
    """

    id: int
    text: str
    time: datetime
    source: int | None
    topic: str
    label: str | None
    state: State
    tags: tuple[str, ...]
    ended: datetime | None
    successor: int | None
    gloss: str = ""  # a model's translation, if the text is not in English

    @property
    def english(self) -> str:
        return self.gloss or self.text


class Facts:
    def __init__(self, database: Database) -> None:
        self._run, self._transaction = database.run, database.transaction
        self._ledger = Ledger(database)

    def get(self, id: int) -> Fact:
        if found := self._select("WHERE id = ?", id):
            return found[0]
        raise LocalmemError(f"There is no fact {id}.")

    def current(self, label: str | None = None) -> list[Fact]:
        """The facts of a block in the order of its lines, or those of archival memory as they were added."""
        if label is None:
            return self._select(f"WHERE {_ARCHIVAL} ORDER BY id")
        return self._select(
            "JOIN json_each((SELECT facts FROM blocks WHERE label = ?)) AS line ON notes.id = line.value "
            "ORDER BY line.key",
            label,
        )

    def notes(self, limit: int, tags: Iterable[str] = ()) -> list[Fact]:
        """The newest facts of archival memory that have all of `tags`, newest first."""
        wanted = check_tags(list(tags))
        tagged = " AND ? IN (SELECT value FROM json_each(tags))" * len(wanted)
        return self._select(
            f"WHERE {_ARCHIVAL}{tagged} ORDER BY id DESC LIMIT ?", *wanted, min(limit, MAX_INTEGER)
        )

    def count_notes(self) -> int:
        return int(self._run(f"SELECT count(*) FROM notes WHERE {_ARCHIVAL}")[0][0])

    def about_user(self) -> list[Fact]:
        """The facts of the human block, and those in archival memory that have a topic, oldest first."""
        found = self._select(
            "WHERE id IN (SELECT id FROM notes WHERE label = 'human' "
            f"UNION ALL SELECT id FROM notes INDEXED BY notes_with_topics WHERE {_ARCHIVAL} AND topic != '')"
        )
        return sorted(found, key=lambda fact: (fact.time, fact.id))

    def ended(self, limit: int) -> list[Fact]:
        """The newest facts that are former or withdrawn."""
        return self._select("WHERE state != 'current' ORDER BY id DESC LIMIT ?", limit)

    def from_messages(self, ids: Iterable[int]) -> list[Fact]:
        """The facts that came from these messages, in any state."""
        return self._select(
            "WHERE source IN (SELECT value FROM json_each(?)) ORDER BY id", json.dumps([*map(int, ids)])
        )

    def replaced_by(self, id: int) -> list[Fact]:
        """The facts whose successor this one is, newest first."""
        return self._select("WHERE successor = ? ORDER BY id DESC", id)

    def predecessors(self, id: int) -> list[Fact]:
        """The former facts that this one replaced, nearest first. A withdrawn one between is passed over."""
        chain = self.replaced_by(id)
        for fact in chain:  # which grows meanwhile
            chain += self.replaced_by(fact.id) if fact.id != id else []
        return [fact for fact in chain if fact.state == "former" and fact.id != id]

    def find(self, text: str) -> Fact | None:
        """A current fact with this text, regardless of case, spacing and final punctuation."""
        return self._first("WHERE key = ? AND state = 'current'", fact_key(text))

    def set_topic(self, id: int, topic: str) -> None:
        self._run("UPDATE notes SET topic = ? WHERE id = ?", topic, self.get(id).id)

    def set_gloss(self, id: int, gloss: str) -> None:
        self._run("UPDATE notes SET gloss = ? WHERE id = ?", gloss, self.get(id).id)

    def supersede(self, old_id: int, new_id: int, *, source: int | None = None) -> None:
        """Makes a fact former, with a current one as its successor. It leaves its block.

        This is part of the change that has just added the successor, unless `source` is another message.
        """
        with self._transaction():
            old = self.get(old_id)
            if old.state == "withdrawn" or self.get(new_id).state != "current" or old_id == new_id:
                raise LocalmemError(
                    f"Fact {new_id} cannot supersede fact {old_id}. Give two facts that are current."
                )
            if old.successor == new_id:
                return
            adding = self._ledger.change_that_just_added(new_id)
            if adding is None or source not in (None, adding[1]):
                adding = self._ledger.begin("agent", source), source
            change, source = adding
            self._take_out(change, old, Standing("former", None, new_id, self._ledger.time_of(source)))

    def withdraw(self, id: int) -> None:
        """The user takes a fact out of the agent's memory. It can be undone."""
        with self._transaction():
            self._take_out(
                self._ledger.begin("user"), self.get(id), Standing("withdrawn", None, None, timestamp())
            )

    def spill(self, id: int, *, source: int | None = None) -> None:
        """Moves a fact from its block to archival memory. The write that takes its room joins this change."""
        with self._transaction():
            fact = self.get(id)
            if fact.label is None:
                raise LocalmemError(f"Fact {id} is in no block, so it cannot be moved out of one.")
            change = self._ledger.begin_after_making_room(fact.label, source)
            self._take_out(change, fact, Standing("current"))

    def add_note(self, text: str, by: Author, source: int | None, tags: tuple[str, ...]) -> int:
        """For `Record.add_note`, which checks what it is given."""
        with self._transaction():
            if (note := self._in_archive(text)) is None:
                note = self.get(self._ledger.add(self._ledger.begin(by, source), text, None, source, tags))
            if not set(tags) <= set(note.tags):
                self._ledger.retag(note.id, check_tags(note.tags + tags))
            return note.id

    def rewrite(self, label: str, text: str, by: Author, source: int | None) -> None:
        """Gives a block a text, and its facts the fates that follow. For `Record`, which checks the text."""
        ledger = self._ledger
        old = ledger.lines(label)
        new = carry_over(old, text)
        if new == old:
            return
        only_adds = by == "agent" and facts_in(old) <= facts_in(new)
        change = ledger.begin_after_making_room(label, source) if only_adds else ledger.begin(by, source)
        for index, line in enumerate(new):
            if line.fact is None and line.text.strip():
                new[index] = Line(line.text, self.enter(change, line.text.strip(), label, source))
        state: State = "former" if by == "agent" else "withdrawn"
        ended = ledger.time_of(source)
        for gone, heir in replacements(old, new):
            assert gone.fact
            # The agent replaces a line to update it. The user may as well put something unrelated there.
            successor = heir.fact if heir and (by == "agent" or _is_reworded(gone.text, heir.text)) else None
            ledger.move(change, gone.fact, Standing(state, None, successor, ended))
            if successor and not self.get(successor).topic:
                self.set_topic(successor, self.get(gone.fact).topic)
        ledger.write_lines(change, label, new)

    def enter(self, change: int, text: str, label: str, source: int | None) -> int:
        """The fact for a new line: the note with this very text, brought into view, or else a new one."""
        if (note := self._in_archive(text)) and note.text == text:
            self._ledger.move(change, note.id, Standing("current", label))
            return note.id
        return self._ledger.add(change, text, label, source)

    def _in_archive(self, text: str) -> Fact | None:
        return self._first(f"WHERE key = ? AND {_ARCHIVAL}", fact_key(text))

    def _take_out(self, change: int, fact: Fact, to: Standing) -> None:
        if fact.label:
            if self._run("SELECT 1 FROM blocks WHERE label = ? AND read_only", fact.label):
                raise read_only_error(fact.label)
            rest = [line for line in self._ledger.lines(fact.label) if line.fact != fact.id]
            self._ledger.write_lines(change, fact.label, rest)
        self._ledger.move(change, fact.id, to)

    def _first(self, clauses: str, *parameters: object) -> Fact | None:
        return next(iter(self._select(f"{clauses} LIMIT 1", *parameters)), None)

    def _select(self, clauses: str, *parameters: object) -> list[Fact]:
        return [_fact(row) for row in self._run(f"SELECT {_COLUMNS} FROM notes {clauses}", *parameters)]


def read_only_error(label: str) -> LocalmemError:
    return LocalmemError(f"The block {label!r} is read-only. Only the user can change it.")


def _fact(row: Iterable[Any]) -> Fact:
    id, text, time, source, topic, label, state, tags, ended, successor, gloss = row
    began, ended = datetime.fromisoformat(time), ended and datetime.fromisoformat(ended)
    return Fact(
        id, text, began, source, topic, label, state, tuple(json.loads(tags)), ended, successor, gloss
    )


def _is_reworded(old: str, new: str) -> bool:
    # Only the start is compared, because the matcher's time grows with the square of the length.
    return SequenceMatcher(None, old[:150].casefold(), new[:150].casefold()).ratio() >= 0.6

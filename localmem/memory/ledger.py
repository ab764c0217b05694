"""The only writer of facts and of blocks' text. It logs each write, and keeps `searchable` in step."""

import hashlib
import json
import unicodedata
from typing import Literal, NamedTuple

from localmem.memory.database import Database, storable, timestamp
from localmem.memory.entries import Block
from localmem.memory.lines import Line, Splice, join, split

Author = Literal["agent", "user", "shared"]  # the last is an edit that another agent made to a shared block
State = Literal["current", "former", "withdrawn"]

# The setting that lists removed blocks. Their rows stay, as the log of changes refers to them.
REMOVED_BLOCKS = "removed blocks"
_REMOVED = f"SELECT value FROM json_each((SELECT value FROM settings WHERE key = '{REMOVED_BLOCKS}'))"

# Not every mark: "C#" is not "C", and "5%" is not "5".
_FINAL_PUNCTUATION = " .,;:!?…。、！？।؟"


class Standing(NamedTuple):
    """All that can change about a fact, and so all that an undo needs. Only a current fact has a label."""

    state: State
    label: str | None = None
    successor: int | None = None
    ended: str | None = None


class Move(NamedTuple):
    """What one change did to one fact."""

    fact: int
    before: Standing
    after: Standing


def fact_key(text: str) -> bytes:
    """The same for texts that differ only in case, spacing and final punctuation."""
    plain = " ".join(unicodedata.normalize("NFC", storable(text)).split())
    plain = " ".join(
        w if any(map(str.isdigit, w)) else w.casefold() for w in plain.split()
    )  # as in a password
    return hashlib.blake2b((plain.rstrip(_FINAL_PUNCTUATION) or plain).encode(), digest_size=16).digest()


class Ledger:
    """Its callers hold a transaction."""

    def __init__(self, database: Database) -> None:
        self._run = database.run

    def begin(self, by: Author, source: int | None = None, undoes: int | None = None) -> int:
        """The number of a new change."""
        [(change,)] = self._run(
            "INSERT INTO changes (time, author, source, undoes) VALUES (?, ?, ?, ?) RETURNING id",
            timestamp(),
            by,
            source,
            undoes,
        )
        return int(change)

    def begin_after_making_room(self, label: str, source: int | None) -> int:
        """The latest change, if it only spilled from this block for the same message, or else a new one."""
        for (change,) in self._run(
            "SELECT id FROM changes WHERE id = (SELECT max(id) FROM changes) AND author = 'agent' "
            "AND coalesce(source = ?, TRUE)",
            source,
        ):
            spill = (Standing("current", label), Standing("current"))
            if {(move.before, move.after) for move in self.moves(change)} == {spill}:
                self._run("UPDATE changes SET source = coalesce(?, source) WHERE id = ?", source, change)
                return int(change)
        return self.begin("agent", source)

    def begin_undoing(self, change: int) -> int:
        """The number of a new change that undoes one. If that was an undo, what it undid holds again."""
        undoing = self.begin("user", undoes=change)
        later, is_undone = undoing, True
        while earlier := self._run("SELECT undoes FROM changes WHERE id = ?", later)[0][0]:
            self._run("UPDATE changes SET undone_by = ? WHERE id = ?", later if is_undone else None, earlier)
            later, is_undone = earlier, not is_undone
        return undoing

    def latest_by_agent(self) -> int | None:
        """The agent's latest change that has not been undone."""
        rows = self._run(
            "SELECT id FROM changes WHERE author = 'agent' AND undone_by IS NULL ORDER BY id DESC LIMIT 1"
        )
        return rows[0][0] if rows else None

    def change_that_just_added(self, fact: int) -> tuple[int, int | None] | None:
        """Its number and source, if since then the agent has worked on no other message, nor the user."""
        rows = self._run(
            "SELECT id, source FROM changes AS adding "
            "WHERE id = (SELECT max(change) FROM moves WHERE note = ? AND was_label IS NULL) "
            "AND NOT EXISTS (SELECT 1 FROM changes WHERE id >= adding.id "
            "AND (author != 'agent' OR source IS NOT adding.source))",
            fact,
        )
        return rows[0] if rows else None

    def time_of(self, source: int | None) -> str:
        """When the message `source` was written, or else now."""
        rows = self._run("SELECT time FROM messages WHERE id = ?", source)
        return rows[0][0] if rows else timestamp()

    def add(
        self, change: int, text: str, label: str | None, source: int | None, tags: tuple[str, ...] = ()
    ) -> int:
        # It starts out withdrawn, which is where undoing this change will leave it.
        [(fact,)] = self._run(
            "INSERT INTO notes (time, source, tags, state, key, text) VALUES (?, ?, ?, 'withdrawn', ?, ?) "
            "RETURNING id",
            self.time_of(source),
            source,
            json.dumps(tags, ensure_ascii=False),
            fact_key(text),
            text,
        )
        self.move(change, fact, Standing("current", label))
        return int(fact)

    def standing(self, fact: int) -> Standing:
        return Standing(*self._run("SELECT state, label, successor, ended FROM notes WHERE id = ?", fact)[0])

    def move(self, change: int, fact: int, to: Standing) -> None:
        """Gives a fact a new standing. If that is in or out of a block, the caller writes the block too."""
        self._run(
            "INSERT INTO moves SELECT ?1, id, state, label, successor, ended, ?3, ?4, ?5, ?6 FROM notes "
            "WHERE id = ?2 ON CONFLICT DO UPDATE SET state = ?3, label = ?4, successor = ?5, ended = ?6",
            change,
            fact,
            *to,
        )
        self._run("UPDATE notes SET state = ?, label = ?, successor = ?, ended = ? WHERE id = ?", *to, fact)
        self.reindex(fact)

    def moves(self, change: int) -> list[Move]:
        rows = self._run("SELECT * FROM moves WHERE change = ? ORDER BY note", change)
        return [Move(row[1], Standing(*row[2:6]), Standing(*row[6:])) for row in rows]

    def last_label(self, fact: int) -> str | None:
        """The block that a fact was in when it was last current."""
        rows = self._run(
            "SELECT was_label FROM moves WHERE note = ? AND was_state = 'current' ORDER BY change DESC", fact
        )
        return rows[0][0] if rows else None

    def is_repeated_since(self, fact: int, change: int) -> bool:
        """Whether a current fact that was first added after `change` says the same as this one."""
        return bool(
            self._run(
                "SELECT 1 FROM notes WHERE key = (SELECT key FROM notes WHERE id = ?) AND state = 'current' "
                "AND (SELECT min(change) FROM moves WHERE note = notes.id) > ? LIMIT 1",
                fact,
                change,
            )
        )

    def retag(self, fact: int, tags: tuple[str, ...]) -> None:
        self._run("UPDATE notes SET tags = ? WHERE id = ?", json.dumps(tags, ensure_ascii=False), fact)
        self.reindex(fact)

    def is_borrowed(self, fact: int) -> bool:
        """Whether the fact came from another agent, through a shared block."""
        rows = self._run(
            "SELECT author = 'shared' AND notes.source IS NULL FROM moves JOIN notes ON notes.id = note "
            "JOIN changes ON changes.id = change WHERE note = ? ORDER BY change LIMIT 1",
            fact,
        )
        return bool(rows and rows[0][0])

    def ever_in(self, label: str) -> dict[int, bytes]:
        """The facts that are or were lines of a block, with their keys."""
        return dict(
            self._run(
                "SELECT id, key FROM notes WHERE label = ?1 "
                "OR id IN (SELECT note FROM moves WHERE ?1 IN (label, was_label))",
                label,
            )
        )

    def blocks(self) -> dict[str, Block]:
        rows = self._run(
            "SELECT label, text, size_limit, description, read_only FROM blocks "
            f"WHERE label NOT IN ({_REMOVED}) ORDER BY id"
        )
        return {
            label: Block(label, text, limit, description, bool(read_only))
            for label, text, limit, description, read_only in rows
        }

    def configure(self, block: Block) -> None:
        """Makes a block, or changes its settings. Its text stays."""
        self.set_removed(block.label, False)
        self._run(
            "INSERT INTO blocks (label, size_limit, description, read_only) VALUES (?1, ?2, ?3, ?4) "
            "ON CONFLICT (label) DO UPDATE SET size_limit = ?2, description = ?3, read_only = ?4",
            block.label,
            block.limit,
            block.description,
            block.read_only,
        )

    def set_removed(self, label: str, is_removed: bool) -> None:
        removed = {label for (label,) in self._run(_REMOVED)}
        if is_removed != (label in removed):
            listed = json.dumps(sorted(removed ^ {label}))
            self._run("INSERT OR REPLACE INTO settings VALUES (?, ?)", REMOVED_BLOCKS, listed)

    def lines(self, label: str) -> list[Line]:
        [(text, facts)] = self._run("SELECT text, facts FROM blocks WHERE label = ?", label)
        return [Line(*pair) for pair in zip(split(text), json.loads(facts), strict=True)]

    def write_lines(self, change: int, label: str, lines: list[Line]) -> None:
        text = join(lines)
        old, new = self.lines(label), lines if text else []
        if new != old:
            splice = json.dumps(vars(Splice.between(old, new)), ensure_ascii=False)
            self._run("INSERT INTO splices (change, label, splice) VALUES (?, ?, ?)", change, label, splice)
            facts = json.dumps([line.fact for line in new])
            self._run("UPDATE blocks SET text = ?, facts = ? WHERE label = ?", text, facts, label)

    def splices(self, change: int) -> list[tuple[str, Splice]]:
        """What a change did to the text of blocks, by label, latest first."""
        found = []
        for label, stored in self._run(
            "SELECT label, splice FROM splices WHERE change = ? ORDER BY id DESC", change
        ):
            fields = json.loads(stored)
            lines = {side: [Line(*line) for line in fields[side]] for side in ("old", "new")}
            found.append((label, Splice(**fields | lines)))
        return found

    def reindex(self, fact: int) -> None:
        # A new row has a new position and stamp, which is how the index learns of the change.
        self._run("DELETE FROM searchable WHERE note = ?", fact)
        self._run(
            "INSERT INTO searchable (note) SELECT id FROM notes "
            "WHERE id = ? AND state != 'withdrawn' AND label IS NULL",
            fact,
        )

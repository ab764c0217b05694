"""Keeps an agent's own copy of each shared block in step with the pool.

The copy is an ordinary block, with the agent's own facts and history, so nothing else knows of sharing.
The pool commits first and is the truth: a record that died before its own commit catches up like any other.
"""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property

from localmem.memory.database import Database, timestamp
from localmem.memory.entries import Block
from localmem.memory.facts import Facts
from localmem.memory.ledger import Ledger, Standing, fact_key
from localmem.memory.lines import Line, carry_over, facts_in
from localmem.memory.sharing.pool import POOL_FILE, Fate, Member, Pool

TOKEN_SETTING = "sharing"


class Mirror:
    def __init__(self, database: Database) -> None:
        self._database, self._ledger, self._facts = database, Ledger(database), Facts(database)
        self._root = database.path.parent.parent
        database.around = self._in_step

    @cached_property
    def pool(self) -> Pool:
        return Pool(self._root)

    @property
    def member(self) -> Member | None:
        """Who this agent is to the pool, if it has ever shared and there is one."""
        rows = self._database.run("SELECT value FROM settings WHERE key = ?", TOKEN_SETTING)
        return Member(self._name, rows[0][0]) if rows and (self._root / POOL_FILE).exists() else None

    def enrol(self) -> Member:
        [(token,)] = self._database.run(
            "INSERT INTO settings VALUES (?, ?) ON CONFLICT DO UPDATE SET value = value RETURNING value",
            TOKEN_SETTING,
            secrets.token_hex(16),
        )
        return Member(self._name, token)

    def partners(self) -> dict[str, list[str]]:
        """By label, the other agents that share a block with this one."""
        found = self.pool.partners(member) if (member := self.member) else {}
        return {label: [other.agent for other in others] for label, others in found.items()}

    def shared_id(self, label: str, member: Member | None = None) -> int | None:
        """The pool's number for the block that this agent, or `member`, shares under `label`."""
        blocks = self.pool.blocks_of(member) if member else self._shared()
        return next((id for id, block in blocks.items() if block.label == label), None)

    def leave(self, label: str) -> None:
        if (member := self.member) and (id := self.shared_id(label)):
            self.pool.leave(id, member)

    def catch_up(self) -> None:
        """For a reader. It takes no lock unless a shared block has changed."""
        if any(block != self._ledger.blocks().get(block.label) for block in self._shared().values()):
            with self._database.transaction():
                pass

    def purge(self, texts: Iterable[str]) -> None:
        """Leaves no trace in the pool of lines that have been forgotten."""
        if member := self.member:
            self.pool.purge(member, list(map(fact_key, texts)))

    def close(self) -> None:
        if "pool" in vars(self):
            self.pool.close()

    @cached_property
    def _name(self) -> str:
        # Where the file system ignores case, an agent can be opened under another spelling.
        folder = self._database.path.parent
        alike = (path for path in self._root.iterdir() if path.name.casefold() == folder.name.casefold())
        return next(alike, folder).name

    def _shared(self) -> dict[int, Block]:
        return self.pool.blocks_of(member) if (member := self.member) else {}

    @contextmanager
    def _in_step(self) -> Iterator[None]:
        """Around each transaction of the record. The pool's lock makes the edits of all members serial."""
        if not ((member := self.member) and self.pool.blocks_of(member)):
            yield
            return
        with self.pool.transaction():
            shared = self.pool.blocks_of(member)
            before = {id: self._pull(id, block, member) for id, block in shared.items()}
            yield
            for id, block in shared.items():
                self._push(id, block, before[id], member)

    def _pull(self, id: int, block: Block, member: Member) -> list[Line]:
        ledger = self._ledger
        if block == ledger.blocks().get(block.label):
            return ledger.lines(block.label)
        ledger.configure(block)
        old = ledger.lines(block.label)
        new = carry_over(old, block.text)
        if new == old:
            return old
        change = ledger.begin("shared")
        for index, line in enumerate(new):
            if line.fact is None and (text := line.text.strip()):
                fate = self.pool.fate(id, fact_key(text))
                source = fate.source if fate and fate.token == member.token else None
                new[index] = Line(line.text, self._facts.enter(change, text, block.label, source))
        heirs: dict[bytes | None, int | None] = {fact_key(line.text): line.fact for line in new}
        for fact, text in _missing(old, new):
            ledger.move(change, fact, self._standing(fact, self.pool.fate(id, fact_key(text)), heirs))
        ledger.write_lines(change, block.label, new)
        return new

    def _standing(self, fact: int, fate: Fate | None, heirs: dict[bytes | None, int | None]) -> Standing:
        """Where a line goes that has left the block. One that others wrote was only ever on loan."""
        if fate is None:  # it was here before the block was shared
            return Standing("current")
        state = "withdrawn" if self._ledger.is_borrowed(fact) else fate.state
        if state == "current":
            return Standing("current")
        return Standing(state, None, heirs.get(fate.successor), timestamp())

    def _push(self, id: int, was: Block, old: list[Line], member: Member) -> None:
        if (block := self._ledger.blocks()[was.label]) == was:
            return
        self.pool.save(block, id)
        new = self._ledger.lines(block.label)
        for fact, text in (*_missing(old, new), *_missing(new, old)):
            rows = self._database.run(
                "SELECT own.state, heir.key, ?, own.source FROM notes AS own "
                "LEFT JOIN notes AS heir ON heir.id = own.successor WHERE own.id = ?",
                member.token,
                fact,
            )
            fate = Fate(*rows[0]) if rows else Fate("withdrawn", None, member.token, None)  # it was forgotten
            self.pool.set_fate(id, fact_key(text), fate)


def _missing(lines: list[Line], others: list[Line]) -> list[tuple[int, str]]:
    """The facts of `lines` that `others` lacks, with their text."""
    there = facts_in(others)
    return [(line.fact, line.text) for line in lines if line.fact and line.fact not in there]

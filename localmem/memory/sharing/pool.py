"""The one file that holds the shared blocks of a home, and says who shares each."""

import json
from contextlib import closing
from dataclasses import astuple
from pathlib import Path
from sqlite3 import SQLITE_CORRUPT, SQLITE_NOTADB
from typing import NamedTuple

from localmem.errors import LocalmemError
from localmem.memory.database import APPLICATION_ID, Database
from localmem.memory.entries import Block
from localmem.memory.ledger import State

POOL_FILE = ".shared.sqlite"

# Append only, as the record's are.
MIGRATIONS: dict[str, tuple[str, ...]] = {
    "first tables": (
        f"PRAGMA application_id = {APPLICATION_ID}",
        """CREATE TABLE blocks (
            id INTEGER PRIMARY KEY AUTOINCREMENT, label TEXT NOT NULL, text TEXT NOT NULL,
            size_limit INTEGER NOT NULL, description TEXT NOT NULL, read_only INTEGER NOT NULL)""",
        # One that has left is remembered, because it keeps a copy that forgetting must reach.
        """CREATE TABLE members (
            block INTEGER NOT NULL REFERENCES blocks ON DELETE CASCADE, agent TEXT NOT NULL,
            token TEXT NOT NULL, has_left INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (block, agent))""",
        """CREATE TABLE fates (
            block INTEGER NOT NULL REFERENCES blocks ON DELETE CASCADE, key BLOB NOT NULL,
            state TEXT NOT NULL, successor BLOB, token TEXT NOT NULL, source INTEGER,
            PRIMARY KEY (block, key)) WITHOUT ROWID""",
    ),
}


class Member(NamedTuple):
    """A name alone would let a new agent inherit a removed one's blocks, and a token alone a copied one."""

    agent: str
    token: str


class Fate(NamedTuple):
    """What last became of a line. `source` is the number of a message of the agent with this `token`."""

    state: State
    successor: bytes | None
    token: str
    source: int | None


class Pool:
    """Lines are known here by `fact_key`, so that the text of one that has gone is not kept."""

    def __init__(self, root: Path) -> None:
        try:
            self._database = Database(root / POOL_FILE, MIGRATIONS)
        except LocalmemError as error:
            if getattr(error.__cause__, "sqlite_errorcode", 0) in (SQLITE_CORRUPT, SQLITE_NOTADB):
                raise LocalmemError(
                    f"{error} Or delete it: each agent keeps its own copy of a shared block."
                ) from error
            raise
        self._run, self.transaction = self._database.run, self._database.transaction
        self.close = self._database.close

    def blocks_of(self, member: Member) -> dict[int, Block]:
        rows = self._run(
            "SELECT id, label, text, size_limit, description, read_only FROM blocks JOIN members "
            "ON block = id WHERE agent = ? AND token = ? AND NOT has_left ORDER BY id",
            *member,
        )
        return {id: Block(label, text, limit, about, bool(ro)) for id, label, text, limit, about, ro in rows}

    def partners(self, member: Member, *, ever: bool = False) -> dict[str, list[Member]]:
        """By label, the others who share a block with `member`, or who `ever` did."""
        found: dict[str, list[Member]] = {}
        for label, *other in self._run(
            "SELECT DISTINCT label, other.agent, other.token FROM blocks "
            "JOIN members AS own ON own.block = id AND own.agent = ? AND own.token = ? "
            "JOIN members AS other ON other.block = id AND other.agent != own.agent "
            "WHERE ? OR NOT (own.has_left OR other.has_left) ORDER BY 2",
            *member,
            ever,
        ):
            found.setdefault(label, []).append(Member(*other))
        return found

    def save(self, block: Block, id: int | None = None) -> int:
        [(saved,)] = self._run(
            "INSERT INTO blocks VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE "
            "SET text = ?3, size_limit = ?4, description = ?5, read_only = ?6 RETURNING id",
            id,
            *astuple(block),
        )
        return int(saved)

    def join(self, block: int, member: Member) -> None:
        self._run("INSERT OR REPLACE INTO members (block, agent, token) VALUES (?, ?, ?)", block, *member)

    def leave(self, block: int, member: Member) -> None:
        with self.transaction():
            self._run("UPDATE members SET has_left = TRUE WHERE block = ? AND agent = ?", block, member.agent)
            self._empty_unused()

    def fate(self, block: int, key: bytes) -> Fate | None:
        rows = self._run(
            "SELECT state, successor, token, source FROM fates WHERE block = ? AND key = ?", block, key
        )
        return Fate(*rows[0]) if rows else None

    def set_fate(self, block: int, key: bytes, fate: Fate) -> None:
        self._run("INSERT OR REPLACE INTO fates VALUES (?, ?, ?, ?, ?, ?)", block, key, *fate)

    def purge(self, member: Member, keys: list[bytes]) -> None:
        """Leaves no trace of these lines, which the blocks of `member` no longer have."""
        own = "block IN (SELECT block FROM members WHERE agent = ? AND token = ?)"
        with self.transaction():
            for key in keys:
                self._run(f"DELETE FROM fates WHERE {own} AND key = ?", *member, key)
                self._run(f"UPDATE fates SET successor = NULL WHERE {own} AND successor = ?", *member, key)
        self._database.scrub()

    def keep_only(self, agents: list[str]) -> None:
        with self.transaction():
            self._run(
                "DELETE FROM members WHERE agent NOT IN (SELECT value FROM json_each(?))", json.dumps(agents)
            )
            self._run("DELETE FROM blocks WHERE id NOT IN (SELECT block FROM members)")
            self._empty_unused()
        self._database.scrub()

    def _empty_unused(self) -> None:
        used = "(SELECT block FROM members WHERE NOT has_left)"
        self._run(f"UPDATE blocks SET text = '', description = '' WHERE id NOT IN {used}")
        self._run(f"DELETE FROM fates WHERE block NOT IN {used}")


def drop_removed(root: Path) -> None:
    """Ends the memberships of agents that are gone. A block stays for as long as an agent has it."""
    if (root / POOL_FILE).exists():
        with closing(Pool(root)) as pool:
            pool.keep_only([folder.name for folder in root.iterdir()])

"""Imports a history into the record. All of it is read and checked before any of it is stored."""

import hashlib
import json
import os
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from localmem.errors import LocalmemError
from localmem.memory.database import timestamp
from localmem.memory.history import Conversation, Turn, read_history
from localmem.memory.history_files import read_path
from localmem.memory.record import Record
from localmem.memory.tags import check_tags

DEFAULT_THREAD = "imported"

# SQLite does not queue writers. One that has waited 0.1 s tries every 25 ms, so a longer pause lets it in.
_WRITE_SECONDS = 0.1
_PAUSE_SECONDS = 0.03

# `source` counts files. `run` counts conversations, and is 0 for a message outside any.
_SCHEMA = """
CREATE TABLE turns (
    number INTEGER PRIMARY KEY, source, run, thread, print, given_id, time, conversation_time, is_named);
CREATE TABLE bodies (number INTEGER PRIMARY KEY, role, name, tags, content);
CREATE INDEX timed ON turns (source, run, thread, number) WHERE time IS NOT NULL;
CREATE TABLE openings (source, print, count, PRIMARY KEY (source, print));
CREATE TABLE keys (number INTEGER PRIMARY KEY, key);
"""

# A message is known by its print. With neither id nor time, the three before it tell one "ok" from another.
# Those still alike in one file are numbered, unless an id says that they are the same message.
_MAKE_KEYS = """
INSERT INTO keys
SELECT number, digest(known_by, iif(given_id IS NULL,
    row_number() OVER (PARTITION BY source, known_by ORDER BY number),
    dense_rank() OVER (PARTITION BY source, known_by ORDER BY iif(is_named, 0, run))))
FROM (
    SELECT *, iif(given_id IS NULL AND time IS NULL, group_concat(print) OVER (
        PARTITION BY source, run, thread ORDER BY number ROWS 3 PRECEDING), print) AS known_by
    FROM turns)
"""

_NEIGHBOUR = """(SELECT time FROM turns WHERE (source, run, thread) = (t.source, t.run, t.thread)
    AND time IS NOT NULL AND number {} t.number ORDER BY number {} LIMIT 1)"""
_ROWS = f"""
SELECT time,
    coalesce(time, {_NEIGHBOUR.format("<", "DESC")}, conversation_time, {_NEIGHBOUR.format(">", "ASC")}),
    key, role, name, thread, given_id, tags, content
FROM turns AS t JOIN keys USING (number) JOIN bodies USING (number) ORDER BY t.number
"""


@dataclass
class Imported:
    """What an import did. Of the added messages that had no time, the last two say where theirs came from."""

    added: int = 0
    already_there: int = 0
    skipped: dict[str, int] = field(default_factory=dict)
    timed_by_neighbours: int = 0
    timed_at_import: int = 0


def import_messages(
    record: Record,
    messages: Iterable[Mapping[str, Any]] | str | os.PathLike[str],
    *,
    tags: Iterable[str] = (),
) -> Imported:
    """Adds the messages, or those in the file at a path, that the record does not have yet."""
    if isinstance(messages, str | os.PathLike):
        items = read_path(Path(messages).expanduser())
    else:
        listed = [messages] if isinstance(messages, Mapping) else messages
        items = ((f"Item {number:,}", item) for number, item in enumerate(listed, 1))
    with Import(tags) as pending:
        pending.read(items)
        return pending.store(record)


class Import:
    """Holds checked messages in a temporary file, so that a pipe is read once and memory stays small."""

    def __init__(self, tags: Iterable[str] = ()) -> None:
        self.count = 0
        self._tags = check_tags(tags)
        self._skipped: Counter[str] = Counter()
        self._source = self._run = 0
        self._held = sqlite3.connect("")  # a private file, which vanishes however the process ends
        self._held.create_function("digest", -1, _digest, deterministic=True)
        self._held.executescript(_SCHEMA)

    def read(self, items: Iterable[tuple[str, Any]], progress: Callable[[int], object] = int) -> None:
        """Takes in one history. `progress` is told of each number of messages read."""
        self._source += 1
        for found in read_history(items, self._tags, self._skipped):
            before = self.count
            if isinstance(found, Turn):
                self._hold(found, 0, DEFAULT_THREAD, None)
            else:
                self._run += 1
                thread = self._name_of(found)
                for turn in found.turns:
                    self._hold(turn, self._run, thread, found.time)
            progress(self.count - before)

    def store(self, record: Record, progress: Callable[[int], object] = int) -> Imported:
        """Writes in short transactions. If it is cut short, the same import again adds just the rest."""
        account = Imported(skipped=dict(+self._skipped))
        self._held.execute(_MAKE_KEYS)
        rows, now = self._held.execute(_ROWS), timestamp()
        while (done := account.added + account.already_there) < self.count:
            if done:
                time.sleep(_PAUSE_SECONDS)
            with record.transaction():
                _write_some(record, rows, now, account)
            progress(account.added + account.already_there - done)
        return account

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._held.close()
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            raise LocalmemError(
                f"Cannot write the import's temporary file: {error}. Set TMPDIR to a folder with more room."
            ) from error

    def _name_of(self, conversation: Conversation) -> str:
        """A thread for a conversation that names none, which stays the same as the conversation grows."""
        opening = _digest(*map(_print, conversation.turns[:2])).hex()
        [(count,)] = self._held.execute(
            "INSERT INTO openings VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET count = count + 1 "
            "RETURNING count",
            (self._source, opening),
        )
        return f"{opening}-{count}"

    def _hold(self, turn: Turn, run: int, thread: str, fallback: datetime | None) -> None:
        self.count += 1
        place = (self.count, self._source, run, turn.thread or thread)
        times = (turn.time and timestamp(turn.time), fallback and timestamp(fallback))
        self._held.execute(
            "INSERT INTO turns VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*place, _print(turn), turn.id, *times, bool(turn.thread)),
        )
        self._held.execute(
            "INSERT INTO bodies VALUES (?, ?, ?, ?, ?)",
            (self.count, turn.role, turn.name, json.dumps(turn.tags, ensure_ascii=False), turn.text),
        )


def _write_some(record: Record, rows: Iterator[Any], now: str, account: Imported) -> None:
    run, deadline = record.database.run, time.monotonic() + _WRITE_SECONDS
    for own_time, known_time, key, *columns in rows:
        # Asked first, because an insert that conflicts would use up an id.
        if run("SELECT 1 FROM messages WHERE key = ?", key):
            account.already_there += 1
        else:
            [(id,)] = run(
                "INSERT INTO messages (calls, time, key, role, name, thread, given_id, tags, content) "
                "VALUES ('[]', ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
                known_time or now,
                key,
                *columns,
            )
            run("INSERT INTO searchable (message) VALUES (?)", id)
            account.added += 1
            account.timed_by_neighbours += bool(known_time and not own_time)
            account.timed_at_import += not known_time
        if time.monotonic() > deadline:
            return


def _print(turn: Turn) -> str:
    """All that a message says of itself, but for its tags, and whatever the machine's time zone."""
    when = turn.time and (turn.time.astimezone(UTC) if turn.time.tzinfo else turn.time)
    second = when and when.isoformat(timespec="seconds")
    return _digest(turn.thread, turn.id, turn.role, turn.name, second, turn.text).hex()


def _digest(*values: object) -> bytes:
    return hashlib.blake2b(json.dumps(values).encode(), digest_size=16).digest()

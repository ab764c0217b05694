"""The SQLite file under the record: its format, its durability and its transactions."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from localmem.errors import LocalmemError

APPLICATION_ID = int.from_bytes(b"lmem")
BUSY_SECONDS = 60
MAX_INTEGER = 2**63 - 1
IN_MEMORY = Path(":memory:")
_LOG_BYTES = 8 << 20  # to which the log is cut back after a large transaction

# Append only: a store's format version is the number of these that it has had.
MIGRATIONS: dict[str, tuple[str, ...]] = {
    "first tables": (
        f"PRAGMA application_id = {APPLICATION_ID}",
        # Only an imported message has a thread, a key that tells a repeat, and perhaps an id and tags.
        """CREATE TABLE messages (
            id INTEGER PRIMARY KEY AUTOINCREMENT, role TEXT NOT NULL, time TEXT NOT NULL, name TEXT,
            calls TEXT NOT NULL, thread TEXT, key BLOB UNIQUE, given_id TEXT,
            tags TEXT NOT NULL DEFAULT '[]', content TEXT NOT NULL)""",
        "CREATE INDEX chat_messages ON messages (id) WHERE thread IS NULL",
        # Every fact: a line of the block `label`, or an archival note. Only forgetting deletes one.
        """CREATE TABLE notes (
            id INTEGER PRIMARY KEY AUTOINCREMENT, time TEXT NOT NULL, source INTEGER,
            tags TEXT NOT NULL DEFAULT '[]', state TEXT NOT NULL DEFAULT 'current', label TEXT,
            topic TEXT NOT NULL DEFAULT '', successor INTEGER, ended TEXT, key BLOB, text TEXT NOT NULL,
            gloss TEXT NOT NULL DEFAULT '')""",
        "CREATE INDEX notes_by_key ON notes (key, state, label)",
        "CREATE INDEX notes_by_label ON notes (label, state)",
        "CREATE INDEX notes_by_source ON notes (source) WHERE source IS NOT NULL",
        "CREATE INDEX notes_by_successor ON notes (successor) WHERE successor IS NOT NULL",
        "CREATE INDEX notes_with_topics ON notes (label, state) WHERE topic != ''",
        """CREATE TABLE documents (
            id INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT NOT NULL UNIQUE, name TEXT NOT NULL,
            unit TEXT NOT NULL, version TEXT NOT NULL, time TEXT NOT NULL)""",
        """CREATE TABLE sections (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE, ordinal INTEGER NOT NULL,
            heading TEXT NOT NULL, numbers TEXT NOT NULL, text TEXT NOT NULL)""",
        "CREATE INDEX sections_in_order ON sections (document, ordinal)",
        # The messages that were written with a document's text in view.
        """CREATE TABLE uses (
            message INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
            document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
            PRIMARY KEY (message, document)) WITHOUT ROWID""",
        "CREATE INDEX uses_by_document ON uses (document)",
        """CREATE TABLE searchable (
            position INTEGER PRIMARY KEY AUTOINCREMENT, stamp INTEGER NOT NULL DEFAULT (random()),
            message INTEGER UNIQUE REFERENCES messages ON DELETE CASCADE,
            note INTEGER UNIQUE REFERENCES notes ON DELETE CASCADE,
            section INTEGER UNIQUE REFERENCES sections ON DELETE CASCADE)""",
        # The entries that have left `searchable`, so that the index learns of them without comparing all.
        """CREATE TABLE removals (
            id INTEGER PRIMARY KEY, stamp INTEGER NOT NULL DEFAULT (random()),
            position INTEGER NOT NULL, entry_stamp INTEGER NOT NULL, is_section INTEGER NOT NULL)""",
        """CREATE TRIGGER log_removal AFTER DELETE ON searchable BEGIN
            INSERT INTO removals (position, entry_stamp, is_section)
            VALUES (old.position, old.stamp, old.section IS NOT NULL); END""",
        # `facts` lists the id of each line's fact, or null for a blank line.
        """CREATE TABLE blocks (
            id INTEGER PRIMARY KEY, label TEXT NOT NULL UNIQUE, size_limit INTEGER NOT NULL,
            description TEXT NOT NULL, read_only INTEGER NOT NULL, text TEXT NOT NULL DEFAULT '',
            facts TEXT NOT NULL DEFAULT '[]')""",
        # A change is undone whole. `moves` has what it did to each fact, and `splices` to a block's text.
        """CREATE TABLE changes (
            id INTEGER PRIMARY KEY AUTOINCREMENT, time TEXT NOT NULL, author TEXT NOT NULL, source INTEGER,
            undoes INTEGER, undone_by INTEGER)""",
        """CREATE TABLE moves (
            change INTEGER NOT NULL REFERENCES changes, note INTEGER NOT NULL REFERENCES notes,
            was_state TEXT NOT NULL, was_label TEXT, was_successor INTEGER, was_ended TEXT,
            state TEXT NOT NULL, label TEXT, successor INTEGER, ended TEXT,
            PRIMARY KEY (change, note)) WITHOUT ROWID""",
        "CREATE INDEX moves_by_note ON moves (note)",
        """CREATE TABLE splices (
            id INTEGER PRIMARY KEY, change INTEGER NOT NULL REFERENCES changes, label TEXT NOT NULL,
            splice TEXT NOT NULL)""",
        "CREATE INDEX splices_by_change ON splices (change, label)",
        """CREATE TABLE summaries (
            id INTEGER PRIMARY KEY, through_id INTEGER NOT NULL, time TEXT NOT NULL, text TEXT NOT NULL)""",
        "CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    ),
    "reminders": (
        """CREATE TABLE reminders (
            id INTEGER PRIMARY KEY, message INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
            due TEXT NOT NULL, text TEXT NOT NULL)""",
    ),
}

_FORMAT = "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
_REMEDIES = {
    sqlite3.SQLITE_BUSY: "Another process is writing to it. Try again when that has finished.",
    sqlite3.SQLITE_FULL: "Free some disk space. What was stored before is safe.",
    sqlite3.SQLITE_CORRUPT: "Restore it from a backup, or try the `.recover` command of sqlite3.",
    sqlite3.SQLITE_NOTADB: "Restore it from a backup.",
}


def storable(text: str) -> str:
    """`text` with U+FFFD for NULs and lone surrogates, which UTF-8, SQLite and tokenizers cannot all take."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\0", "\ufffd")


def timestamp(time: datetime | None = None) -> str:
    """A time, or now, as it is stored: with its UTC offset. A naive time is local."""
    time = time or datetime.now()
    return (time if time.tzinfo else time.astimezone()).isoformat()


def check_format(path: Path, latest: int = len(MIGRATIONS)) -> None:
    """Refuses a store of a newer version, and changes no byte of it. Damage is left for others to report."""
    # A connection that can write folds a log into the file as it closes. One that cannot leaves a new log.
    mode = "ro" if Path(f"{path}-wal").exists() else "rw"
    address = f"{path.absolute().as_uri()}?mode={mode}"
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(address, uri=True)) as probe:
        application, version, _ = probe.execute(_FORMAT).fetchone()
        if application == APPLICATION_ID:
            _check_version(path, version, latest)


def _checked_file(path: Path, latest: int) -> os.stat_result:
    if not path.exists():
        # SQLite gives its log and shared-memory files the permissions of this one.
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    check_format(path, latest)
    return path.stat()


def _check_version(path: Path, version: int, latest: int) -> None:
    if version > latest:
        raise LocalmemError(
            f"{path} has format {version}, and this localmem reads up to {latest}. "
            "Upgrade localmem to open it."
        )


class Database:
    """One connection, which threads take in turn. A commit is on the disk when it returns."""

    def __init__(self, path: Path, migrations: dict[str, tuple[str, ...]] = MIGRATIONS) -> None:
        self.path, self._migrations = path, migrations
        self.around: Callable[[], AbstractContextManager[None]] = nullcontext  # each outermost transaction
        self._turn = threading.RLock()
        self._depth = 0
        self._file = None if path is IN_MEMORY else _checked_file(path, len(migrations))
        with self._explained():
            self._connection = self._connect()
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def run(self, sql: str, *parameters: object) -> list[Any]:
        """The rows that one statement returns."""
        values = [storable(value) if isinstance(value, str) else value for value in parameters]
        with self._turn, self._explained():
            if not self._depth:
                self._check_in_place()
            elif not self._connection.in_transaction:
                # On a full disk SQLite rolls back by itself. Going on would commit half of a step.
                raise LocalmemError(f"A write to {self.path} failed and was undone. Try again.")
            return self._connection.execute(sql, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. An inner transaction that fails undoes only its own part."""
        with self._turn:
            depth, savepoint = self._depth, f"level_{self._depth}"
            begun = False
            try:
                self.run(f"SAVEPOINT {savepoint}" if depth else "BEGIN IMMEDIATE")
                begun, self._depth = True, depth + 1
                with nullcontext() if depth else self.around():
                    yield
                self.run(f"RELEASE {savepoint}" if depth else "COMMIT")
            except BaseException:
                if not depth:
                    self._connection.rollback()
                elif begun and self._connection.in_transaction:
                    self.run(f"ROLLBACK TO {savepoint}")
                    self.run(f"RELEASE {savepoint}")
                raise
            finally:
                self._depth = depth

    def scrub(self) -> None:
        """Leaves what has been deleted in neither the file nor its log. Not for use in a transaction."""
        with self._turn:
            self._empty_log()  # first too, since that may free the room for the rest
            try:
                # `secure_delete` zeroes a deleted row, but not the copies left by moving it between pages.
                self.run("VACUUM")
            finally:
                self._empty_log()

    def close(self) -> None:
        with self._turn:
            self._connection.close()

    def _connect(self) -> sqlite3.Connection:
        connect = partial(
            sqlite3.connect, self.path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        connection = connect()
        try:
            connection.execute(_FORMAT).fetchall()
        except sqlite3.DatabaseError as error:
            connection.close()
            if error.sqlite_errorcode != sqlite3.SQLITE_IOERR_SHMSIZE:
                raise
            # The disk has no room for the log's shared index. A connection that shares nothing needs none.
            connection = connect()
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
        return connection

    def _check_in_place(self) -> None:
        """SQLite goes on using a deleted file, so it would acknowledge writes that nobody can read."""
        with suppress(FileNotFoundError):
            if not self._file or os.path.samestat(self._file, os.stat(self.path)):
                return
        raise LocalmemError(f"{self.path} has been removed or replaced since it was opened. Open it again.")

    def _empty_log(self) -> None:
        # SQLite waits for readers and writers, but gives up at once on another checkpoint.
        deadline = time.monotonic() + BUSY_SECONDS
        while self.run("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
            if time.monotonic() > deadline:
                raise LocalmemError(f"Another process is still reading {self.path}. Let it finish.")
            time.sleep(0.02)

    def _prepare(self) -> None:
        version = self._version()  # first, so that a file which is refused is never written to
        self.run("PRAGMA journal_mode = WAL")
        for setting in ("synchronous = FULL", "fullfsync = ON", "foreign_keys = ON", "secure_delete = ON"):
            self.run(f"PRAGMA {setting}")
        self.run(f"PRAGMA journal_size_limit = {_LOG_BYTES}")
        if version < len(self._migrations):
            with self.transaction():
                # Read again: another process may have migrated while this one waited.
                for statements in list(self._migrations.values())[self._version() :]:
                    for statement in statements:
                        self.run(statement)
                self.run(f"PRAGMA user_version = {len(self._migrations)}")

    def _version(self) -> int:
        [(application, version, tables)] = self.run(_FORMAT)
        if tables and application != APPLICATION_ID:
            raise LocalmemError(f"{self.path} is not a localmem store. Move it away, or use another agent.")
        _check_version(self.path, version, len(self._migrations))
        return int(version)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError, sqlite3.IntegrityError:
            raise  # bugs, which the user cannot mend
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            remedy = _REMEDIES.get(code, "Check the disk's free space and the file's permissions.")
            raise LocalmemError(f"Cannot use {self.path}: {error}. {remedy}") from error

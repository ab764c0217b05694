"""Writes an agent as one file: gzipped JSON Lines, with a row of the record on each line."""

import gzip
import json
import os
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, Any

from localmem.errors import LocalmemError
from localmem.memory.agents import sync_folder
from localmem.memory.json_stream import MAX_BYTES
from localmem.memory.record import Record
from localmem.memory.transfer import rows
from localmem.memory.transfer.contents import Contents, contents
from localmem.memory.transfer.kinds import FORMAT

SUFFIX = ".localmem.gz"

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class Exists(LocalmemError):
    """The export would replace a file."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} exists. Give another name, or add --yes (overwrite=True) to replace it.")


def export_agent(
    record: Record,
    path: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    progress: Callable[[int], object] = int,
) -> Contents:
    """The file appears whole or not at all, and only its owner can read it."""
    target = Path(os.path.realpath(Path(path).expanduser()))
    if target.is_relative_to(record.database.path.parent.parent.resolve()):
        raise LocalmemError(f"{target} is among the agents' own files. Export to another folder.")
    if target.exists() and not target.is_file():
        raise LocalmemError(f"{target} is not a file. Give a file's name, such as agent{SUFFIX}.")
    if target.exists() and not overwrite:
        raise Exists(target)
    try:
        with _whole_file(target, overwrite) as stream:
            return write_export(record, stream, progress)
    except OSError as error:
        raise LocalmemError(f"Cannot write {target}: {error.strerror}. Export to another place.") from error


def write_export(record: Record, stream: IO[bytes], progress: Callable[[int], object] = int) -> Contents:
    """The agent as it is at one moment, whatever is written to it meanwhile."""
    record.sharing.catch_up()
    path, size = record.database.path, 0
    # With no name or time in it, the same agent gives the same bytes.
    with _snapshot(path) as snapshot, gzip.GzipFile("", "wb", 4, stream, mtime=0) as packed:
        for line in _lines(snapshot, path.parent.name):
            size += packed.write(f"{_encode(line)}\n".encode())
            if size > MAX_BYTES:
                raise LocalmemError(
                    f"An export can hold {MAX_BYTES / 1e9:g} GB, and this agent has more. "
                    f"To move it, copy the folder {path.parent}."
                )
            progress(1)
        return contents(lambda sql: snapshot.execute(sql).fetchall())


def _lines(snapshot: sqlite3.Connection, name: str) -> Iterator[dict[str, Any]]:
    yield {"format": FORMAT, "version": rows.VERSION, "name": name}
    count = 0
    for table in rows.TABLES:
        for row in _rows(snapshot, table):
            count += 1
            yield {"table": table} | row
    yield {"table": "end", "rows": count}


def _rows(snapshot: sqlite3.Connection, table: str) -> Iterator[dict[str, Any]]:
    columns = list(rows.TABLES[table].model_fields)
    stored = "sqlite_sequence" if table == rows.COUNTERS else table
    left_out = {"settings": rows.LOCAL_SETTINGS, rows.COUNTERS: rows.DERIVED_TABLES}.get(table, ())
    for values in snapshot.execute(f"SELECT {', '.join(columns)} FROM {stored} ORDER BY 1, 2"):
        if values[0] not in left_out:
            yield {column: _value(column, value) for column, value in zip(columns, values, strict=True)}


def _value(column: str, stored: Any) -> object:
    if column in rows.JSON_COLUMNS:
        return json.loads(stored)
    return stored.hex() if isinstance(stored, bytes) else stored


@contextmanager
def _snapshot(path: Path) -> Iterator[sqlite3.Connection]:
    """A connection of its own, which holds up neither other processes nor this one's other threads."""
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as connection:
            connection.execute("BEGIN")
            yield connection
    except sqlite3.DatabaseError as error:
        raise LocalmemError(f"Cannot read {path}: {error}. Restore it from a backup.") from error


@contextmanager
def _whole_file(target: Path, overwrite: bool) -> Iterator[IO[bytes]]:
    descriptor, draft = tempfile.mkstemp(prefix=".export-", suffix=".part", dir=target.parent)
    try:
        with open(descriptor, "wb") as stream:
            yield stream
            stream.flush()
            os.fsync(descriptor)
        if overwrite or not _link(draft, target):
            os.replace(draft, target)
    finally:
        Path(draft).unlink(missing_ok=True)
    sync_folder(target.parent)


def _link(draft: str, target: Path) -> bool:
    """Unlike a rename, a link cannot replace a file that has appeared meanwhile. FAT has no links."""
    try:
        os.link(draft, target)
    except OSError:
        if target.exists():
            raise Exists(target) from None
        return False
    return True

"""Makes a new agent of an export. Nothing in the file is trusted."""

import json
import re
import reprlib
import sqlite3
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any

from pydantic import ValidationError

from localmem.errors import LocalmemError
from localmem.memory.agents import RECORD_FILE, drafted_agent
from localmem.memory.history_files import Items
from localmem.memory.ledger import REMOVED_BLOCKS, Ledger, fact_key
from localmem.memory.profile import DETAILS, are_details
from localmem.memory.record import REVIEWED, Record
from localmem.memory.transfer import rows
from localmem.memory.transfer.coherence import incoherence
from localmem.memory.transfer.contents import Arrival, contents
from localmem.memory.transfer.problems import first_problem
from localmem.models.catalogue import load_catalogue

# The settings that are taken from a file, each with a test of its value. A model outside the catalogue is
# a file that would be run, or a repository that would be downloaded.
SETTINGS: dict[str, Callable[[str], object]] = {
    "model": lambda name: name in load_catalogue().models,
    REVIEWED: re.compile("[0-9]{1,15}").fullmatch,
    DETAILS: are_details,
    REMOVED_BLOCKS: re.compile(r'\[("([\w-]|\\u[0-9a-f]{4})++"(, (?!\])|(?=\])))*+\]').fullmatch,
}

_AGAIN = "Export the agent again."


def restore(
    place: str, header: Mapping[str, Any], items: Items, name: str | None, progress: Callable[[int], object]
) -> Arrival:
    """`items` are the lines after the `header`."""
    _check_version(place, header.get("version"))
    name = str(header.get("name") or "imported") if name is None else name
    with drafted_agent(name) as folder, closing(Record(folder / RECORD_FILE)) as record, record.transaction():
        loader = _Loader(record)
        loader.load(place, items, progress)
        if problem := incoherence(record):
            raise LocalmemError(f"{place.rpartition(', line')[0]} is damaged: {problem}. {_AGAIN}")
        return Arrival(name, contents(record.database.run), dict(loader.left_out), loader.remarks)


def _check_version(place: str, version: object) -> None:
    if type(version) is not int or version < 1:
        raise LocalmemError(f"{place}: {reprlib.repr(version)} is not a version of the format. {_AGAIN}")
    if version > rows.VERSION:
        raise LocalmemError(
            f"{place}: This export has format {reprlib.repr(version)}, and this localmem reads up to "
            f"{rows.VERSION}. Upgrade localmem to import it."
        )


class _Loader:
    def __init__(self, record: Record) -> None:
        self._run, self._ledger = record.database.run, Ledger(record.database)
        self.left_out: Counter[str] = Counter()
        self.remarks: list[str] = []

    def load(self, place: str, items: Items, progress: Callable[[int], object]) -> None:
        for count, (place, row) in enumerate(items):
            table = row.pop("table", None) if isinstance(row, dict) else None
            if table == "end":
                # Reading on also has gzip compare its checksum.
                if row != {"rows": count} or next(items, None):
                    raise LocalmemError(f"{place}: Lines are missing, or have been added. {_AGAIN}")
                return
            if not isinstance(table, str) or table not in rows.TABLES:
                raise LocalmemError(f"{place}: This is not a row of an export. {_AGAIN}")
            try:
                # The model adds the defaults of columns that are newer than the file.
                self._add(table, dict(rows.TABLES[table].model_validate(row)) | row)
            except (ValidationError, sqlite3.IntegrityError) as error:
                problem = first_problem(error) if isinstance(error, ValidationError) else error
                raise LocalmemError(f"{place}: This row of {table} is wrong ({problem}). {_AGAIN}") from None
            progress(1)
        raise LocalmemError(f"{place}: The export is cut short here. Copy or export it again, whole.")

    def _add(self, table: str, row: dict[str, Any]) -> None:
        if table == rows.COUNTERS:
            self._raise_counter(row["name"], row["seq"])
        elif table != "settings" or self._admits(row["key"], row["value"]):
            self._insert(table, row)

    def _insert(self, table: str, row: dict[str, Any]) -> None:
        for column in row.keys() & rows.JSON_COLUMNS:
            row[column] = json.dumps(row[column], ensure_ascii=False)
        if table == "messages":
            row["key"] = row["key"] and bytes.fromhex(row["key"])
        if table == "notes":
            row["key"] = fact_key(row["text"])
        self._run(f"INSERT INTO {table} ({', '.join(row)}) VALUES (?{', ?' * (len(row) - 1)})", *row.values())
        if table == "messages" and row["role"] in ("user", "assistant") and row["content"].strip():
            self._run("INSERT INTO searchable (message) VALUES (?)", row["id"])
        elif table == "notes":
            self._ledger.reindex(row["id"])
        elif table == "sections":
            self._run("INSERT INTO searchable (section) VALUES (?)", row["id"])

    def _raise_counter(self, table: str, last: int) -> None:
        if not self._run(
            "UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = ? RETURNING 1", last, table
        ):
            self._run("INSERT INTO sqlite_sequence VALUES (?, ?)", table, last)

    def _admits(self, key: str, value: str) -> bool:
        if key in SETTINGS and SETTINGS[key](value):
            return True
        self.left_out["settings"] += 1
        if key == "model":
            self.remarks[:] = [
                f"Its model {value[:200]!r} is not in the catalogue, so it has the default one. "
                "To choose another, chat with -m."
            ]
        return False

"""Keeps the table of passages in step with the record, and searches it."""

import json
import logging
import shutil
import threading
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from localmem.errors import LocalmemError
from localmem.memory.agents import index_lock
from localmem.memory.embedder import Embedder
from localmem.memory.entries import Entry, Hit
from localmem.memory.filters import Filters
from localmem.memory.record import Record
from localmem.memory.retrieval import retrieve
from localmem.memory.table import Found, PassageTable, passage_row

# Raise it when the columns, the passages or the words change: older indexes are then rebuilt.
INDEX_FORMAT = 3
# Passages committed together. An interrupted catch-up loses at most one batch.
BATCH = 512
_ENTRIES_READ_AT_ONCE = 32
_EMBEDDED_AT_ONCE = 128
_BAR = "Indexing memory: {percentage:3.0f}%|{bar}| {remaining} left"

_log = logging.getLogger(__name__)


class Index:
    """Holds nothing that the record does not, so the answer to any doubt about it is to rebuild it."""

    def __init__(self, agent_folder: Path, record: Record, embedder: Embedder) -> None:
        self._agent_folder = agent_folder
        self._folder = agent_folder / "index"
        self._manifest = self._folder / "manifest.json"
        self._record = record
        self._embedder = embedder
        self._turn = threading.Lock()
        self._opened: tuple[str, PassageTable] | None = None
        self._checked: tuple[PassageTable, int] | None = None  # the table and version last reconciled
        self._last = (0, 0)  # position and stamp of the newest entry in it
        self._count = 0  # of the entries in it

    def rank(self, query: str, filters: Filters, limit: int) -> list[Hit]:
        return self._hits(self._read(lambda table: retrieve(table, self._embedder, query, filters, limit)))

    def in_time_order(self, filters: Filters, limit: int) -> list[Hit]:
        return self._hits(self._read(lambda table: table.in_time_order(filters, limit)))

    def update(self, *, settle: bool) -> None:
        self._read(lambda table: [])

    def _hits(self, found: list[Found]) -> list[Hit]:
        entries = self._record.searchable.at(passage.position for passage in found)
        return [
            entries[position].hit(text, score, cosine)
            for position, text, score, cosine in found
            if position in entries
        ]

    def _read(self, read: Callable[[PassageTable], list[Found]]) -> list[Found]:
        with self._turn, index_lock(self._agent_folder):
            try:
                try:
                    return read(self._caught_up(self._open() or self._create()))
                except Exception as error:  # LanceDB reports damage under many types
                    if isinstance(error, LocalmemError) or "No space left" in str(error):
                        raise
                    _log.info("Rebuilding %s", self._folder, exc_info=True)
                    return read(self._caught_up(self._create()))
            except (OSError, RuntimeError, ValueError) as error:
                cause = str(error).partition("\n")[0]
                raise LocalmemError(
                    f"Cannot write the search index in {self._folder}: {cause}. "
                    "Check the disk's free space and permissions. Nothing stored is lost."
                ) from error

    def _open(self) -> PassageTable | None:
        """The table on disk, unless there is none in this format with this embedder's vectors."""
        if not self._manifest.exists():
            return None
        manifest = json.loads(self._manifest.read_bytes())
        ours, theirs = self._embedder.fingerprint, np.array(manifest["embedder"])
        # Not equality: a GPU and a CPU round differently.
        if manifest["format"] != INDEX_FORMAT or ours.shape != theirs.shape or ours @ theirs < 0.9999:
            return None
        if self._opened is None or self._opened[0] != manifest["table"]:
            self._opened = manifest["table"], PassageTable.open(self._folder, manifest["table"])
        return self._opened[1]

    def _create(self) -> PassageTable:
        if self._folder.is_dir():
            shutil.rmtree(self._folder)
        self._folder.unlink(missing_ok=True)
        self._folder.mkdir(mode=0o700)
        # A new name each time, so that no process mistakes it for a table that it has cached.
        name = f"passages-{uuid.uuid4().hex}"
        fingerprint = self._embedder.fingerprint.tolist()
        self._opened = name, PassageTable.create(self._folder, name, len(fingerprint))
        self._manifest.write_text(
            json.dumps({"format": INDEX_FORMAT, "table": name, "embedder": fingerprint})
        )
        return self._opened[1]

    def _caught_up(self, table: PassageTable) -> PassageTable:
        searchable = self._record.searchable
        same_table = self._checked == (table, table.refresh())
        self._checked = None
        # Entries join only at the end, so if the last one stands and none has left, all stand.
        is_intact = same_table and searchable.through(self._last[0]) == (self._count, self._last[1])
        stamps = searchable.stamps(self._last[0] + 1 if is_intact else 0)
        missing = stamps if is_intact else _reconcile(table, stamps)
        if missing:
            self._append(table, [position for position, _ in missing])
        if missing or not is_intact:
            table.compact_if_due()
        if not is_intact:
            self._last, self._count = (0, 0), 0
        if stamps:
            self._last, self._count = stamps[-1], self._count + len(stamps)
        self._checked = table, table.refresh()
        return table

    def _append(self, table: PassageTable, positions: list[int]) -> None:
        # Shown only on a terminal, and only once the wait is long enough to notice.
        with tqdm(total=len(positions), bar_format=_BAR, delay=2, leave=False, disable=None) as bar:
            for batch in self._batches(positions):
                share = len({entry.position for entry, _, _ in batch}) / len(batch)
                # Like lengths are embedded together, with little padding.
                batch.sort(key=lambda passage: len(passage[2]))
                rows: list[dict[str, Any]] = []
                for start in range(0, len(batch), _EMBEDDED_AT_ONCE):
                    entries, parts, texts = zip(*batch[start : start + _EMBEDDED_AT_ONCE], strict=True)
                    rows += map(passage_row, entries, parts, self._embedder.read_passages(texts))
                    bar.update(min(share * len(texts), len(positions) - bar.n))
                table.append(sorted(rows, key=lambda row: row["key"]))

    def _batches(self, positions: list[int]) -> Iterator[list[tuple[Entry, int, str]]]:
        """The numbered passages of whole entries, so that the table never holds part of one."""
        batch: list[tuple[Entry, int, str]] = []
        for start in range(0, len(positions), _ENTRIES_READ_AT_ONCE):
            entries = self._record.searchable.at(positions[start : start + _ENTRIES_READ_AT_ONCE])
            for _, entry in sorted(entries.items()):
                batch += [(entry, *numbered) for numbered in enumerate(self._embedder.split(entry.text))]
                if len(batch) >= BATCH:
                    yield batch
                    batch = []
        if batch:
            yield batch


def _reconcile(table: PassageTable, stamps: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Drops the entries that are not among the record's `stamps`, and returns those that the table lacks."""
    indexed = table.stamps()
    if gone := indexed.difference(stamps):
        table.delete(position for position, _ in gone)
    return [entry for entry in stamps if entry not in indexed]

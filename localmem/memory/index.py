"""Keeps the table of passages in step with the record, and searches it."""

import json
import logging
import shutil
import threading
import uuid
from collections.abc import Callable
from pathlib import Path

import numpy as np
from tqdm import tqdm

from localmem.errors import LocalmemError
from localmem.memory.agents import index_lock
from localmem.memory.embedder import Embedder
from localmem.memory.entries import Entry, Hit
from localmem.memory.filters import Filters
from localmem.memory.record import Record
from localmem.memory.table import Found, PassageTable

# Raise it when the columns, the passages or the words change: older indexes are then rebuilt.
INDEX_FORMAT = 2
# Passages committed together. An interrupted catch-up loses at most one batch.
BATCH = 512
_ENTRIES_READ_AT_ONCE = 32
_EMBEDDED_AT_ONCE = 256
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

    def rank(self, query: str, filters: Filters, candidates: int) -> list[Hit]:
        vector = self._embedder.embed_query(query)
        return self._hits(self._read(lambda table: table.rank(query, vector, filters, candidates)))

    def in_time_order(self, filters: Filters, limit: int) -> list[Hit]:
        return self._hits(self._read(lambda table: table.in_time_order(filters, limit)))

    def _hits(self, found: list[Found]) -> list[Hit]:
        entries = self._record.searchable.at(passage.position for passage in found)
        return [entries[position].hit(*passage) for position, *passage in found if position in entries]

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
        same_table = self._checked == (table, table.refresh())
        self._checked = None
        if not (same_table and self._record.searchable.stamps(self._last[0])[:1] == [self._last]):
            self._last = self._reconcile(table)
        if backlog := self._record.searchable.stamps(self._last[0] + 1):
            self._append(table, through=backlog[-1][0])
        if backlog or not same_table:
            table.compact_if_due()
        self._checked = table, table.refresh()
        return table

    def _append(self, table: PassageTable, through: int) -> None:
        total = through - self._last[0]
        # Shown only on a terminal, and only once the wait is long enough to notice.
        with tqdm(total=total, bar_format=_BAR, delay=2, leave=False, disable=None) as bar:
            while self._last[0] < through and (passages := self._next_batch()):
                newest, vectors = passages[-1][0], []
                share = (min(newest.position, through) - self._last[0]) / len(passages)
                for start in range(0, len(passages), _EMBEDDED_AT_ONCE):
                    texts = [text for _, _, text in passages[start : start + _EMBEDDED_AT_ONCE]]
                    vectors.append(self._embedder.embed_passages(texts))
                    bar.update(min(share * len(texts), total - bar.n))
                table.append(passages, np.concatenate(vectors))
                self._last = newest.position, newest.stamp

    def _reconcile(self, table: PassageTable) -> tuple[int, int]:
        """Cuts the table back to where it agrees with the record, and returns the last entry left."""
        indexed, last = table.stamps(), (0, 0)
        for position, stamp in self._record.searchable.stamps():
            if indexed.get(position) != stamp:
                break
            last = position, stamp
        if max(indexed, default=0) > last[0]:
            table.delete_from(last[0] + 1)
        return last

    def _next_batch(self) -> list[tuple[Entry, int, str]]:
        """The passages of whole entries, so that the table never holds part of one."""
        passages: list[tuple[Entry, int, str]] = []
        position = self._last[0]
        while entries := self._record.searchable.entries(position, _ENTRIES_READ_AT_ONCE):
            for entry in entries:
                passages += [(entry, *numbered) for numbered in enumerate(self._embedder.split(entry.text))]
                if len(passages) >= BATCH:
                    return passages
            position = entries[-1].position
        return passages

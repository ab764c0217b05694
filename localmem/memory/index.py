"""The search index: a table for messages and notes, and one for documents.

Apart, a large library neither slows nor outweighs what the user has said, and neither waits for the other.
It holds nothing that the record does not, so the answer to any doubt about a table is to rebuild it.
"""

import logging
import math
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from localmem.errors import LocalmemError
from localmem.memory.agents import INDEX_LOCK, InUse, index_lock
from localmem.memory.embedder import Embedder
from localmem.memory.indexer import Indexer, remove_all_but
from localmem.memory.manifest import Manifest
from localmem.memory.parts import DOCUMENTS, MEMORIES, Mark, Part
from localmem.memory.retrieval import Found
from localmem.memory.seals import Damaged
from localmem.memory.table import PassageTable

Read = Callable[[PassageTable, Manifest], list[Found]]

# A search waits for another process to index this many entries, and goes ahead without more.
MAX_AWAITED_ENTRIES = 64
_LOCKS = {MEMORIES: INDEX_LOCK, DOCUMENTS: "documents.lock"}
_GLANCE_SECONDS = 0.25
_QUIET_GLANCES = 6

_log = logging.getLogger(__name__)


class Index:
    """The table for one part of the record."""

    def __init__(self, agent_folder: Path, part: Part) -> None:
        self._agent_folder = agent_folder
        self._folder = agent_folder / "index" / part.name
        self._part = part
        self._indexer = Indexer(self._folder, part)
        self._turn = threading.RLock()

    def read(self, embedder: Embedder, read: Read) -> list[Found]:
        with self._turn, self._explained():
            for _ in range(2):  # a writer may just have deleted the version that was being read
                with suppress(Damaged):
                    return self._read(self._current(embedder), read)
            with self._lock():
                self._indexer = Indexer(self._folder, self._part)  # without what it had cached
                return self._mended(
                    lambda anew: self._read(self._indexer.catch_up(embedder, anew=anew), read)
                )

    def update(self, embedder: Embedder, *, settle: bool) -> None:
        if not self._part:
            self.purge()  # of a table whose entries have all gone
            return
        with self._turn, self._explained(), self._lock():
            self._mended(lambda anew: self._indexer.catch_up(embedder, settle=settle, anew=anew))

    def purge(self) -> None:
        with self._turn, self._explained():
            remove_all_but(self._folder.parent, (MEMORIES, DOCUMENTS))
            if self._indexer.needs_purge():  # asked first, so that a message does not wait for documents
                with self._lock():
                    self._indexer.purge()

    def _read(self, manifest: Manifest, read: Read) -> list[Found]:
        table = self._indexer.table(manifest)
        table.read_at(manifest.version)
        return read(table, manifest)

    def _current(self, embedder: Embedder) -> Manifest:
        """Catches up with the record, unless another process is at it and has far to go."""
        now, glances = self._part.mark(), 0
        while True:
            manifest = Manifest.read(self._folder)
            usable = manifest if manifest and manifest.is_from(embedder.fingerprint) else None
            if usable and usable.mark == now and usable.is_settled:
                return usable
            with suppress(InUse), self._lock(patience=_GLANCE_SECONDS if glances else 0):
                return self._indexer.catch_up(embedder)
            if usable and not 0 < (missing := self._missing(usable, now)) <= MAX_AWAITED_ENTRIES:
                if missing:
                    _log.warning(
                        "Another command is still indexing %s. Some are not found yet.", self._part.name
                    )
                return usable
            if (glances := glances + 1) == _QUIET_GLANCES:
                _log.warning("Waiting for another command that is indexing %s.", self._part.name)

    def _missing(self, manifest: Manifest, now: Mark) -> int:
        """How many entries the table lacks, counted no further than matters."""
        mark = manifest.mark if manifest.mark and self._part.has_passed(manifest.mark) else Mark()
        return len(self._part.positions(mark.position, now.position, limit=MAX_AWAITED_ENTRIES + 1))

    def _mended[T](self, attempt: Callable[[bool], T]) -> T:
        try:
            return attempt(False)
        except Damaged:
            _log.info("Rebuilding %s", self._folder, exc_info=True)
            return attempt(True)

    def _lock(self, patience: float = math.inf) -> AbstractContextManager[None]:
        return index_lock(self._agent_folder, _LOCKS[self._part.name], patience)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, Damaged) as error:
            cause = getattr(error, "strerror", None) or error
            raise LocalmemError(
                f"Cannot write the search index in {self._folder}: {cause}. "
                "Check the disk's free space and permissions. Nothing stored is lost."
            ) from error

"""Keeps a table of passages in step with its part of the record."""

import logging
import os
import shutil
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from localmem.memory.agents import make_private
from localmem.memory.embedder import Embedder
from localmem.memory.entries import Entry
from localmem.memory.headings import Piece, pieces_of
from localmem.memory.manifest import Manifest
from localmem.memory.parts import Mark, Part
from localmem.memory.rows import passage_row
from localmem.memory.seals import Damaged
from localmem.memory.table import PassageTable

# Passages committed together. An interrupted catch-up loses at most one batch.
BATCH = 512
_ENTRIES_READ_AT_ONCE = 32
_EMBEDDED_AT_ONCE = 128
_BAR = "Indexing {desc}: {percentage:3.0f}%|{bar}| {remaining} left"

_log = logging.getLogger(__name__)


class Indexer:
    """The only writer of the part's folder. Its caller holds the part's lock while it writes."""

    def __init__(self, folder: Path, part: Part) -> None:
        self._folder = folder
        self._part = part
        self._table: PassageTable | None = None

    def table(self, manifest: Manifest) -> PassageTable:
        if self._table is None or self._table.name != manifest.table:
            self._table = PassageTable.open(self._folder, manifest.table)
        return self._table

    def catch_up(self, embedder: Embedder, *, settle: bool = True, anew: bool = False) -> Manifest:
        now = self._part.mark()
        manifest = None if anew else Manifest.read(self._folder)
        if manifest and not manifest.is_from(embedder.fingerprint):
            _log.warning("The embedder has changed, so the %s are indexed again.", self._part.name)
            manifest = None
        manifest = manifest or self._create(embedder, now)
        table = self.table(manifest)
        table.write_after(manifest.version)
        manifest.is_settled = False
        new = self._drop_removed(table, manifest, now)
        # On a terminal, once the wait is long enough to notice. A bulk load has a bar of its own.
        delay = 2 if settle else 60
        with tqdm(
            desc=self._part.name, total=len(new), bar_format=_BAR, delay=delay, disable=None, leave=False
        ) as bar:
            for batch in _batches(self._pieces(new, embedder)):
                self._append(table, manifest, batch[-1][0].entry, _rows(batch, manifest, embedder, bar))
        manifest.mark = now
        self._commit(table, manifest)
        if settle:
            self._settle(table, manifest)
        return manifest

    def needs_purge(self) -> bool:
        if manifest := Manifest.read(self._folder):
            return not self._is_purged(manifest) or set(os.listdir(self._folder)) != manifest.files
        return os.path.lexists(self._folder)

    def purge(self) -> None:
        """Deleted rows linger in old files and in the indexes, so what stays is copied to a new table."""
        manifest = Manifest.read(self._folder)
        try:
            if manifest and not self._is_purged(manifest):
                manifest = self._copy(manifest)
        except Damaged, OSError:
            _log.info("Deleting %s", self._folder, exc_info=True)
            manifest = None
        if manifest:
            remove_all_but(self._folder, manifest.files)
        else:
            remove(self._folder)

    def _create(self, embedder: Embedder, now: Mark) -> Manifest:
        remove(self._folder)
        if not self._folder.parent.is_dir():
            remove(self._folder.parent)
        self._folder.parent.mkdir(mode=0o700, exist_ok=True)
        self._folder.mkdir(mode=0o700)
        self._table = PassageTable.create(self._folder, len(embedder.fingerprint))
        empty = now._replace(position=0, stamp=0)
        return Manifest(
            self._table.name, self._table.version, embedder.fingerprint.tolist(), now.removal, empty
        )

    def _drop_removed(self, table: PassageTable, manifest: Manifest, now: Mark) -> list[int]:
        """Deletes the entries that the record no longer has, and returns the positions of the new ones."""
        if (mark := manifest.mark) and self._part.has_passed(mark):
            table.delete([gone for gone in self._part.removed(mark.removal) if gone <= mark.position])
            manifest.mark = mark._replace(removal=now.removal, removal_stamp=now.removal_stamp)
            return self._part.positions(mark.position, now.position)
        # The record was rolled back or restored from a backup, so only comparing everything will tell.
        indexed, recorded = table.stamps(), self._part.stamps(now.position)
        table.delete([position for stamp, position in indexed.items() if stamp not in recorded])
        manifest.mark = manifest.purged = None
        return sorted(position for stamp, position in recorded.items() if stamp not in indexed)

    def _append(
        self, table: PassageTable, manifest: Manifest, last: Entry, rows: list[dict[str, Any]]
    ) -> None:
        table.append(rows)
        manifest.mark = manifest.mark and manifest.mark._replace(position=last.position, stamp=last.stamp)
        self._commit(table, manifest)

    def _pieces(self, positions: list[int], embedder: Embedder) -> Iterator[list[Piece]]:
        for start in range(0, len(positions), _ENTRIES_READ_AT_ONCE):
            entries = self._part.at(positions[start : start + _ENTRIES_READ_AT_ONCE])
            yield from filter(
                None, (list(pieces_of(entry, embedder)) for _, entry in sorted(entries.items()))
            )

    def _commit(self, table: PassageTable, manifest: Manifest) -> None:
        manifest.version = table.version
        make_private(self._folder)
        manifest.write(self._folder)

    def _settle(self, table: PassageTable, manifest: Manifest) -> None:
        if table.tidy_if_due():
            self._commit(table, manifest)
            table.drop_old_versions()
        manifest.is_settled = True
        self._commit(table, manifest)

    def _is_purged(self, manifest: Manifest) -> bool:
        if manifest.purged is None or not manifest.mark or not self._part.has_passed(manifest.mark):
            return False
        return not self._part.removed(manifest.purged)

    def _copy(self, old: Manifest) -> Manifest:
        now = self._part.mark()
        source = self.table(old)
        source.read_at(old.version)
        table = PassageTable.create(self._folder, len(old.fingerprint))
        new = replace(old, table=table.name, purged=now.removal, is_settled=False, names=set(), days=set())
        if old.mark and not self._part.has_passed(old.mark):
            new.mark = None
        slots = set()
        for passage in table.copy_from(source, self._part.stamps(now.position)):
            slots.add(passage.slot)
            if passage.source != "document":
                new.note(passage.name, passage.day)
        new.sittings.keep(slots)
        self._table = table
        self._commit(table, new)
        self._settle(table, new)
        return new


def _batches(entries: Iterable[list[Piece]]) -> Iterator[list[list[Piece]]]:
    """The passages of whole entries, so that the table never holds part of one."""
    batch, size = [], 0
    for pieces in entries:
        batch.append(pieces)
        size += len(pieces)
        if size >= BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _rows(batch: list[list[Piece]], manifest: Manifest, embedder: Embedder, bar: Any) -> list[dict[str, Any]]:
    placed = [pair for pieces in batch for pair in _place(pieces, manifest)]
    placed.sort(key=lambda pair: len(pair[0].headed))  # like lengths are embedded with little padding
    rows: list[dict[str, Any]] = []
    for start in range(0, len(placed), _EMBEDDED_AT_ONCE):
        pieces, slots = zip(*placed[start : start + _EMBEDDED_AT_ONCE], strict=True)
        rows += map(
            passage_row,
            pieces,
            slots,
            embedder.read_passages([piece.headed for piece in pieces]),
            strict=True,
        )
        bar.update(min(len(batch) * len(pieces) / len(placed), bar.total - bar.n))
    return sorted(rows, key=lambda row: row["slot"])


def _place(pieces: list[Piece], manifest: Manifest) -> Iterable[tuple[Piece, int]]:
    entry = pieces[0].entry
    if not entry.filed:
        manifest.note(entry.name, entry.time.toordinal())
    return zip(pieces, manifest.sittings.place(entry, len(pieces)), strict=True)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        with suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()


def remove_all_but(folder: Path, names: Container[str]) -> None:
    for path in folder.iterdir() if folder.is_dir() else ():
        if path.name not in names:
            remove(path)

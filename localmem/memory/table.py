"""A LanceDB table of passages. Whoever writes to it holds its lock, and readers need none."""

import errno
import os
import re
import uuid
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import lancedb
import pyarrow as pa
from lancedb.index import FTS
from lancedb.query import BooleanQuery, FullTextOperator, MatchQuery, Occur

from localmem.memory import upkeep
from localmem.memory.embedder import Vectors
from localmem.memory.filters import Filters, listed, text_key
from localmem.memory.rows import Passage, unpack
from localmem.memory.seals import Damaged
from localmem.memory.terms import TOKENIZER, terms

# LanceDB's own limits would let a long chat fill gigabytes with indexes that upkeep has replaced.
_CACHE_BYTES = {"index_cache_size_bytes": 1 << 30, "metadata_cache_size_bytes": 1 << 27}
_DELETED_AT_ONCE = 10_000
_COPIED_AT_ONCE = 4096
# The machine's fault and not the files', so that a rebuild would fail too.
_NOT_DAMAGE = {
    errno.ENOSPC,
    errno.EDQUOT,
    errno.EFBIG,
    errno.EACCES,
    errno.EPERM,
    errno.EROFS,
    errno.EMFILE,
    errno.ENFILE,
    errno.ENOMEM,
}


@contextmanager
def _diagnosed() -> Iterator[None]:
    """Turns what LanceDB raises, under many types, into either OSError or Damaged."""
    try:
        yield
    except Exception as error:
        found = re.search(r"os error (\d+)|Os \{ code: (\d+)", str(error))
        code = int(found[1] or found[2]) if found else getattr(error, "errno", None)
        if code in _NOT_DAMAGE or isinstance(error, MemoryError):
            raise OSError(code or errno.ENOMEM, os.strerror(code or errno.ENOMEM)) from error
        raise Damaged(str(error).strip().partition("\n")[0]) from error


class PassageTable:
    """A search names passages by row id, which holds for one version of the table."""

    def __init__(self, table: Any) -> None:
        self._table = table
        self.name: str = table.name
        self._read_version: int | None = None

    @classmethod
    @_diagnosed()
    def open(cls, folder: Path, name: str) -> PassageTable:
        return cls(_connect(folder).open_table(name))

    @classmethod
    @_diagnosed()
    def create(cls, folder: Path, dimensions: int) -> PassageTable:
        numbers = ("slot", "position", "stamp", "source_id", "chat_id", "day")
        schema = pa.schema(
            [(column, pa.int64()) for column in numbers]
            + [(column, pa.string()) for column in ("source", "name", "words")]
            + [("instant", pa.float64()), ("tags", pa.list_(pa.string())), ("packed", pa.binary())]
            + [("vector", pa.list_(pa.float16(), dimensions))]
        )
        # A new name each time, so that no process mistakes it for a table that it has cached.
        table = _connect(folder).create_table(f"passages-{uuid.uuid4().hex}", schema=schema)
        table.create_index("words", config=FTS(**TOKENIZER))
        return cls(table)

    @property
    @_diagnosed()
    def version(self) -> int:
        return int(self._table.version)

    @_diagnosed()
    def read_at(self, version: int) -> None:
        if self._read_version != version:
            self._table.checkout(version)
            self._read_version = version

    @_diagnosed()
    def write_after(self, version: int) -> None:
        """Undoes whatever a process that was killed has written since `version`."""
        self._read_version = None
        self._table.checkout_latest()
        if self._table.version != version:
            self._table.restore(version)

    @_diagnosed()
    def append(self, rows: Sequence[dict[str, Any]]) -> None:
        """Writes what `passage_row` made."""
        self._table.add(pa.Table.from_pylist(rows, schema=self._table.schema))

    @_diagnosed()
    def delete(self, positions: Sequence[int]) -> None:
        for start in range(0, len(positions), _DELETED_AT_ONCE):
            self._table.delete(f"position IN ({listed(positions[start : start + _DELETED_AT_ONCE])})")

    def copy_from(self, other: PassageTable, stamps: Container[int]) -> Iterator[Passage]:
        """Copies the passages of the entries with `stamps`, and yields them."""
        with _diagnosed():
            for batch in other._table.search().limit(None).to_batches(_COPIED_AT_ONCE):
                rows = pa.table(batch.filter(pa.array(s in stamps for s in batch["stamp"].to_pylist())))
                yield from _passages(rows)
                if len(rows):
                    self._table.add(rows)

    @_diagnosed()
    def tidy_if_due(self) -> bool:
        return upkeep.tidy_if_due(self._table)

    @_diagnosed()
    def drop_old_versions(self) -> None:
        upkeep.drop_old_versions(self._table)

    @_diagnosed()
    def stamps(self) -> dict[int, int]:
        """The position of each entry in the table, by its stamp."""
        rows = self._table.search().select(["stamp", "position"]).limit(None).to_arrow()
        return dict(zip(rows["stamp"].to_pylist(), rows["position"].to_pylist(), strict=True))

    @_diagnosed()
    def has_speaker(self, name: str, filters: Filters) -> bool:
        search = _where(self._table.search(), f"name = '{text_key(name)}'", filters.sql())
        return bool(len(search.select(["slot"]).limit(1).to_arrow()))

    @_diagnosed()
    def nearest(self, vector: Vectors, filters: Filters, limit: int, days: Collection[int] = ()) -> list[int]:
        """The rows nearest in meaning, of those written on `days` if given."""
        search = self._table.search(vector).distance_type("l2").nprobes(upkeep.PROBES)
        condition = f"day IN ({listed(days)})" if days else None
        return list(_best(_where(search, filters.sql(), condition), "_distance", limit))

    @_diagnosed()
    def matching(
        self, text: str, filters: Filters, limit: int, *, every_word: bool = False
    ) -> dict[int, float]:
        """The BM25 score of the rows whose words best match those of `text`."""
        operator = FullTextOperator.AND if every_word else FullTextOperator.OR
        search = self._table.search(MatchQuery(terms(text), "words", operator=operator))
        return _best(_where(search, filters.sql()), "_score", limit)

    @_diagnosed()
    def holding(self, identifiers: Iterable[int], text: str, filters: Filters, limit: int) -> list[int]:
        """The rows that best match `text`, of those that hold one of `identifiers`."""
        needed, wanted = (MatchQuery(words, "words") for words in (terms("", identifiers), terms(text)))
        search = self._table.search(BooleanQuery([(Occur.MUST, needed), (Occur.SHOULD, wanted)]))
        return list(_best(_where(search, filters.sql()), "_score", limit))

    @_diagnosed()
    def take(self, row_ids: Collection[int]) -> dict[int, Passage]:
        if not row_ids:
            return {}
        rows = self._table.take_row_ids(sorted(row_ids)).select(["packed"]).with_row_id().to_arrow()
        if len(rows) != len(row_ids):
            raise Damaged("an index names rows that the table lacks")
        return dict(zip(rows["_rowid"].to_pylist(), _passages(rows), strict=True))

    @_diagnosed()
    def in_slots(self, slots: Collection[int], filters: Filters) -> list[Passage]:
        if not slots:
            return []
        search = _where(self._table.search(), f"slot IN ({listed(slots)})", filters.sql())
        return _passages(search.select(["packed"]).limit(None).to_arrow())

    @_diagnosed()
    def in_time_order(self, filters: Filters, limit: int) -> list[Passage]:
        search = _where(self._table.search(), filters.sql()).select(["slot"]).with_row_id(True)
        ids = search.order_by(["instant", "position", "slot"]).limit(limit).to_arrow()["_rowid"].to_pylist()
        passages = self.take(ids)
        return [passages[row] for row in ids]


def _connect(folder: Path) -> Any:
    return lancedb.connect(folder, session=lancedb.Session(**_CACHE_BYTES))


def _where(search: Any, *conditions: str | None) -> Any:
    condition = " AND ".join(filter(None, conditions))
    return search.where(condition) if condition else search


def _best(search: Any, score: str, limit: int) -> dict[int, float]:
    """Row ids come from the indexes, and any column would have to be fetched from the table."""
    rows = search.select([score]).with_row_id(True).limit(limit).to_arrow()
    return dict(zip(rows["_rowid"].to_pylist(), rows[score].to_pylist(), strict=True))


def _passages(rows: Any) -> list[Passage]:
    return list(map(unpack, rows["packed"].to_pylist()))

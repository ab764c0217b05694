"""The LanceDB table of passages. The one file that speaks to LanceDB; its caller holds the index lock."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

# Read when LanceDB's Rust library is imported.
os.environ.setdefault("LANCEDB_LOG", "off")

import lancedb
import pyarrow as pa
from lancedb.index import FTS
from lancedb.query import FullTextOperator, MatchQuery

from localmem.memory.embedder import Embedded, Vectors
from localmem.memory.entries import Entry
from localmem.memory.exact import identifiers, number_for
from localmem.memory.filters import Filters, tag_key
from localmem.memory.outline import Outline
from localmem.memory.periods import tells_time
from localmem.memory.tokens import pack_tokens

# Every write leaves a version and a file, and rows that the full-text index does not cover are scanned.
MAX_VERSIONS = 16
MAX_UNINDEXED_ROWS = 256

# ICU finds the words of scripts that have no spaces. The length admits hashes and keys.
_WORDS: dict[str, Any] = {
    "base_tokenizer": "icu/split",
    "stem": True,
    "remove_stop_words": True,
    "max_token_length": 256,
}
_HANGUL_PAIRS = re.compile("(?=([가-힣]{2}))")
# A passage's key is its entry's position, then its number in the entry.
_PART_BITS = 24


class Passage(NamedTuple):
    """A row, as the ranking reads it. `day` is an ordinal; `stated` and `asked` are packed token vectors."""

    key: int
    position: int
    role: str | None
    text: str
    name: str | None
    day: int
    is_former: bool
    tells_time: bool
    identifiers: list[int]
    stated: bytes
    asked: bytes


class Found(NamedTuple):
    position: int
    text: str
    score: float = 0.0
    cosine: float = 0.0


class PassageTable:
    def __init__(self, table: Any) -> None:
        self._table = table

    @classmethod
    def open(cls, folder: Path, name: str) -> "PassageTable":
        return cls(lancedb.connect(folder).open_table(name))

    @classmethod
    def create(cls, folder: Path, name: str, dimensions: int) -> "PassageTable":
        schema = pa.schema(
            [(column, pa.int64()) for column in ("key", "position", "stamp", "source_id", "strand", "day")]
            + [(column, pa.string()) for column in ("source", "role", "name", "text", "words")]
            + [(column, pa.bool_()) for column in ("is_live", "is_former", "tells_time")]
            + [("instant", pa.float64())]
            + [("tags", pa.list_(pa.string())), ("identifiers", pa.list_(pa.int64()))]
            + [
                ("stated", pa.binary()),
                ("asked", pa.binary()),
                ("vector", pa.list_(pa.float32(), dimensions)),
            ]
        )
        table = lancedb.connect(folder).create_table(name, schema=schema)
        table.create_index("words", config=FTS(**_WORDS))
        return cls(table)

    def refresh(self) -> int:
        """Takes in what other processes have written, and returns the table's version."""
        self._table.checkout_latest()
        return int(self._table.version)

    def stamps(self) -> set[tuple[int, int]]:
        """The position and stamp of each entry in the table."""
        rows = self._scan(["position", "stamp"])
        return set(zip(rows["position"].to_pylist(), rows["stamp"].to_pylist(), strict=True))

    def append(self, rows: Sequence[dict[str, Any]]) -> None:
        """Writes what `passage_row` made, in one commit."""
        self._table.add(pa.Table.from_pylist(rows, schema=self._table.schema))

    def delete(self, positions: Iterable[int]) -> None:
        self._table.delete(f"position IN ({_listed(positions)})")

    def compact_if_due(self) -> None:
        unindexed = self._table.index_stats("words_idx").num_unindexed_rows
        if unindexed > MAX_UNINDEXED_ROWS or len(self._table.list_versions()) > MAX_VERSIONS:
            # Under the lock, nobody reads an old version or has a write under way.
            self._table.optimize(cleanup_older_than=timedelta(milliseconds=1), delete_unverified=True)

    def outline(self, filters: Filters) -> Outline:
        rows = self._scan(["key", "strand", "instant", "day", "name"], filters.sql())
        return Outline(
            rows["key"].to_numpy(),
            rows["strand"].to_numpy(),
            rows["instant"].to_numpy(),
            days=rows["day"].unique().to_pylist(),
            names=rows["name"].unique().drop_null().to_pylist(),
        )

    def nearest(
        self,
        vector: Vectors,
        filters: Filters,
        limit: int,
        days: Collection[int] = (),
        holding: Collection[int] = (),
    ) -> list[int]:
        """The keys nearest in meaning: of those written on `days`, or `holding` an identifier, if given."""
        conditions = [filters.sql()]
        if days:
            conditions.append(f"day IN ({_listed(days)})")
        if holding:
            conditions.append(f"array_has_any(identifiers, [{_listed(holding)}])")
        search = self._table.search(vector).distance_type("dot").select(["key", "_distance"])
        return list(_where(search, *conditions).limit(limit).to_arrow()["key"].to_pylist())

    def matching(
        self, text: str, filters: Filters, limit: int, *, every_word: bool = False
    ) -> dict[int, float]:
        """The BM25 score of the passages whose words best match those of `text`, by key."""
        operator = FullTextOperator.AND if every_word else FullTextOperator.OR
        search = self._table.search(MatchQuery(_words(text), "words", operator=operator)).select(
            ["key", "_score"]
        )
        rows = _where(search, filters.sql()).limit(limit).to_arrow()
        return dict(zip(rows["key"].to_pylist(), rows["_score"].to_pylist(), strict=True))

    def passages(self, keys: Iterable[int]) -> tuple[list[Passage], Vectors]:
        """The passages with `keys` and their vectors, newest first."""
        rows = self._scan([*Passage._fields, "vector"], f"key IN ({_listed(keys)})")
        rows = rows.sort_by([("position", "descending"), ("key", "ascending")])
        vectors = rows["vector"].combine_chunks().flatten().to_numpy().reshape(len(rows), -1)
        return list(map(Passage, *(rows[column].to_pylist() for column in Passage._fields))), vectors

    def in_time_order(self, filters: Filters, limit: int) -> list[Found]:
        search = _where(self._table.search(), filters.sql()).select(["position", "text"])
        rows = search.order_by(["instant", "key"]).limit(limit).to_list()
        return [Found(row["position"], row["text"]) for row in rows]

    def _scan(self, columns: list[str], condition: str | None = None) -> Any:
        return _where(self._table.search(), condition).select(columns).limit(None).to_arrow()


def passage_row(entry: Entry, part: int, passage: Embedded) -> dict[str, Any]:
    is_message = entry.source == "message"
    name = entry.speaker if entry.speaker != entry.role else None
    stated, asked = pack_tokens(passage)
    return {
        "key": entry.position << _PART_BITS | part,
        "position": entry.position,
        "stamp": entry.stamp,
        "source": entry.source,
        "source_id": entry.source_id,
        # Passages are neighbours within a thread of messages, or else within one text.
        "strand": number_for(repr(entry.thread)) if is_message else -entry.position,
        "role": entry.role,
        "name": name,
        "is_live": is_message and entry.thread is None,
        "is_former": entry.is_former,
        "tells_time": tells_time(passage.text),
        "tags": [tag_key(tag) for tag in entry.tags],
        "day": entry.time.toordinal(),
        "instant": entry.time.timestamp(),
        "text": passage.text,
        "words": _words(f"{passage.text}\n{name or ''}"),
        "identifiers": sorted(identifiers(passage.text)),
        "stated": stated,
        "asked": asked,
        "vector": passage.vector,
    }


@lru_cache(4096)
def has_content(text: str) -> bool:
    """Whether `text` has more than stop words, punctuation and the stray letters of "I'm" and "Ana's"."""
    return any(not re.fullmatch("[a-z]", word.text) for word in lancedb.tokenize(text, **_WORDS))


def _where(search: Any, *conditions: str | None) -> Any:
    condition = " AND ".join(filter(None, conditions))
    return search.where(condition) if condition else search


def _listed(numbers: Iterable[int]) -> str:
    return ", ".join(f"{number:d}" for number in numbers)


def _words(text: str) -> str:
    """What the full-text index reads: one spelling for accents, ligatures and full-width digits."""
    text = unicodedata.normalize("NFKC", text)
    # Korean joins particles to its nouns, and ICU leaves them on. Pairs of syllables match regardless.
    return " ".join([text, *_HANGUL_PAIRS.findall(text)])

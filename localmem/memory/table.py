"""The LanceDB table of passages. The one file that speaks to LanceDB; its caller holds the index lock."""

import os
import re
import unicodedata
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

# Read when LanceDB's Rust library is imported.
os.environ.setdefault("LANCEDB_LOG", "off")

import lancedb
import pyarrow as pa
from lancedb.index import FTS
from lancedb.query import MatchQuery

from localmem.memory.embedder import Vectors
from localmem.memory.entries import Entry
from localmem.memory.filters import Filters, tag_key
from localmem.memory.ranking import fuse

# Every write leaves a version and a file, and rows that the full-text index does not cover are scanned.
MAX_VERSIONS = 16
MAX_UNINDEXED_ROWS = 256

_HANGUL_PAIRS = re.compile("(?=([가-힣]{2}))")
_HIT_COLUMNS = ["position", "part", "text"]
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905


class Found(NamedTuple):
    position: int
    text: str
    score: float
    cosine: float


class PassageTable:
    def __init__(self, table: Any) -> None:
        self._table = table

    @classmethod
    def open(cls, folder: Path, name: str) -> "PassageTable":
        return cls(lancedb.connect(folder).open_table(name))

    @classmethod
    def create(cls, folder: Path, name: str, dimensions: int) -> "PassageTable":
        schema = pa.schema(
            [(column, pa.int64()) for column in ("position", "stamp", "part", "source_id", "day")]
            + [(column, pa.string()) for column in ("source", "text", "words")]
            + [("is_live", pa.bool_()), ("tags", pa.list_(pa.string()))]
            + [("instant", pa.float64()), ("vector", pa.list_(pa.float32(), dimensions))]
        )
        table = lancedb.connect(folder).create_table(name, schema=schema)
        # ICU finds the words of scripts that have no spaces. The length admits hashes and keys.
        words = FTS(base_tokenizer="icu/split", stem=True, remove_stop_words=True, max_token_length=256)
        table.create_index("words", config=words)
        return cls(table)

    def refresh(self) -> int:
        """Takes in what other processes have written, and returns the table's version."""
        self._table.checkout_latest()
        return int(self._table.version)

    def stamps(self) -> dict[int, int]:
        """The stamp of each entry in the table, by position."""
        rows = self._table.search().select(["position", "stamp"]).limit(None).to_arrow()
        return dict(zip(rows["position"].to_pylist(), rows["stamp"].to_pylist(), strict=True))

    def append(self, passages: Sequence[tuple[Entry, int, str]], vectors: Vectors) -> None:
        """Writes (entry, part, text) passages in one commit."""
        rows = [
            {
                "position": entry.position,
                "stamp": entry.stamp,
                "part": part,
                "source": entry.source,
                "source_id": entry.source_id,
                "is_live": entry.source == "message" and entry.thread is None,
                "tags": [tag_key(tag) for tag in entry.tags],
                "day": entry.time.toordinal(),
                "instant": entry.time.timestamp(),
                "text": text,
                "words": _words(f"{text}\n{_byline(entry)}"),
                "vector": vector,
            }
            for (entry, part, text), vector in zip(passages, vectors, strict=True)
        ]
        self._table.add(pa.Table.from_pylist(rows, schema=self._table.schema))

    def delete_from(self, position: int) -> None:
        self._table.delete(f"position >= {position:d}")

    def compact_if_due(self) -> None:
        unindexed = self._table.index_stats("words_idx").num_unindexed_rows
        if unindexed > MAX_UNINDEXED_ROWS or len(self._table.list_versions()) > MAX_VERSIONS:
            # Under the lock, nobody reads an old version or has a write under way.
            self._table.optimize(cleanup_older_than=timedelta(milliseconds=1), delete_unverified=True)

    def rank(self, query: str, vector: Vectors, filters: Filters, candidates: int) -> list[Found]:
        """The best `candidates` by meaning and the best by words, together, best first."""
        columns = [*_HIT_COLUMNS, "vector"]
        by_meaning = self._table.search(vector).distance_type("dot").select([*columns, "_distance"])
        by_words = self._table.search(MatchQuery(_words(query), "words")).select([*columns, "_score"])
        found = {}
        for search in (by_meaning, by_words):
            rows = _filtered(search, filters).limit(candidates).to_arrow()
            vectors = rows["vector"].combine_chunks().flatten().to_numpy().reshape(-1, len(vector))
            for row, cosine in zip(rows.drop_columns("vector").to_pylist(), vectors @ vector, strict=True):
                found[row["position"], row["part"]] = row | {"cosine": cosine}
        # Newest first, which the stable sort below keeps among equal scores.
        pool = [found[key] for key in sorted(found, key=lambda key: (-key[0], key[1]))]
        scores = fuse(
            np.array([row["cosine"] for row in pool], dtype=np.float32),
            np.array([row.get("_score", 0) for row in pool], dtype=np.float32),
        )
        hits = [_hit(row, round(float(score), 4)) for row, score in zip(pool, scores, strict=True)]
        return sorted(hits, key=lambda hit: -hit.score)

    def in_time_order(self, filters: Filters, limit: int) -> list[Found]:
        search = _filtered(self._table.search(), filters).select(_HIT_COLUMNS)
        return [
            _hit(row, 0.0) for row in search.order_by(["instant", "position", "part"]).limit(limit).to_list()
        ]


def _filtered(search: Any, filters: Filters) -> Any:
    condition = filters.sql()
    return search.where(condition) if condition else search


def _byline(entry: Entry) -> str:
    """Questions often name who said a thing, or when. The day is left out: it would match any number."""
    return f"{entry.speaker or ''} {_MONTHS[entry.time.month - 1]} {entry.time.year}"


def _words(text: str) -> str:
    """What the full-text index reads: one spelling for accents, ligatures and full-width digits."""
    text = unicodedata.normalize("NFKC", text)
    # Korean joins particles to its nouns, and ICU leaves them on. Pairs of syllables match regardless.
    return " ".join([text, *_HANGUL_PAIRS.findall(text)])


def _hit(row: dict[str, Any], score: float) -> Found:
    return Found(row["position"], row["text"], score, float(row.get("cosine", 0)))

"""One search of one table: gathers the passages worth a close look, and has them ranked."""

from datetime import date
from typing import NamedTuple

import numpy as np

from localmem.memory import ranking
from localmem.memory.embedder import Embedded, Embedder
from localmem.memory.filters import Filters
from localmem.memory.manifest import Manifest
from localmem.memory.query import Query, read_query
from localmem.memory.rows import Passage
from localmem.memory.sittings import TURN_BITS
from localmem.memory.table import PassageTable

# Taken from each list. Fixed, so that a longer list of hits begins like a shorter one.
CANDIDATES = 40
# The best of each list bring the turns around them, since an answer may share no word with its question.
_WITH_NEIGHBOURS = 10
_REACH = 2
_NEAR_ENOUGH = 0.3


class Found(NamedTuple):
    passage: Passage
    score: float = 0.0
    cosine: float = 0.0


class Retrieval:
    """A query, which is embedded once for all the tables that it is put to."""

    def __init__(self, text: str, embedder: Embedder, limit: int) -> None:
        self._text = text
        self._embedder = embedder
        self._limit = limit
        self._embedded: dict[str, Embedded] = {}

    def best(self, filters: Filters, table: PassageTable, manifest: Manifest) -> list[Found]:
        """What `filters` exclude has no effect on the best passages, even as a neighbour."""
        query = read_query(self._text, manifest.names, date.today(), lambda n: table.has_speaker(n, filters))
        as_written, as_meant = self._embed(query.text, query.first_person)
        days = [day for day in manifest.days if query.nearness(day) > _NEAR_ENOUGH] if query.periods else []
        pool = _gather(table, query, as_meant, days, filters, max(self._limit, CANDIDATES))
        if not pool.passages:
            return []
        scores = ranking.scores(ranking.signals(query, as_meant, pool))
        return [
            Found(pool.passages[row], float(scores[row]), float(pool.vectors[row] @ as_written.vector))
            for row in np.argsort(-scores, kind="stable")[: self._limit]  # so the newest wins among equals
        ]

    def _embed(self, *texts: str) -> list[Embedded]:
        if new := [text for text in dict.fromkeys(texts) if text not in self._embedded]:
            self._embedded.update(zip(new, self._embedder.read_queries(new), strict=True))
        return [self._embedded[text] for text in texts]


def _gather(
    table: PassageTable, query: Query, embedded: Embedded, days: list[int], filters: Filters, depth: int
) -> ranking.Pool:
    bm25 = table.matching(query.text, filters, depth)
    complete = table.matching(query.text, filters, depth, every_word=True) if query.is_keywords else {}
    lists = [list(bm25), table.nearest(embedded.vector, filters, depth)]
    if days:
        lists.append(table.nearest(embedded.vector, filters, depth, days))
    if query.identifiers:
        lists.append(table.holding(query.identifiers, query.text, filters, depth))
    by_row = table.take(set(complete).union(*lists))
    around = {slot for rows in lists for row in rows[:_WITH_NEIGHBOURS] for slot in _around(by_row[row])}
    neighbours = table.in_slots(around - {passage.slot for passage in by_row.values()}, filters)
    return ranking.Pool(
        sorted([*by_row.values(), *neighbours], key=lambda passage: (-passage.position, passage.start)),
        {by_row[row].slot: score for row, score in (complete | bm25).items()},
        {by_row[row].slot for row in complete},
    )


def _around(passage: Passage) -> range:
    first = passage.slot >> TURN_BITS << TURN_BITS
    return range(max(passage.slot - _REACH, first), passage.slot + 1 + (0 if passage.is_last else _REACH))

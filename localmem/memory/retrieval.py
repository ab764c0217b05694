"""One search: gathers the passages worth a close look, and has them ranked."""

from datetime import date

import numpy as np

from localmem.memory import ranking
from localmem.memory.embedder import Embedder, Vectors
from localmem.memory.filters import Filters
from localmem.memory.outline import NOBODY, Outline
from localmem.memory.query import Query, read_query
from localmem.memory.table import Found, PassageTable

# Taken from each list. Fixed, so that a longer list of hits begins like a shorter one.
CANDIDATES = 60
# The best of each list bring the turns around them, since an answer may share no word with its question.
_WITH_NEIGHBOURS = 30
_NEIGHBOURS = (-2, -1, 1, 2)
_NEAR_ENOUGH = 0.3


def retrieve(table: PassageTable, embedder: Embedder, text: str, filters: Filters, limit: int) -> list[Found]:
    """The best `limit` passages. What `filters` exclude has no effect on them, even as a neighbour."""
    outline = table.outline(filters)
    if not outline.days:
        return []
    query = read_query(text, outline.names, date.today())
    embedded = embedder.read_queries(list(dict.fromkeys([text, query.first_person])))
    as_written, as_meant = embedded[0], embedded[-1]
    depth = max(limit, CANDIDATES)
    bm25 = table.matching(text, filters, depth)
    complete = table.matching(text, filters, depth, every_word=True) if query.is_keywords else {}
    nearest = _nearest(table, query, as_meant.vector, outline, filters, depth)
    passages, vectors = table.passages(_with_neighbours([list(bm25), *nearest], outline).union(complete))
    pool = ranking.Pool(passages, vectors @ as_meant.vector, complete | bm25, set(complete), outline)
    scores = ranking.scores(ranking.signals(query, as_meant, pool))
    cosines = vectors @ as_written.vector
    return [
        Found(passages[row].position, passages[row].text, float(scores[row]), float(cosines[row]))
        for row in np.argsort(-scores, kind="stable")[:limit]  # which keeps the newest first among equals
    ]


def _nearest(
    table: PassageTable, query: Query, vector: Vectors, outline: Outline, filters: Filters, depth: int
) -> list[list[int]]:
    """The nearest of all, of the time that the query names, and of those that hold its identifiers."""
    lists = [table.nearest(vector, filters, depth)]
    if query.periods and (days := [day for day in outline.days if query.nearness(day) > _NEAR_ENOUGH]):
        lists.append(table.nearest(vector, filters, depth, days=days))
    if query.identifiers:
        lists.append(table.nearest(vector, filters, depth, holding=query.identifiers))
    return lists


def _with_neighbours(lists: list[list[int]], outline: Outline) -> set[int]:
    best = [key for keys in lists for key in keys[:_WITH_NEIGHBOURS]]
    return set().union(*lists, *(outline.beside(best, steps) for steps in _NEIGHBOURS)) - {NOBODY}

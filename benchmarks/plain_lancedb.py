"""The peer of the search benchmarks: LanceDB's own vector, full-text and hybrid search."""

import lancedb
import pyarrow as pa
from lancedb.index import FTS
from lancedb.rerankers import LinearCombinationReranker, RRFReranker

# The depth, K and weight below did best of those tried on two LoCoMo conversations.
DEPTH = 60


class PlainTable:
    """Each search returns row numbers, best first."""

    def __init__(self, folder, texts, vectors):
        column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
        rows = pa.table({"row": range(len(texts)), "text": texts, "vector": column})
        self._table = lancedb.connect(folder).create_table("plain", rows)
        self._table.create_index("text", config=FTS(stem=True, remove_stop_words=True))

    def vectors(self, _, vector, limit):
        return _rows(self._table.search(vector).distance_type("dot").limit(limit))

    def full_text(self, text, _, limit):
        return _rows(self._table.search(_plain(text), query_type="fts").limit(limit))

    def hybrid_by_rank(self, text, vector, limit):
        return self._hybrid(text, vector, RRFReranker(K=10))[:limit]

    def hybrid_by_score(self, text, vector, limit):
        return self._hybrid(text, vector, LinearCombinationReranker(weight=0.4))[:limit]

    def _hybrid(self, text, vector, reranker):
        search = self._table.search(query_type="hybrid").vector(vector).text(_plain(text))
        return _rows(search.distance_type("dot").rerank(reranker).limit(DEPTH))


def _plain(text):
    return text.replace('"', " ")  # which would ask for a phrase


def _rows(search):
    return search.to_arrow()["row"].to_pylist()

"""A search of both tables, and the hits that it comes to."""

from collections.abc import Iterator
from functools import partial
from itertools import chain, islice, repeat
from pathlib import Path

from localmem.memory.embedder import Embedder
from localmem.memory.entries import Hit
from localmem.memory.filters import Filters
from localmem.memory.headings import pieces_of
from localmem.memory.index import Index
from localmem.memory.retrieval import Found, Retrieval
from localmem.memory.searchable import Searchable

# What the first passages of documents lose beside messages and notes. Later ones lose as much as the last.
_HANDICAPS = [0.05 + 0.01 * rank for rank in range(10)]


class Search:
    def __init__(self, agent_folder: Path, searchable: Searchable) -> None:
        self._searchable = searchable
        self._memories = Index(agent_folder, searchable.memories)
        self._documents = Index(agent_folder, searchable.documents)

    def rank(self, query: str, embedder: Embedder, filters: Filters, limit: int) -> list[Hit]:
        retrieval = Retrieval(query, embedder, limit)
        memories, documents = [], []
        if filters.admits(self._searchable.memories):
            memories = self._memories.read(embedder, partial(retrieval.best, filters))
        if filters.admits(self._searchable.documents) and (of_documents := self._of_documents(filters)):
            documents = self._documents.read(embedder, partial(retrieval.best, of_documents))
        return self._hits(_merged(memories, documents))[:limit]

    def in_time_order(self, embedder: Embedder, filters: Filters, limit: int) -> list[Hit]:
        hits = []
        if filters.admits(self._searchable.memories):
            hits += self._hits(
                self._memories.read(
                    embedder, lambda table, _: list(map(Found, table.in_time_order(filters, limit)))
                )
            )
        if filters.admits(self._searchable.documents):
            hits += islice(self._documents_in_time_order(embedder, filters), limit)
        return sorted(hits, key=lambda hit: hit.time)[:limit]

    def update(self, embedder: Embedder, *, settle: bool) -> None:
        self._memories.update(embedder, settle=settle)
        self._documents.update(embedder, settle=settle)

    def purge(self) -> None:
        self._memories.purge()
        self._documents.purge()

    def _of_documents(self, filters: Filters) -> Filters | None:
        """Only the record knows a file's date, as a section that stayed the same is not indexed again."""
        if not (filters.since or filters.until):
            return Filters()
        documents = self._searchable.documents_dated(filters.since, filters.until)
        return Filters(source_ids=tuple(documents)) if documents else None

    def _documents_in_time_order(self, embedder: Embedder, filters: Filters) -> Iterator[Hit]:
        for document in self._searchable.documents_dated(filters.since, filters.until):
            for entry in self._searchable.sections_of(document):
                yield from (entry.hit(piece.text, start=piece.start) for piece in pieces_of(entry, embedder))

    def _hits(self, found: list[Found]) -> list[Hit]:
        """Leaves out what has left the record since the table was written."""
        entries = self._searchable.at(one.passage.position for one in found)
        return [
            entry.hit(passage.text, score, cosine, passage.start)
            for passage, score, cosine in found
            if (entry := entries.get(passage.position)) and entry.stamp == passage.stamp
        ]


def _merged(memories: list[Found], documents: list[Found]) -> list[Found]:
    """Among thousands of passages some match by chance, and they must not push out what the user has said."""
    if not memories:
        return documents
    handicaps = chain(_HANDICAPS, repeat(_HANDICAPS[-1]))
    documents = [
        one._replace(score=round(one.score - less, 4))
        for one, less in zip(documents, handicaps, strict=False)
    ]
    return sorted(memories + documents, key=lambda one: -one.score)

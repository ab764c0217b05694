"""One agent's memory: its record, and search over it."""

import os
from collections.abc import Iterable
from datetime import date
from itertools import groupby, islice
from pathlib import Path
from typing import TYPE_CHECKING, Self

from filelock import BaseFileLock

from localmem.errors import LocalmemError
from localmem.memory import agents
from localmem.memory.database import storable
from localmem.memory.entries import SOURCES, Hit
from localmem.memory.erasing import finish_erasing
from localmem.memory.filters import Filters
from localmem.memory.record import Record
from localmem.memory.warm_up import loading

if TYPE_CHECKING:
    from localmem.memory.embedder import Embedder
    from localmem.memory.search import Search

MAX_QUERY_CHARACTERS = 2000


class Memory:
    """Until the first search, this loads neither LanceDB nor the embedder."""

    def __init__(self, folder: Path) -> None:
        self.name = folder.name
        self.folder = folder
        self.record = Record(folder / agents.RECORD_FILE)
        self._claim: BaseFileLock | None = None
        self._embedder: Embedder | None = None
        self._search: Search | None = None
        finish_erasing(self)

    @classmethod
    def open(cls, name: str, *, create: bool = False) -> Self:
        """Opens the agent `name`. With `create`, makes it if there is none."""
        if create:
            agents.create_agent(name, exist_ok=True)
        return cls(agents.find_agent(name))

    @property
    def is_claimed(self) -> bool:
        return self._claim is not None

    def claim(self, *, is_use: bool = True) -> None:
        """Becomes the one chat with this agent until `close`, or raises if there is another."""
        self._claim = self._claim or agents.claim_agent(self.folder)
        if is_use:  # which makes it the last agent
            agents.mark_used(self.folder)

    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        sources: str | Iterable[str] = SOURCES,
        since: date | None = None,
        until: date | None = None,
        tags: str | Iterable[str] = (),
        before_id: int | None = None,
    ) -> list[Hit]:
        """The passages that best match `query`; with an empty query, the earliest ones in time order.

        `since` and `until` include their day. A hit has all of `tags`. `before_id` leaves out the chat's
        messages from that id on, and never an imported one.
        """
        limit = _checked(limit)
        filters = Filters(_several(sources), since, until, _several(tags), before_id)
        searchable = self.record.searchable
        if not (filters.admits(searchable.memories) or filters.admits(searchable.documents)):
            return []
        embedder = self.load_embedder()
        if query := _query(query):
            return self._load_search().rank(query, embedder, filters, limit)
        return self._load_search().in_time_order(embedder, filters, limit)

    def containing(self, text: str, limit: int = 10, before_id: int | None = None) -> list[Hit]:
        """Passages that hold the identifier or name `text` as whole words, newest first.

        It reads the record alone, so it loads neither the index nor the embedder, and scores are 0.
        """
        from localmem.memory.exact import excerpt, whole

        limit, text = _checked(limit), storable(text.strip())
        if not text or len(text) > MAX_QUERY_CHARACTERS:
            return []
        pattern = whole(text)
        hits = (
            entry.hit(passage)
            for entry in self.record.searchable.holding(text, before_id)
            for passage, _ in groupby(
                excerpt(entry.text, *match.span()) for match in pattern.finditer(entry.text)
            )
        )
        return list(islice(hits, limit))

    def update_index(self, *, settle: bool = True) -> None:
        """Indexes what is new in the record. Without `settle`, upkeep waits, as more is about to come."""
        embedder = self.load_embedder()
        self._load_search().update(embedder, settle=settle)

    def purge_index(self) -> None:
        """Leaves no trace in the index of what the record no longer has."""
        if os.path.lexists(self.folder / "index"):
            self._load_search().purge()

    def close(self) -> None:
        self.record.close()
        if self._claim:
            self._claim.release()
            self._claim = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def load_embedder(self) -> Embedder:
        if self._embedder is None:
            from localmem.memory.embedder import load_embedder

            self._embedder = load_embedder()
        return self._embedder

    def _load_search(self) -> Search:
        if self._search is None:
            with loading:
                from localmem.memory.search import Search

            self._search = Search(self.folder, self.record.searchable)
        return self._search


def _checked(limit: int) -> int:
    if limit < 1:
        raise LocalmemError(f"A search cannot return {limit} hits. Ask for 1 or more.")
    return min(limit, 2**31 - 1)


def _several(names: str | Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _query(text: str) -> str:
    return storable(text.strip()[:MAX_QUERY_CHARACTERS])

"""One agent's memory: its record, and search over it."""

from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Self

from filelock import BaseFileLock

from localmem.errors import LocalmemError
from localmem.memory import agents
from localmem.memory.database import storable
from localmem.memory.entries import SOURCES, Hit
from localmem.memory.filters import Filters
from localmem.memory.record import Record
from localmem.memory.warm_up import WarmUp

if TYPE_CHECKING:
    from localmem.memory.embedder import Embedder
    from localmem.memory.index import Index

# Taken from each side before fusion. Fixed, so that a longer list of hits begins like a shorter one.
CANDIDATES = 200
MAX_QUERY_CHARACTERS = 2000


class Memory:
    """Until the first search or `warm_up`, this loads neither LanceDB nor the embedder."""

    def __init__(self, folder: Path) -> None:
        self.name = folder.name
        self.folder = folder
        self.record = Record(folder / agents.RECORD_FILE)
        self._claim: BaseFileLock | None = None
        self._warm_up: WarmUp | None = None
        self._index: Index | None = None

    @classmethod
    def open(cls, name: str, *, create: bool = False) -> Self:
        """Opens the agent `name`. With `create`, makes it if there is none."""
        if create:
            agents.create_agent(name, exist_ok=True)
        return cls(agents.find_agent(name))

    def claim(self) -> None:
        """Becomes the one chat with this agent until `close`, or raises if there is another."""
        self._claim = self._claim or agents.claim_agent(self.folder)
        agents.mark_used(self.folder)

    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        sources: Iterable[str] = SOURCES,
        since: date | None = None,
        until: date | None = None,
        before_id: int | None = None,
    ) -> list[Hit]:
        """The passages that best match `query`; with an empty query, the earliest ones in time order.

        `since` and `until` include their day. `before_id` leaves out the messages from that id on.
        """
        if limit < 1:
            raise LocalmemError(f"A search cannot return {limit} hits. Ask for 1 or more.")
        filters = Filters(tuple(sources), since, until, before_id)
        if not self.record.searchable.entries(after=0, limit=1):
            return []
        limit = min(limit, 2**31 - 1)
        if query := storable(query.strip()[:MAX_QUERY_CHARACTERS]):
            return self._load_index().rank(query, filters, max(limit, CANDIDATES))[:limit]
        return self._load_index().in_time_order(filters, limit)

    def nearest(self, query: str, texts: list[str], least: float) -> list[str]:
        """Those of `texts` whose cosine with `query` is at least `least`, nearest first."""
        if not texts:
            return []
        embedder = self._load_embedder()
        cosines = embedder.embed_passages(texts) @ embedder.embed_query(query[:MAX_QUERY_CHARACTERS])
        return [texts[index] for index in (-cosines).argsort() if cosines[index] >= least]

    def warm_up(self) -> None:
        """Starts loading LanceDB and the embedder in the background. It never downloads."""
        if self._warm_up is None:
            self._warm_up = WarmUp()

    def close(self) -> None:
        self.record.close()
        if self._claim:
            self._claim.release()
            self._claim = None
        if self._warm_up:
            self._warm_up.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _load_embedder(self) -> "Embedder":
        if self._warm_up:
            self._warm_up.stop()  # two threads that import the same packages can deadlock
        from localmem.memory.embedder import load_embedder

        return load_embedder()

    def _load_index(self) -> "Index":
        if self._index is None:
            embedder = self._load_embedder()
            from localmem.memory.index import Index

            self._index = Index(self.folder, self.record, embedder)
        return self._index

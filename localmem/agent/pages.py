"""Search results, verbatim, in pages that each fit the window."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from localmem.agent.clipping import Count, head
from localmem.agent.documents.excerpts import Excerpt, pieces
from localmem.memory.entries import Hit

HITS_PER_PAGE = 5
_TITLE_TOKENS = 16


@dataclass(frozen=True)
class Page:
    text: str
    excerpts: tuple[Excerpt, ...] = ()


@dataclass(frozen=True)
class Pager:
    tokens: int
    count: Count

    def of_hits(self, hits: list[Hit]) -> list[Page]:
        return self._pages((Page(line) for hit in hits for line in self._lines(hit)), "\n")

    def of_excerpts(self, excerpts: list[Excerpt]) -> list[Page]:
        parts = (part for excerpt in excerpts for part in pieces(excerpt, self._room, self.count))
        return self._pages((Page(part.shown, (part,)) for part in parts), "\n\n")

    @property
    def _room(self) -> int:
        return self.tokens - _TITLE_TOKENS

    def _pages(self, items: Iterable[Page], gap: str) -> list[Page]:
        pages: list[list[Page]] = []
        used = 0
        for item in items:
            size = self.count(item.text) + len(gap)
            if not pages or used + size > self._room or len(pages[-1]) == HITS_PER_PAGE:
                pages.append([])
                used = 0
            pages[-1].append(item)
            used += size
        return [
            Page(
                f"Page {number} of {len(pages)}:\n" + gap.join(item.text for item in page),
                tuple(excerpt for item in page for excerpt in item.excerpts),
            )
            for number, page in enumerate(pages, 1)
        ]

    def _lines(self, hit: Hit) -> Iterator[str]:
        """A hit on one line, or on several if it is longer than a page."""
        label = f"{hit.time:%Y-%m-%d} {hit.speaker or hit.source}: "
        rest = hit.text
        while rest:
            part = head(rest, self._room - self.count(label) - 2, self.count) or rest[0]
            yield label + part
            rest = rest[len(part) :]

"""Search results and long texts, verbatim, in pages that each fit the window."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from localmem.agent.clipping import MAX_CHARACTERS_PER_TOKEN, Count, head
from localmem.agent.documents.excerpts import Excerpt, pieces
from localmem.inference.relevance import content_stems
from localmem.memory.entries import Hit

HITS_PER_PAGE = 5
_TITLE_TOKENS = 16
_NEAR_BEST = 0.5  # of the best line's score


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

    def of_text(self, text: str) -> tuple[str, ...]:
        """Joined, they are `text`."""
        return _split(text, self)

    def less(self, tokens: int) -> Pager:
        return Pager(max(self.tokens - tokens, self.tokens // 2), self.count)

    def holds(self, text: str) -> bool:
        return len(text) <= self.tokens * MAX_CHARACTERS_PER_TOKEN and self.count(text) <= self.tokens

    def fill(self, lines: Iterable[str]) -> list[str]:
        """As many of the first lines as a page holds. If it holds none, the start of one."""
        taken: list[str] = []
        room = self.tokens
        for line in lines:
            if (kept := head(line, room - 1, self.count)) != line:
                return taken or [kept]
            taken.append(line)
            room -= self.count(line) + 1
        return taken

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


def best_lines(lines: Sequence[str], query: str) -> list[int]:
    """Those that share a word with `query`, best first. A rare word counts for more."""
    wanted = terms_of(query)
    # Few lines hold the start of any word, and only those are taken apart.
    starts = re.compile("|".join(map(re.escape, wanted)) or "(?!)", re.IGNORECASE)
    shared = {
        index: found
        for index, line in enumerate(lines)
        if starts.search(line)
        if (found := wanted & terms_of(line))
    }
    spread = Counter(term for terms in shared.values() for term in terms)
    scores = {i: sum(math.log(1 + len(lines) / spread[t]) for t in terms) for i, terms in shared.items()}
    least = max(scores.values(), default=0) * _NEAR_BEST
    return sorted((index for index in scores if scores[index] >= least), key=lambda index: -scores[index])


def terms_of(text: str) -> set[str]:
    return content_stems(text) | {code.casefold() for code in re.findall(r"\d+|\w+_\w+", text)}


def _split(text: str, pager: Pager) -> tuple[str, ...]:
    """Each page is counted about once, as its size is guessed from the one before."""
    pages, start, size = [], 0, pager.tokens * 3
    while start < len(text):
        page = text[start : start + size]
        if start + size < len(text):
            ends = (page.rfind(mark, size // 2) + len(mark) for mark in ("\n", "}, ", " "))
            page = page[: next((end for end in ends if end > size // 2 + 2), size)]
        tokens = pager.count(page)
        if tokens <= pager.tokens or len(page) == 1:
            pages.append(page)
            start += len(page)
        size = max(1, int(len(page) * min(0.95 * pager.tokens / max(tokens, 1), 2)))
        size = min(size, pager.tokens * MAX_CHARACTERS_PER_TOKEN // 2)
    return tuple(pages)

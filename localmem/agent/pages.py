"""Search results, verbatim, in pages that each fit the window."""

from collections.abc import Iterator

from localmem.agent.clipping import Count, head
from localmem.memory.entries import Hit

HITS_PER_PAGE = 5
_TITLE_TOKENS = 16


def paginate(hits: list[Hit], tokens: int, count: Count) -> list[str]:
    room = tokens - _TITLE_TOKENS
    pages: list[list[str]] = []
    used = 0
    for line in (line for hit in hits for line in _lines(hit, room, count)):
        size = count(line) + 1
        if not pages or used + size > room or len(pages[-1]) == HITS_PER_PAGE:
            pages.append([])
            used = 0
        pages[-1].append(line)
        used += size
    return [f"Page {number} of {len(pages)}:\n" + "\n".join(page) for number, page in enumerate(pages, 1)]


def _lines(hit: Hit, room: int, count: Count) -> Iterator[str]:
    """A hit on one line, or on several if it is longer than a page."""
    label = f"{hit.time:%Y-%m-%d} {hit.speaker or hit.source}: "
    rest = hit.text
    while rest:
        part = head(rest, room - count(label) - 2, count) or rest[0]
        yield label + part
        rest = rest[len(part) :]

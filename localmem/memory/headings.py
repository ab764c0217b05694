"""Cuts an entry into passages, and gives those of a document the headings that they stand under."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import PurePath
from typing import NamedTuple

from localmem.memory.documents.sections import HEADING_JOINER, Filed
from localmem.memory.embedder import Embedder
from localmem.memory.entries import Entry

MAX_HEADING_TOKENS = 40


class Piece(NamedTuple):
    """A passage at the offset `start` of its entry's text. The index reads `heading` before it."""

    entry: Entry
    start: int
    heading: str
    text: str

    @property
    def headed(self) -> str:
        return self.heading + self.text


def pieces_of(entry: Entry, embedder: Embedder) -> Iterator[Piece]:
    titles = _titles(entry.filed) if entry.filed else []
    heading = _heading(titles, embedder)
    # A section begins with its own title, which need not be read twice.
    opening = _heading(titles[:-1], embedder) if titles and entry.text.startswith(titles[-1]) else heading
    end = 0
    for text in embedder.split(
        entry.text, max(heading, opening, key=lambda h: len(_token_starts(h, embedder)))
    ):
        start = entry.text.index(text, end)
        yield Piece(entry, start, heading if end else opening, text)
        end = start + len(text)


def _titles(filed: Filed) -> list[str]:
    heading, file_name = filed.section.heading, PurePath(filed.path).stem
    titles = heading.split(HEADING_JOINER) if heading else []
    return titles if file_name.casefold() in heading.casefold() else [file_name, *titles]


def _heading(titles: list[str], embedder: Embedder) -> str:
    """The chain on one line. Where it is too long, the longest titles lose their ends."""
    if not titles:
        return ""
    room = min(MAX_HEADING_TOKENS, embedder.max_tokens // 4) - len(titles)
    starts = [_token_starts(title, embedder) for title in titles]
    each = next((n for n in range(room, 1, -1) if sum(min(len(own), n) for own in starts) <= room), 1)
    cut = [
        title[: own[each]] if len(own) > each else title for title, own in zip(titles, starts, strict=True)
    ]
    return HEADING_JOINER.join(map(str.strip, cut)) + "\n"


@lru_cache(256)
def _token_starts(title: str, embedder: Embedder) -> list[int]:
    """The sections of a document repeat its outer titles."""
    return embedder.token_starts(title)

"""Cuts long text into passages that an embedder reads whole."""

import re
from collections.abc import Callable, Iterator

# Tokens alone do not bound a passage: some tokenizers make one unknown token of a megabyte without spaces.
MAX_PASSAGE_CHARACTERS = 800

# Where to cut, best first, and how much of the room must be used before it.
_BREAKS = [
    (re.compile(r"\n\s*\n"), 1 / 3),
    (re.compile(r"[.!?…][\"'”’)]*\s|[。！？]"), 1 / 2),
    (re.compile(r"\n"), 1 / 2),
    (re.compile(r"\s"), 1 / 2),
    (re.compile(r"\W"), 1 / 2),
]
_VISIBLE = re.compile(r"\S")


def split_passages(text: str, fitting: Callable[[str], int]) -> Iterator[str]:
    """Verbatim pieces of `text`, which together hold all of it but the white space between them.

    `fitting(piece)` is how many of the piece's first characters are within the embedder's token limit.
    """
    end = 0
    while visible := _VISIBLE.search(text, end):
        start = visible.start()
        window = text[start : start + MAX_PASSAGE_CHARACTERS + 1]
        piece = _cut(window, MAX_PASSAGE_CHARACTERS)
        # A loop, because the stump of a word can take more tokens than it did as part of the word.
        while len(piece) > 1 and (room := fitting(piece)) < len(piece):
            piece = _cut(piece, max(room, 1))
        end = start + len(piece)
        yield piece.rstrip()


def _cut(text: str, room: int) -> str:
    """The start of `text`, up to the best break within `room` characters."""
    if len(text) <= room:
        return text
    for pattern, used in _BREAKS:
        if ends := [match.end() for match in pattern.finditer(text, int(room * used), room)]:
            return text[: ends[-1]]
    return text[:room]

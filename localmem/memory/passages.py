"""Cuts long text into passages that an embedder reads whole."""

import re
from collections.abc import Callable, Iterator

# Tokens alone do not bound a passage: some tokenizers make one unknown token of a megabyte without spaces.
MAX_PASSAGE_CHARACTERS = 800

# Where to cut, best first: after a paragraph, a sentence, a line, a word, a punctuation mark.
_BREAKS = [
    re.compile(pattern) for pattern in (r"\n\s*\n", r"[.!?…][\"'”’)]*\s|[。！？]", r"\n", r"\s", r"\W")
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
    """The start of `text`, up to the best break in the second half of `room` characters."""
    if len(text) <= room:
        return text
    for pattern in _BREAKS:
        if ends := [match.end() for match in pattern.finditer(text, room // 2, room)]:
            return text[: ends[-1]]
    return text[:room]

"""Long text, cut into messages that Discord takes."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate

import regex

LIMIT = 2000

_FENCE = "```"
_FENCES = re.compile(r"```(?:[\w+#-]{1,20}(?=\n))?")  # Discord sees them in the middle of a line too
_BREAKS = [re.compile(pattern) for pattern in (r"\n\n", r"\n", r"[.!?] |[。！？]", r" ")]  # best first
_UNBROKEN = regex.compile(r"`+|\X")


def split(text: str) -> Iterator[str]:
    """A code block that is cut is closed, and opened again in the next piece."""
    while _fitting(text := text.strip(), LIMIT) < len(text):
        cut = _cut(text, _fitting(text, LIMIT - len(f"\n{_FENCE}")))
        piece, text = text[:cut].rstrip(), text[cut:]
        if len(fences := _FENCES.findall(piece)) % 2:
            piece += f"\n{_FENCE}"
            is_over = text.lstrip().startswith(_FENCE)
            text = text.lstrip().removeprefix(_FENCE) if is_over else f"{fences[-1]}\n{text}"
        yield piece
    if text:
        yield text


def _fitting(text: str, room: int) -> int:
    """How many characters fit, counted in UTF-16, which is the stricter way."""
    return bisect_right(list(accumulate(1 + (ord(character) > 0xFFFF) for character in text[:room])), room)


def _cut(text: str, most: int) -> int:
    """In the latter half, so that no piece is a scrap."""
    for pattern in _BREAKS:
        if ends := [found.end() for found in pattern.finditer(text, most // 2, most)]:
            return ends[-1]
    starts = [found.start() for found in _UNBROKEN.finditer(text, 0, most + 1)]
    return starts[-1] if starts[-1] > most // 2 else most

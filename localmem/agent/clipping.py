"""Cutting text to a number of tokens."""

from bisect import bisect_right
from collections.abc import Callable

Count = Callable[[str], int]

# Bounds the work on a huge text. A text of longer tokens than this is only cut a little short.
MAX_CHARACTERS_PER_TOKEN = 12


def head(text: str, tokens: int, count: Count) -> str:
    """The longest start of `text` within `tokens`."""
    return text[: _longest(lambda size: text[:size], len(text), tokens, count)]


def clip(text: str, tokens: int, count: Count) -> str:
    """`text`, or its start and end around a notice, within `tokens`."""

    def keep(size: int) -> str:
        if size == len(text):
            return text
        notice = f"\n[... {len(text) - size} characters not shown ...]\n"
        return text[: size - size // 3] + notice + text[len(text) - size // 3 :]

    size = _longest(keep, len(text), tokens, count)
    return keep(size) if size else ""


def _longest(keep: Callable[[int], str], length: int, tokens: int, count: Count) -> int:
    most = max(0, min(length, tokens * MAX_CHARACTERS_PER_TOKEN))
    if count(keep(most)) <= tokens:
        return most
    return bisect_right(range(1, most), tokens, key=lambda size: count(keep(size)))

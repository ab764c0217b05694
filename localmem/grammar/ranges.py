"""Sets of characters, as sorted inclusive ranges of code points."""

from bisect import bisect_right
from collections.abc import Iterable

Ranges = tuple[tuple[int, int], ...]

LAST = 0x10FFFF
# Surrogates are left out everywhere: UTF-8 cannot carry them.
UNICODE: Ranges = ((0, 0xD7FF), (0xE000, LAST))


def merged(ranges: Iterable[tuple[int, int]]) -> Ranges:
    result: list[tuple[int, int]] = []
    for low, high in sorted(ranges):
        if result and low <= result[-1][1] + 1:
            result[-1] = (result[-1][0], max(high, result[-1][1]))
        else:
            result.append((low, high))
    return tuple(result)


def ranges_of(text: str) -> Ranges:
    return merged((ord(char), ord(char)) for char in text)


def inverted(ranges: Iterable[tuple[int, int]]) -> Ranges:
    gaps, start = [], 0
    for low, high in merged([*ranges, (0xD800, 0xDFFF), (LAST + 1, LAST + 1)]):
        if start < low:
            gaps.append((start, low - 1))
        start = high + 1
    return tuple(gaps)


def without(ranges: Ranges, unwanted: Ranges) -> Ranges:
    return inverted(inverted(ranges) + unwanted)


def includes(ranges: Ranges, point: int) -> bool:
    index = bisect_right(ranges, (point, LAST))
    return index > 0 and point <= ranges[index - 1][1]

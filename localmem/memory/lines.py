"""A block as lines that each know their fact: what an edit did to them, and how to take it back."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self


class Line(NamedTuple):
    text: str
    fact: int | None = None  # None on a blank line, and on a new one until its fact is stored


def split(text: str) -> list[str]:
    return text.split("\n") if text else []


def join(lines: Iterable[Line]) -> str:
    return "\n".join(line.text for line in lines)


def facts_in(lines: Iterable[Line]) -> set[int]:
    return {line.fact for line in lines if line.fact}


def carry_over(old: list[Line], text: str) -> list[Line]:
    """The lines of `text`. One that `old` has too keeps its fact, even if it is moved or indented."""
    texts = split(text)
    start, end = _common_ends([line.text for line in old], texts)
    waiting: defaultdict[str, deque[int | None]] = defaultdict(deque)
    for line in old[start : len(old) - end]:
        waiting[line.text.strip()].append(line.fact)
    middle = [
        Line(new, same.popleft() if (same := waiting.get(new.strip())) else None)
        for new in texts[start : len(texts) - end]
    ]
    return [*old[:start], *middle, *old[len(old) - end :]]


def replacements(old: list[Line], new: list[Line]) -> Iterator[tuple[Line, Line | None]]:
    """Each line that has gone, with the new line that stands where it stood, if one does."""
    kept = facts_in(old) & facts_in(new)
    added = _gaps(new, kept)
    for gap, gone in _gaps(old, kept).items():
        come = added.get(gap, [])
        for index, line in enumerate(gone):
            # Several lines can be folded into one.
            yield line, come[0] if len(come) == 1 else come[index] if index < len(come) else None


@dataclass(frozen=True)
class Splice:
    """One write to a block: from the line `start` on, which follows the fact `anchor`, `old` became `new`."""

    start: int
    anchor: int | None
    old: list[Line]
    new: list[Line]

    @classmethod
    def between(cls, old: list[Line], new: list[Line]) -> Self:
        start, end = _common_ends(old, new)
        return cls(start, _last_fact(old[:start]), old[start : len(old) - end], new[start : len(new) - end])

    def taken_back(self, lines: list[Line]) -> list[Line]:
        """`lines` with the old ones in their places: exactly so, if that stretch was not edited since."""
        end = self.start + len(self.new)
        if lines[self.start : end] == self.new and _last_fact(lines[: self.start]) == self.anchor:
            return [*lines[: self.start], *self.old, *lines[end:]]
        places = {line.fact: index for index, line in enumerate(lines) if line.fact}
        written = facts_in(self.new)
        heirs = {gone.fact: heir.fact for gone, heir in replacements(self.old, self.new) if heir}
        place = places[self.anchor] + 1 if self.anchor in places else min(self.start, len(lines))
        returning: defaultdict[int, list[Line]] = defaultdict(list)
        for line in self.old:
            if line.fact in places:
                place = places[line.fact] + 1
            elif line.fact and line.fact not in written:
                place = places.get(heirs.get(line.fact) or 0, place)
                returning[place].append(line)
        merged = [line for index, there in enumerate(lines) for line in (*returning[index], there)]
        added = written - facts_in(self.old)
        return [line for line in (*merged, *returning[len(lines)]) if line.fact not in added]


def _common_ends(old: list[str] | list[Line], new: list[str] | list[Line]) -> tuple[int, int]:
    """How many items the two share at their start, and how many more at their end."""
    most = min(len(old), len(new))
    start = next((index for index in range(most) if old[index] != new[index]), most)
    return start, next((n for n in range(most - start) if old[-n - 1] != new[-n - 1]), most - start)


def _gaps(lines: list[Line], kept: set[int]) -> dict[int | None, list[Line]]:
    """The lines with facts that are not `kept`, by the kept fact that they follow."""
    gaps: dict[int | None, list[Line]] = {}
    previous = None
    for line in lines:
        if line.fact in kept:
            previous = line.fact
        elif line.fact:
            gaps.setdefault(previous, []).append(line)
    return gaps


def _last_fact(lines: list[Line]) -> int | None:
    return next((line.fact for line in reversed(lines) if line.fact), None)

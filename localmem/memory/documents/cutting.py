"""Turns numbered lines and the headings among them into sections of bounded size."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from localmem.memory.documents.sections import HEADING_JOINER, MAX_SECTION_CHARACTERS, Section

MAX_TITLE_CHARACTERS = 160
MAX_TITLES = 8

_LINE = re.compile(r"^.*", re.MULTILINE)


class Line(NamedTuple):
    """`number` is the line, page, paragraph or row of the file where `text` stands."""

    number: int
    text: str


class Mark(NamedTuple):
    """A heading or definition begins at the line of index `at`. Without a title, one of that level has ended.

    `size` is how many lines hold nothing but the title.
    """

    at: int
    level: int
    title: str = ""
    size: int = 0


def numbered(text: str) -> Iterator[Line]:
    # Not `splitlines`, which also breaks at form feeds and other marks that no editor counts.
    return (Line(number, match[0]) for number, match in enumerate(_LINE.finditer(text), 1))


class Outline:
    """The headings above the current place in a document. A lower level is further out."""

    def __init__(self) -> None:
        self._open: list[tuple[int, str]] = []

    def enter(self, level: int, title: str) -> None:
        self.leave(level)
        title = " ".join(title.split())
        if len(title) > MAX_TITLE_CHARACTERS:
            title = title[: MAX_TITLE_CHARACTERS - 1] + "…"
        self._open.append((level, title))

    def leave(self, level: int) -> None:
        while self._open and self._open[-1][0] >= level:
            self._open.pop()

    def __str__(self) -> str:
        return HEADING_JOINER.join(title for _, title in self._open[-MAX_TITLES:] if title)


def cut_at(marks: Iterable[Mark], lines: list[Line], outline: Outline | None = None) -> Iterator[Section]:
    """A title with no text is left out if it lives on above the next one."""
    outline, last = outline or Outline(), Mark(0, 0)
    for mark in marks:
        is_bare = mark.level > last.level and not any(
            line.text.strip() for line in lines[last.at + last.size : mark.at]
        )
        if not is_bare or len(last.title) > MAX_TITLE_CHARACTERS:
            yield from cut(str(outline), lines[last.at : mark.at])
        outline.enter(mark.level, mark.title)
        last = mark
    yield from cut(str(outline), lines[last.at :])


def cut(heading: str, lines: Iterable[Line]) -> Iterator[Section]:
    """The lines as one section, or as several that end at paragraphs where they can."""
    held: list[Line] = []
    size = 0
    for line in _shortened(lines):
        while size + len(line.text) > MAX_SECTION_CHARACTERS:
            end = _last_break(held)
            yield from _section(heading, held[:end])
            held = held[end:]
            size = sum(len(kept.text) + 1 for kept in held)
        held.append(line)
        size += len(line.text) + 1
    yield from _section(heading, held)


def _shortened(lines: Iterable[Line]) -> Iterator[Line]:
    """A line too long for a section comes in pieces, each too long to share one with the next."""
    for number, text in lines:
        start = 0
        while (end := start + MAX_SECTION_CHARACTERS) < len(text):
            gaps = (text.rfind(gap, end - MAX_SECTION_CHARACTERS // 4, end) for gap in (". ", "。", " ", ","))
            end = next((gap + 1 for gap in gaps if gap >= 0), end)
            yield Line(number, text[start:end])
            start = end
        yield Line(number, text[start:])


def _last_break(lines: list[Line]) -> int:
    """The last blank line in the second half, or else the end."""
    later = range(len(lines) - 1, len(lines) // 2, -1)
    return next((at for at in later if not lines[at].text.strip()), len(lines))


def _section(heading: str, lines: list[Line]) -> Iterator[Section]:
    if filled := [at for at, line in enumerate(lines) if line.text.strip()]:
        numbers, texts = zip(*lines[filled[0] : filled[-1] + 1], strict=True)
        yield Section(heading, "\n".join(texts), numbers)

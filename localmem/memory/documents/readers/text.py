"""Reads plain text, Markdown and reStructuredText, all verbatim."""

import re
from collections.abc import Iterator
from itertools import pairwise

from localmem.memory.documents.cutting import Line, Mark, cut, cut_at, numbered
from localmem.memory.documents.sections import Section

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n[\w-]+:(?:.*\n){1,200}?(?:---|\.\.\.)[ \t]*$", re.MULTILINE)
_ADORNMENT = re.compile(r"([!-/:-@\[-`{-~])\1++\s*")


def read_text(source: str) -> Iterator[Section]:
    return cut("", numbered(source))


def read_markdown(source: str) -> Iterator[Section]:
    return cut_at(_markdown_headings(source), list(numbered(source)))


def read_restructured_text(source: str) -> Iterator[Section]:
    lines = list(numbered(source))
    return cut_at(_titles(lines), lines)


def _markdown_headings(source: str) -> Iterator[Mark]:
    from markdown_it import MarkdownIt

    # The end of front matter would underline it as a heading.
    source = _FRONT_MATTER.sub(lambda match: "\n" * match[0].count("\n"), source)
    for token, title in pairwise(MarkdownIt("commonmark").disable("inline").parse(source)):
        if token.type == "heading_open" and token.level == 0 and token.map:
            start, end = token.map
            yield Mark(start, int(token.tag[1]), title.content, end - start)


def _titles(lines: list[Line]) -> Iterator[Mark]:
    """A title's level is the order in which its style of lines first appears."""
    levels: dict[tuple[str, bool], int] = {}
    end = 0
    for at in range(len(lines) - 1):
        title, under = lines[at].text.rstrip(), lines[at + 1].text.rstrip()
        if at < end or not title or not _ADORNMENT.fullmatch(under) or _ADORNMENT.fullmatch(title):
            continue
        above = lines[at - 1].text.rstrip() if at > end else ""
        is_overlined = above == under
        if len(under) >= min(len(title), 4) and (is_overlined or not (above or title[0].isspace())):
            level = levels.setdefault((under[0], is_overlined), len(levels) + 1)
            yield Mark(at - is_overlined, level, title, 2 + is_overlined)
            end = at + 2

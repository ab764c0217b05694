"""Finding lines in a workspace."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from localmem.agent.pages import best_lines, terms_of
from localmem.agent.tools.workspace.folder import Folder
from localmem.errors import LocalmemError

MAX_SEARCHED = 200_000_000  # characters
MAX_FOUND = 10_000  # lines for each word, so that a common one cannot crowd out a rare one

_SHOWN = 200  # characters of a line
_DEFINERS = "def|class|function|func|fn|struct|enum|interface|trait|type|const|let|var|define"
DEFINITION = re.compile(rf"\b(?:{_DEFINERS}) +(\w+)|^(\w+) *(?::[^=]+)?=(?!=)")
# What prose does not have: snake_case, camelCase, CAPITALS or call().
IDENTIFIER = re.compile(r"\b(?:\w*[^\W_]_\w+|[A-Za-z][a-z]+[A-Z]\w*|[A-Z][A-Z\d]{3,}|\w+(?=\())(?!\w|\.\w)")


class Line(NamedTuple):
    path: str
    number: int
    text: str

    def __str__(self) -> str:
        text = self.text.strip()
        return f"{self.path}:{self.number}: {text[:_SHOWN]}{'...' * (len(text) > _SHOWN)}"

    @property
    def defined(self) -> str:
        found = DEFINITION.search(self.text[:_SHOWN])
        return (found[1] or found[2]) if found else ""


def holding(folder: Folder, paths: Iterable[str], texts: list[str]) -> list[Line]:
    """Lines with any of `texts`, whatever their case. Those that define one are first."""
    wanted = [text.casefold() for text in texts if text]
    found = _lines(folder, paths, wanted)
    return sorted(found, key=lambda line: (line.defined.casefold() not in wanted, not line.defined))


def search(folder: Folder, paths: list[str], query: str) -> list[Line]:
    """By the query itself, else by the identifiers in it, and else by its words."""
    return (
        holding(folder, paths, [query.strip()])
        or holding(folder, paths, [name for name in IDENTIFIER.findall(query) if name != query.strip()])
        or by_words(folder, paths, query)
    )


def by_words(folder: Folder, paths: list[str], query: str) -> list[Line]:
    lines = sorted(_lines(folder, paths, list(terms_of(query))), key=lambda line: not line.defined)
    return [lines[index] for index in best_lines([line.text[:_SHOWN] for line in lines], query)]


def _lines(folder: Folder, paths: Iterable[str], wanted: list[str]) -> Iterator[Line]:
    searched, found = 0, Counter[str]()
    for path in paths:
        if not (wanted := [text for text in wanted if found[text] < MAX_FOUND]):
            return
        whole = ""
        with suppress(LocalmemError, OSError):  # it is no text, too large, or gone
            whole = folder.text(path)
        if (searched := searched + len(whole)) > MAX_SEARCHED:
            raise LocalmemError(f"There is over {MAX_SEARCHED // 10**6} MB to search. Search a folder in it.")
        folded, indexes = whole.casefold(), set[int]()
        for text in wanted:
            held = list(islice(_indexes(folded, text), MAX_FOUND - found[text]))
            found[text] += len(held)
            indexes.update(held)
        lines = whole.split("\n") if indexes else []
        yield from (Line(path, index + 1, lines[index]) for index in sorted(indexes))


def _indexes(whole: str, text: str) -> Iterator[int]:
    """Of the lines in which `text` begins."""
    index = start = 0
    while (at := whole.find(text, start)) >= 0:
        yield (index := index + whole.count("\n", start, at))
        if not (start := whole.find("\n", at) + 1):
            return
        index += 1

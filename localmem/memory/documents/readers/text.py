"""Reads plain text."""

from collections.abc import Iterator

from localmem.memory.documents.cutting import cut, numbered
from localmem.memory.documents.sections import Section


def read_text(text: str) -> Iterator[Section]:
    return cut("", numbered(text))

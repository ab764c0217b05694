"""What reading one file gives."""

from collections.abc import Iterable
from typing import NamedTuple

from localmem.memory.documents.problems import Unreadable
from localmem.memory.documents.sections import Section, Unit

# A small file can hold more: by compression, or by long names that are repeated in every row.
MAX_CHARACTERS = 100_000_000


class Contents(NamedTuple):
    """`gap` says what part of the file could not be read, if any. `digest` is of its bytes."""

    unit: Unit
    sections: list[Section]
    gap: str = ""
    digest: str = ""


def gathered(unit: Unit, sections: Iterable[Section]) -> Contents:
    kept, size = [], 0
    for section in sections:
        kept.append(section)
        size += len(section.heading) + len(section.text)
        if size > MAX_CHARACTERS:
            raise Unreadable(f"It comes to over {MAX_CHARACTERS:,} characters of text. Split it.")
    return Contents(unit, kept)

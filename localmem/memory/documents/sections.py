"""What a file is read into, and how a place in it is named."""

from dataclasses import dataclass
from typing import Literal

Unit = Literal["line", "page", "paragraph", "row"]

MAX_SECTION_CHARACTERS = 4000
HEADING_JOINER = " > "


@dataclass(frozen=True)
class Section:
    """Verbatim text under one heading or definition, or one of several pieces of that if it is long.

    `heading` has the headings above it too, outermost first. `numbers` has, for each line of `text`, the
    line, page, paragraph or row of the file where it stands.
    """

    heading: str
    text: str
    numbers: tuple[int, ...]


@dataclass(frozen=True)
class Place:
    """Where a passage stands in a file. `start` is its offset in the text of the section `section_id`."""

    name: str
    path: str
    heading: str
    unit: Unit
    first: int
    last: int
    section_id: int
    start: int

    def __str__(self) -> str:
        if self.first == self.last:
            return f"{self.name}, {self.unit} {self.first}"
        return f"{self.name}, {self.unit}s {self.first}-{self.last}"


@dataclass(frozen=True)
class Filed:
    """A section as the record holds it: with its id, and the name, path and unit of its document."""

    id: int
    section: Section
    name: str
    path: str
    unit: Unit

    def place(self, start: int, end: int) -> Place:
        """Of the section's text between two offsets."""
        first, last = (self.section.numbers[self.section.text.count("\n", 0, at)] for at in (start, end))
        return Place(self.name, self.path, self.section.heading, self.unit, first, last, self.id, start)

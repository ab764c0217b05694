"""Verbatim stretches of a document: a hit with the text around it, or a section with its neighbours."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from localmem.agent.clipping import Count, head
from localmem.agent.events import Quote
from localmem.memory.documents.sections import Filed, Place
from localmem.memory.entries import Entry, Hit
from localmem.memory.record import Record
from localmem.memory.words import stems

_PARAGRAPH = re.compile(r"\S.*?(?=\s*\n\s*\n|\s*\Z)", re.S)
_MAX_HEADING = 160


@dataclass(frozen=True)
class Excerpt:
    """The text of a section between two offsets."""

    document: int
    filed: Filed
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.filed.section.text[self.start : self.end]

    @property
    def place(self) -> Place:
        return self.filed.place(self.start, self.end)

    @property
    def title(self) -> str:
        """The nearest heading."""
        return self.filed.section.heading.rpartition(" > ")[2]

    @property
    def quote(self) -> Quote:
        return Quote(self.place, self.text)

    @property
    def shown(self) -> str:
        """As the model sees it."""
        heading = self.filed.section.heading[-_MAX_HEADING:]
        return "\n".join(filter(None, [f"From {self.place}: {heading}".removesuffix(": "), self.text]))

    def touches(self, other: Excerpt) -> bool:
        return self.filed.id == other.filed.id and self.start <= other.end + 2 and other.start <= self.end + 2


def around_hits(record: Record, hits: Iterable[Hit], characters: int) -> list[Excerpt]:
    """Each hit with its section's nearest paragraphs, up to `characters`. Those that touch become one."""
    excerpts: list[Excerpt] = []
    for hit in hits:
        assert hit.place
        for entry in record.searchable.around(hit.place.section_id, 0):
            start = hit.place.start
            new = _widened(replace(_whole(entry), start=start, end=start + len(hit.text)), characters)
            for rank, old in enumerate(excerpts):
                if old.touches(new):
                    excerpts[rank] = replace(old, start=min(old.start, new.start), end=max(old.end, new.end))
                    break
            else:
                excerpts.append(new)
    return excerpts


def sections_around(record: Record, section_id: int, steps: int) -> list[Excerpt]:
    return [_whole(entry) for entry in record.searchable.around(section_id, steps)]


def pieces(excerpt: Excerpt, tokens: int, count: Count) -> Iterator[Excerpt]:
    """The excerpt in parts that are each shown within `tokens`, cut at the ends of lines if possible."""
    room = tokens - count(replace(excerpt, end=excerpt.start).shown) - 8  # the last line's number may grow
    while text := excerpt.text.lstrip("\n"):
        start = excerpt.end - len(text)
        part = head(text, room, count) or text[0]
        if part != text:
            part = part.rpartition("\n")[0].rstrip("\n") or part
        yield replace(excerpt, start=start, end=start + len(part))
        excerpt = replace(excerpt, start=start + len(part))


def words_of(text: str) -> set[str]:
    """A qualified name counts by its parts, as a document seldom writes it out."""
    return stems(re.sub(r"[-./@:+]", " ", text))


def _whole(entry: Entry) -> Excerpt:
    assert entry.filed
    return Excerpt(entry.source_id, entry.filed, 0, len(entry.text))


def _widened(excerpt: Excerpt, characters: int) -> Excerpt:
    """Backwards first: a definition begins with its signature, and a paragraph leans on the one before."""
    spans = [paragraph.span() for paragraph in _PARAGRAPH.finditer(excerpt.filed.section.text)]
    start = min([excerpt.start, *(first for first, _ in spans if excerpt.end - first <= characters)])
    end = max([excerpt.end, *(last for _, last in spans if last - start <= characters)])
    return replace(excerpt, start=start, end=end)

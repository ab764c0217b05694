"""Which passages a search may return."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from localmem.errors import LocalmemError, suggest
from localmem.memory.database import storable
from localmem.memory.entries import SOURCES
from localmem.memory.parts import DOCUMENTS, Part


@dataclass(frozen=True)
class Filters:
    """Both dates are included, and refer to the calendar where and when the text was written."""

    sources: tuple[str, ...] = SOURCES
    since: date | None = None
    until: date | None = None
    tags: tuple[str, ...] = ()
    before_id: int | None = None
    source_ids: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        for source in self.sources:
            if source not in SOURCES:
                raise LocalmemError(f"There is no source {source!r}. {suggest(source, SOURCES)}")
        if self.since and self.until and self.since.toordinal() > self.until.toordinal():
            raise LocalmemError(
                f"The period starts on {self.since}, after its end on {self.until}. Swap them."
            )

    def admits(self, part: Part) -> bool:
        """Whether the part has anything of a kind that could be returned."""
        if part.name == DOCUMENTS:
            return "document" in self.sources and not self.tags and bool(part)
        return ("message" in self.sources or "note" in self.sources) and bool(part)

    def sql(self) -> str | None:
        """A condition on the index's columns. It holds only integers, hex digits and our source names."""
        conditions = [f"source != '{source}'" for source in ("message", "note") if source not in self.sources]
        if self.since:
            conditions.append(f"day >= {self.since.toordinal()}")
        if self.until:
            conditions.append(f"day <= {self.until.toordinal()}")
        if self.before_id is not None:
            conditions.append(f"chat_id < {max(self.before_id, 0):d}")
        if self.source_ids:
            conditions.append(f"source_id IN ({listed(self.source_ids)})")
        conditions += [f"array_has(tags, '{text_key(tag.strip())}')" for tag in self.tags]
        return " AND ".join(conditions) or None


def text_key(text: str) -> str:
    """A tag or a name as the index holds it: in a form that cannot be mistaken for SQL."""
    return storable(text).encode().hex()


def listed(numbers: Iterable[int]) -> str:
    return ", ".join(f"{number:d}" for number in numbers)

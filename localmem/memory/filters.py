"""Which passages a search may return."""

from dataclasses import dataclass
from datetime import date

from localmem.errors import LocalmemError, suggest
from localmem.memory.database import storable
from localmem.memory.entries import SOURCES


@dataclass(frozen=True)
class Filters:
    """Both dates are included, and refer to the calendar where and when the text was written."""

    sources: tuple[str, ...] = SOURCES
    since: date | None = None
    until: date | None = None
    tags: tuple[str, ...] = ()
    before_id: int | None = None

    def __post_init__(self) -> None:
        for source in self.sources:
            if source not in SOURCES:
                raise LocalmemError(f"There is no source {source!r}. {suggest(source, SOURCES)}")
        if self.since and self.until and self.since.toordinal() > self.until.toordinal():
            raise LocalmemError(
                f"The period starts on {self.since}, after its end on {self.until}. Swap them."
            )

    def sql(self) -> str | None:
        """A condition on the index's columns. It holds only integers, hex digits and our source names."""
        conditions = [f"source != '{source}'" for source in SOURCES if source not in self.sources]
        if self.since:
            conditions.append(f"day >= {self.since.toordinal()}")
        if self.until:
            conditions.append(f"day <= {self.until.toordinal()}")
        if self.before_id is not None:
            conditions.append(f"(NOT is_live OR source_id < {self.before_id:d})")
        conditions += [f"array_has(tags, '{tag_key(tag)}')" for tag in self.tags]
        return " AND ".join(conditions) or None


def tag_key(tag: str) -> str:
    """A tag as the index holds it: in a form that cannot be mistaken for SQL."""
    return storable(tag.strip()).encode().hex()

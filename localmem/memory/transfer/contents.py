"""The account of an agent that has been exported or imported."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Contents:
    """`messages` are what the user and the agent said, and `notes` are those of archival memory."""

    messages: int
    blocks: int
    notes: int
    documents: int

    def __str__(self) -> str:
        return ", ".join(f"{count:,} {kind[:-1]}{'s' * (count != 1)}" for kind, count in vars(self).items())


@dataclass(frozen=True)
class Arrival:
    """An imported agent. `left_out` counts, by kind, what the file had and the agent does not."""

    name: str
    contents: Contents
    left_out: dict[str, int]
    remarks: list[str] = field(default_factory=list)


def contents(run: Callable[[str], list[Any]]) -> Contents:
    [counts] = run(
        "SELECT (SELECT count(message) FROM searchable), (SELECT count(*) FROM blocks), "
        "(SELECT count(*) FROM notes WHERE state = 'current' AND label IS NULL), "
        "(SELECT count(*) FROM documents)"
    )
    return Contents(*counts)

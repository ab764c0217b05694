"""What forgetting something would take, as the user is shown it."""

from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["document", "section", "note", "message", "summary", "description", "setting", "file"]

EXCERPT = 300  # characters


@dataclass(frozen=True)
class Item:
    """One thing in an agent's memory. `about` says whose or where it is, and `text` is how it starts."""

    kind: Kind
    key: int | str
    about: str
    text: str
    reason: str

    @property
    def id(self) -> str:
        return f"{self.kind}:{self.key}"


@dataclass(frozen=True)
class Request:
    """What the user gave, and the copies of what goes from another agent's shared blocks.

    `copies` are facts, and `descriptions` are pairs of a label and its block's description.
    """

    targets: tuple[str, ...] = ()
    as_text: bool = False
    copies: frozenset[int] = frozenset()
    descriptions: frozenset[tuple[str, str]] = frozenset()


@dataclass(frozen=True)
class Plan:
    """`items` go. `staying` resemble them but were not derived from them. `others` are for shared lines.

    `request` makes the plan again, and `basis` tells whether anything has been written since it was made.
    """

    agent: str
    request: Request
    items: tuple[Item, ...]
    staying: tuple[Item, ...]
    remarks: tuple[str, ...]
    others: tuple[Plan, ...] = ()
    basis: object = field(default=None, repr=False, compare=False)

    def keys(self, kind: Kind) -> list[int | str]:
        return [item.key for item in self.items if item.kind == kind]

    @property
    def facts(self) -> set[int]:
        return set(map(int, self.keys("note")))

"""The small tree that stands between a schema and GBNF."""

from collections.abc import Iterable
from dataclasses import dataclass

from localmem.grammar.ranges import Ranges, inverted, ranges_of


@dataclass(slots=True, unsafe_hash=True)
class Literal:
    text: str


@dataclass(slots=True, unsafe_hash=True)
class Chars:
    """One character out of `ranges`: inclusive pairs of code points, never a surrogate or NUL."""

    ranges: Ranges


@dataclass(slots=True, unsafe_hash=True)
class Sequence:
    items: tuple[Node, ...]


@dataclass(slots=True, unsafe_hash=True)
class Choice:
    options: tuple[Node, ...]


@dataclass(slots=True, unsafe_hash=True)
class Repeat:
    """`item`, which must not match the empty text, `least` to `most` times; None is no limit."""

    item: Node
    least: int
    most: int | None


class Rule:
    """A node that is printed once however often it is used, and may contain itself.

    Rules compare by identity and `name` is only a hint, so the trees of many schemas compose freely.
    """

    __slots__ = ("body", "name")

    def __init__(self, name: str, body: Node | None = None) -> None:
        self.name = name
        self.body: Node = NEVER if body is None else body

    def __repr__(self) -> str:
        return f"Rule({self.name!r})"


Node = Literal | Chars | Sequence | Choice | Repeat | Rule

EMPTY: Node = Literal("")
# Matches nothing. The constructors below absorb it, so that a tree has no dead ends.
NEVER: Node = Choice(())


def chars_except(text: str) -> Chars:
    return Chars(inverted(ranges_of(text + "\0")))


def sequence(*items: Node) -> Node:
    kept = []
    for item in items:
        if item is NEVER:
            return NEVER
        if item is not EMPTY:
            kept.append(item)
    return Sequence(tuple(kept)) if len(kept) > 1 else kept[0] if kept else EMPTY


def choice(options: Iterable[Node]) -> Node:
    kept = [option for option in options if option is not NEVER]
    return Choice(tuple(kept)) if len(kept) > 1 else kept[0] if kept else NEVER


def repeat(item: Node, least: int, most: int | None) -> Node:
    least = max(least, 0)
    if most is not None and most < least:
        return NEVER
    if item is NEVER or most == 0:
        return NEVER if least else EMPTY
    return item if least == most == 1 else Repeat(item, least, most)


def optional(item: Node) -> Node:
    return repeat(item, 0, 1)


def rule(name: str, body: Node) -> Node:
    return body if body is NEVER or body is EMPTY or isinstance(body, Rule) else Rule(name, body)


def children(node: Node) -> tuple[Node, ...]:
    if isinstance(node, Sequence):
        return node.items
    if isinstance(node, Choice):
        return node.options
    if isinstance(node, Rule):
        return (node.body,)
    return (node.item,) if isinstance(node, Repeat) else ()

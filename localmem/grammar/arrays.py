"""JSON arrays as trees."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import product
from typing import TYPE_CHECKING

from localmem.grammar.automaton import TooLarge
from localmem.grammar.machine import machine
from localmem.grammar.shapes import Arrays, Numbers, Strings, Term, Word, both, negated
from localmem.grammar.tree import EMPTY, NEVER, Literal, Node, choice, repeat, sequence

if TYPE_CHECKING:
    from localmem.grammar.builder import Builder

COMMA = Literal(", ")
_OPEN, _CLOSE = Literal("["), Literal("]")
_MOST_MOVES = 5_000
_MOST_COUNTS = 4
_MOST_DISTINCT = 8


def array(shape: Arrays, builder: Builder) -> Node:
    unique = shape.unique if shape.most is None or shape.most > 1 else ()
    if unique and not shape.prefix and not shape.contains and (values := _few_values(shape.rest, builder)):
        return sequence(_OPEN, _distinct(shape, values))
    builder.unenforced.update(unique)
    if shape.contains:
        with suppress(TooLarge):
            return sequence(_OPEN, _counted(shape, builder))
        builder.unenforced.update(count.origin for count in shape.contains)
    return sequence(_OPEN, _plain(shape, builder), _CLOSE)


def _plain(shape: Arrays, builder: Builder) -> Node:
    prefix = (shape.prefix or (shape.rest,))[: shape.most]
    left = None if shape.most is None else shape.most - len(prefix)
    node = repeat(
        sequence(COMMA, builder.value(shape.rest)) if left != 0 else NEVER, shape.least - len(prefix), left
    )
    for index in reversed(range(len(prefix))):
        node = sequence(COMMA if index else EMPTY, builder.value(prefix[index]), node)
        node = choice([node, EMPTY if index >= shape.least else NEVER])
    return node


def _counted(shape: Arrays, builder: Builder) -> Node:
    """The state is the index, and how many items so far fall under each `contains`."""
    if len(shape.contains) > _MOST_COUNTS:
        raise TooLarge
    last = max(len(shape.prefix), shape.least, shape.most or 1, *(count.start for count in shape.contains))
    _State = tuple[int, tuple[int, ...]]

    def moves(state: _State) -> Iterable[tuple[Node, _State | None]]:
        index, tallies = state
        if index >= shape.least and all(t >= c.least for t, c in zip(tallies, shape.contains, strict=True)):
            yield _CLOSE, None
        if shape.most is not None and index >= shape.most:
            return
        outcomes: list[list[tuple[Term, int]]] = []
        for tally, count in zip(tallies, shape.contains, strict=True):
            if index < count.start or (count.most is None and tally >= count.least):
                outcomes.append([((), tally)])
            else:
                room = count.most is None or tally < count.most
                outcomes.append(
                    [(negated(count.term, count.origin), tally)] + [(count.term, tally + 1)] * room
                )
        for outcome in product(*outcomes):
            term = shape.item(index)
            for condition, _ in outcome:
                term = both(term, condition)
            after = (min(index + 1, last), tuple(tally for _, tally in outcome))
            yield sequence(COMMA if index else EMPTY, builder.value(term)), after

    return machine("items", (0, (0,) * len(shape.contains)), moves, _MOST_MOVES)


def _few_values(term: Term, builder: Builder) -> list[Node] | None:
    """A node for each value of `term`, when they are a few scalars."""
    singles: dict[object, Word | Numbers | Strings] = {}
    for shape in builder.solver.shapes(term):
        if isinstance(shape, Strings) and shape.only is not None:
            singles |= {("string", text): shape._replace(only=(text,)) for text in shape.only}
        elif isinstance(shape, Word) or (isinstance(shape, Numbers) and shape.low == shape.high):
            singles[shape[0]] = shape
        else:
            return None
    return [builder.union([shape]) for shape in singles.values()] if len(singles) <= _MOST_DISTINCT else None


def _distinct(shape: Arrays, values: list[Node]) -> Node:
    def moves(used: int) -> Iterable[tuple[Node, int | None]]:
        if used.bit_count() >= shape.least and (shape.most is None or used.bit_count() <= shape.most):
            yield _CLOSE, None
        for index, value in enumerate(values):
            if not used >> index & 1:
                yield sequence(COMMA if used else EMPTY, value), used | 1 << index

    return machine("items", 0, moves)

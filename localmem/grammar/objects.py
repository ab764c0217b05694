"""JSON objects as trees: a state machine over which keys have been written."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from localmem.grammar.arrays import COMMA
from localmem.grammar.automaton import TooLarge
from localmem.grammar.errors import SchemaError
from localmem.grammar.machine import machine
from localmem.grammar.shapes import ANY, Given, Objects, Strings, Term, both, negated
from localmem.grammar.tree import EMPTY, NEVER, Literal, Node, choice, sequence

if TYPE_CHECKING:
    from localmem.grammar.builder import Builder

_OPEN, _CLOSE = Literal("{"), Literal("}")
_MOST_WITNESSES = 4
_MOST_JOINT_MOVES = 4_000
_MOST_COUNTED_MOVES = 30_000
# llama.cpp refuses a rule that begins with a rule that begins with a rule, and so on, 256 deep.
_MOST_SKIPS = 100

# The ways to write an entry, each with the bits of `Objects.some` that it satisfies.
_Ways = list[tuple[Node, int]]


class _Progress(NamedTuple):
    position: int  # among the keys that keep their order
    unwritten: int  # a bit for each key that may come anywhere
    entries: int
    unmet: int


def objects(shapes: list[Objects], builder: Builder, most_states: int) -> Node:
    """`most_states` is what each may spend on admitting its keys in any order."""
    if len(shapes) > 1:
        with suppress(TooLarge):
            return _joint([_Layout(shape, builder, most_states) for shape in shapes])
    return choice([_single(shape, builder, most_states // len(shapes)) for shape in shapes])


def _single(shape: Objects, builder: Builder, most_states: int) -> Node:
    if shape.some or shape.counted_by:
        with suppress(TooLarge):
            return _Layout(shape, builder, most_states).tree(_MOST_COUNTED_MOVES)
        builder.unenforced.update(shape.counted_by, (entries.origin for entries in shape.some))
        shape = shape._replace(some=(), least=0, most=None)
    try:
        return _Layout(shape, builder, most_states).tree()
    except TooLarge:
        raise SchemaError(
            f"an object with {len(shape.properties):,} properties is too large. Split it."
        ) from None


def _joint(layouts: list[_Layout]) -> Node:
    """Follows all alternatives in one machine, so that an entry they share is parsed once, not once each."""
    _State = tuple[bool, tuple[tuple[_Layout, _Progress], ...]]

    def moves(state: _State) -> Iterable[tuple[Node, _State | None]]:
        entry_due, alive = state
        if not entry_due:
            yield COMMA, (True, alive)
            yield _CLOSE if any(layout.can_end(progress) for layout, progress in alive) else NEVER, None
            return
        targets = defaultdict[Node, dict[tuple[_Layout, _Progress], None]](dict)
        for layout, progress in alive:
            for entry, after in [*layout.anywhere(progress), *layout.in_order(progress, len(layout.ordered))]:
                targets[entry][layout, after] = None
        for entry, reached in targets.items():
            yield entry, (False, tuple(reached))

    start = (True, tuple((layout, layout.start) for layout in layouts))
    empty = any(layout.can_end(layout.start) for layout in layouts)
    return sequence(
        _OPEN, choice([machine("entries", start, moves, _MOST_JOINT_MOVES), _CLOSE if empty else NEVER])
    )


class _Layout:
    """Declared keys come once each, in order or, when they are few, in any order. Others come anywhere."""

    def __init__(self, shape: Objects, builder: Builder, most_states: int) -> None:
        if len(shape.some) > _MOST_WITNESSES:
            raise TooLarge
        self._shape, self._builder = shape, builder
        names = {**shape.declared, **shape.required, **shape.properties}
        ways = {name: self._named(name) for name in names}
        once = [name for name in names if name in shape.required or (name in shape.declared and ways[name])]
        self._free = self._unnamed()
        self._free += [
            way
            for name in names
            if name not in shape.required and name not in shape.declared
            for way in ways[name]
        ]
        unordered = set(_unordered(once, shape, most_states))
        self._floating = [ways[name] for name in once if name in unordered]
        self._must_write = sum(
            1 << i for i, name in enumerate(n for n in once if n in unordered) if name in shape.required
        )
        self.ordered = [(ways[name], name in shape.required) for name in once if name not in unordered]
        self._last_required = max((i for i, (_, required) in enumerate(self.ordered) if required), default=-1)
        self._least = shape.least if shape.least > len(shape.required) else 0
        self._most = (
            None if shape.most is not None and shape.most >= len(once) and not self._free else shape.most
        )
        self.start = _Progress(0, (1 << len(self._floating)) - 1, 0, (1 << len(shape.some)) - 1)
        for entries in shape.each + shape.some:
            builder.unenforced.update(
                k
                for keys in builder.solver.shapes(entries.keys)
                if isinstance(keys, Strings)
                for k in keys.loose
            )
        # No grammar can tell that two free keys differ, and json.loads keeps only the last of equal keys.
        if self._free and self._least > len(shape.required) + 1:
            builder.unenforced.update(k for k in shape.counted_by if k.keyword != "maxProperties")
        for bit, entries in enumerate(shape.some):
            if entries.values and any(met >> bit & 1 for _, met in self._free):
                builder.unenforced.add(entries.origin)

    def _named(self, name: str) -> _Ways:
        solver = self._builder.solver
        bits = [bit for bit, entries in enumerate(self._shape.some) if solver.has_key(entries.keys, name)]
        return self._ways(name, solver.value(self._shape, name), bits)

    def _unnamed(self) -> _Ways:
        shape, solver = self._shape, self._builder.solver
        try:
            groups = [(keys, value, list[int]()) for keys, value in solver.other_keys(shape)]
        except TooLarge:
            self._builder.unenforced.update(entries.origin for entries in shape.each)
            groups = [
                ((Given([Strings(excluded=frozenset({**shape.properties, **shape.required}))]),), ANY, [])
            ]
        for bit, entries in enumerate(shape.some):
            inside = [(both(keys, entries.keys), value, [*bits, bit]) for keys, value, bits in groups]
            outside = negated(entries.keys, entries.origin)
            groups = inside + [(both(keys, outside), value, bits) for keys, value, bits in groups]
        return [way for group in groups for way in self._ways(*group)]

    def _ways(self, key: str | Term, value: Term, bits: list[int]) -> _Ways:
        cases = [(value, 0)]
        for bit in bits:
            _, values, origin = self._shape.some[bit]
            meeting = [(both(term, values), met | 1 << bit) for term, met in cases]
            cases = meeting + [(both(term, negated(values, origin)), met) for term, met in cases]
        ways = [(self._builder.entry(key, term), met) for term, met in cases]
        return [way for way in ways if way[0] is not NEVER]

    def can_end(self, at: _Progress) -> bool:
        written = at.position > self._last_required and not at.unwritten & self._must_write
        return written and at.entries >= self._least and not at.unmet

    def anywhere(self, at: _Progress) -> Iterator[tuple[Node, _Progress]]:
        for bit, ways in enumerate(self._floating):
            if at.unwritten >> bit & 1:
                yield from self._write(ways, at, at.position, at.unwritten ^ 1 << bit)
        yield from self._write(self._free, at, at.position, at.unwritten)

    def in_order(self, at: _Progress, end: int) -> Iterator[tuple[Node, _Progress]]:
        for position in range(at.position, min(end, len(self.ordered))):
            ways, required = self.ordered[position]
            yield from self._write(ways, at, position + 1, at.unwritten)
            if required:
                return

    def _write(
        self, ways: _Ways, at: _Progress, position: int, unwritten: int
    ) -> list[tuple[Node, _Progress]]:
        if self._most is not None and at.entries >= self._most:
            return []
        entries = min(at.entries + 1, self._least) if self._most is None else at.entries + 1
        return [(node, _Progress(position, unwritten, entries, at.unmet & ~met)) for node, met in ways]

    def tree(self, *most_moves: int) -> Node:
        stride = 1 + len(self.ordered) // _MOST_SKIPS

        def moves(state: tuple[str, _Progress]) -> Iterable[tuple[Node, tuple[str, _Progress] | None]]:
            stage, at = state
            if stage == "written":
                yield COMMA, (due, at)
                yield _CLOSE if self.can_end(at) else NEVER, None
            elif stage == "any entry":
                yield from [(node, ("written", after)) for node, after in self.anywhere(at)]
                if at.position < len(self.ordered):
                    yield EMPTY, ("ordered entry", at)
            else:
                # Sharing the choice of later keys keeps the grammar linear in the number of optional ones.
                end = (at.position // stride + 1) * stride
                yield from [(node, ("written", after)) for node, after in self.in_order(at, end)]
                if end < len(self.ordered) and not any(
                    required for _, required in self.ordered[at.position : end]
                ):
                    yield EMPTY, (stage, _Progress(end, *at[1:]))

        due = "any entry" if self._floating or self._free else "ordered entry"
        entries = machine("entries", (due, self.start), moves, *most_moves)
        return sequence(_OPEN, choice([entries, _CLOSE if self.can_end(self.start) else NEVER]))


def _unordered(names: list[str], shape: Objects, most_states: int) -> list[str]:
    """The keys that may come anywhere: each doubles the states."""
    required = [name for name in names if name in shape.required]
    undeclared = [name for name in names if name not in shape.declared]
    # Models often write the required keys first, so that order is worth more states.
    for chosen, budget in ((names, most_states), (required, 4 * most_states), (undeclared, 4 * most_states)):
        if chosen and 2 ** len(chosen) * (len(names) - len(chosen) + 1) <= budget:
            return chosen
    return []

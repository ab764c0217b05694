"""Works out the shapes of terms: intersection, difference and emptiness, within a budget."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from localmem.grammar.automaton import TooLarge
from localmem.grammar.document import Subschema
from localmem.grammar.errors import SchemaError, Unenforced, pointer_to
from localmem.grammar.operations import conditions, meet
from localmem.grammar.shapes import (
    ANY,
    EVERYTHING,
    NOTHING,
    Arrays,
    Atom,
    Entries,
    Given,
    Not,
    Objects,
    Shape,
    Strings,
    Term,
    both,
    negated,
)

_MOST_ALTERNATIVES = 128
_FEW = 16
_MOST_WORK = 600_000
_MOST_NESTED = 64
# How many levels down a contradiction is looked for. A deeper one costs a larger grammar, not a wrong one.
_MOST_PROBED = 6


class _Cycle(SchemaError):
    """An error, unless it was met while probing for emptiness: recursion through a value is legal."""


class Solver:
    def __init__(self, read: Callable[[Subschema, Solver], list[Shape]]) -> None:
        self._read = read
        self._shapes: dict[Term, list[Shape]] = {ANY: EVERYTHING}
        self._empty: dict[Term, bool] = {ANY: False, NOTHING: True}
        self._reading: set[Subschema] = set()
        self._probing = 0
        self._work = 0

    def shapes(self, term: Term) -> list[Shape]:
        if term not in self._shapes:
            self._shapes[term] = self._expand(term)
        return self._shapes[term]

    def peek(self, term: Term) -> list[Shape]:
        """The shapes of a value inside the schema being read, or every shape if that would go in a circle."""
        self.is_empty(term)
        return self._shapes.get(term, EVERYTHING)

    def _expand(self, term: Term) -> list[Shape]:
        if len(term) == 1 and isinstance(term[0], Given):
            return term[0].shapes
        if len(term) == 1 and isinstance(term[0], Subschema):
            return self._read_once(term[0])
        if any(isinstance(atom, Not) and set(atom.term) <= set(term) for atom in term):
            return []
        shapes = EVERYTHING
        for atom in sorted(term, key=lambda atom: isinstance(atom, Not)):
            try:
                if isinstance(atom, Not):
                    shapes = self.subtract(shapes, self.shapes(atom.term), atom.origin)
                else:
                    shapes = self.intersect(shapes, self.shapes((atom,)))
            except TooLarge:
                shapes = loosened(shapes, _origins(atom))
        return shapes

    def _read_once(self, subschema: Subschema) -> list[Shape]:
        if subschema in self._reading:
            raise _Cycle(
                "it refers to itself with no object or array in between.", pointer_to(subschema.path)
            )
        if len(self._reading) >= _MOST_NESTED:
            raise _Cycle(
                f"its references and combinations nest over {_MOST_NESTED} deep.", pointer_to(subschema.path)
            )
        self._reading.add(subschema)
        try:
            return self._read(subschema, self)
        finally:
            self._reading.remove(subschema)

    def intersect(self, firsts: list[Shape], seconds: list[Shape]) -> list[Shape]:
        if firsts is EVERYTHING or seconds is EVERYTHING:
            return seconds if firsts is EVERYTHING else firsts
        result: list[Shape] = []
        # One shape against a few is the usual case: it is not probed, and goes on when the budget is spent.
        multiplies = min(len(firsts), len(seconds)) > 1 or len(firsts) + len(seconds) > _FEW
        for first in firsts:
            for second in seconds:
                shape = self._common(first, second) if multiplies else meet(first, second)
                if shape is not None:
                    result.append(shape)
            if len(result) > _MOST_ALTERNATIVES + len(firsts) + len(seconds):
                raise TooLarge
        return result

    def subtract(self, shapes: list[Shape], unwanted: list[Shape], origin: Unenforced) -> list[Shape]:
        """The pieces of one shape do not overlap, so a text is never parsed twice."""
        most = _MOST_ALTERNATIVES + len(shapes) + len(unwanted)
        for other in unwanted:
            shapes = [piece for shape in shapes for piece in self._pieces(shape, other, origin)]
            if len(shapes) > most:
                raise TooLarge
        return shapes

    def _pieces(self, shape: Shape, other: Shape, origin: Unenforced) -> Iterator[Shape]:
        if self._common(shape, other) is None:
            yield shape
            return
        for met, broken in conditions(other, origin):
            piece = self._common(shape, broken)
            if piece is not None:
                yield piece
                rest = meet(shape, met)
                if rest is None:
                    return
                shape = rest
        # `other` is wider than its schema, so some of what it covers may not be unwanted after all.
        if other.loose:
            yield from loosened([shape], other.loose)

    def _common(self, first: Shape, second: Shape) -> Shape | None:
        if type(first) is not type(second):
            return None
        self._work += 4 + _size(first) + _size(second)
        if self._work > _MOST_WORK:
            raise TooLarge
        shape = meet(first, second)
        return None if shape is None or self.is_impossible(shape) else shape

    def is_empty(self, term: Term) -> bool:
        """True only when certain."""
        if term not in self._empty and self._probing < _MOST_PROBED:
            self._probing += 1
            try:
                with suppress(_Cycle):
                    self._empty[term] = all(map(self.is_impossible, self.shapes(term)))
            finally:
                self._probing -= 1
            return self._empty.setdefault(term, False)
        return self._empty.get(term, False)

    def is_impossible(self, shape: Shape) -> bool:
        """True only when certain."""
        if isinstance(shape, Arrays):
            places = range(len(shape.prefix) + 1)
            return any(self.is_empty(shape.item(index)) for index in places[: shape.least]) or any(
                count.least and all(self.is_empty(both(shape.item(index), count.term)) for index in places)
                for count in shape.contains
            )
        if not isinstance(shape, Objects):
            return False
        with suppress(TooLarge, _Cycle):
            if any(self.is_empty(self.value(shape, name)) for name in shape.required):
                return True
            if shape.least > len({**shape.properties, **shape.required}) and not self.other_keys(shape):
                return True
            return not all(self._can_have(shape, entries) for entries in shape.some)
        return False

    def _can_have(self, shape: Objects, entries: Entries) -> bool:
        names = {**shape.properties, **shape.required}
        values = [self.value(shape, name) for name in names if self.has_key(entries.keys, name)]
        values += [
            value for keys, value in self.other_keys(shape) if not self.is_empty(both(keys, entries.keys))
        ]
        return not all(self.is_empty(both(value, entries.values)) for value in values)

    def has_key(self, keys: Term, name: str, *, surely: bool = False) -> bool:
        strings = (shape for shape in self.shapes(keys) if isinstance(shape, Strings))
        return any(shape.holds(name) and not (surely and shape.loose) for shape in strings)

    def value(self, shape: Objects, name: str) -> Term:
        term = shape.properties.get(name, ANY)
        for entries in shape.each:
            if self.has_key(entries.keys, name, surely=True):
                term = both(term, entries.values)
        return term

    def other_keys(self, shape: Objects) -> list[tuple[Term, Term]]:
        """The keys that `shape` does not name, in groups that share a term for their values."""
        unnamed = Strings(excluded=frozenset(shape.properties).union(shape.required))
        groups: list[tuple[Term, Term]] = [((Given([unnamed]),), ANY)]
        for entries in shape.each:
            inside = [(both(keys, entries.keys), both(value, entries.values)) for keys, value in groups]
            outside = [(both(keys, negated(entries.keys, entries.origin)), value) for keys, value in groups]
            groups = [(k, v) for k, v in inside + outside if v is not NOTHING and self.shapes(k)]
            if len(groups) > _MOST_ALTERNATIVES:
                raise TooLarge
        return groups


def loosened(shapes: list[Shape], keywords: tuple[Unenforced, ...]) -> list[Shape]:
    return [shape._replace(loose=tuple(dict.fromkeys(shape.loose + keywords))) for shape in shapes]


def _size(shape: Shape) -> int:
    if isinstance(shape, Objects):
        return len(shape.properties)
    if isinstance(shape, Strings):
        return (len(shape.only or ()) + len(shape.excluded)) // 16
    return len(shape.prefix) if isinstance(shape, Arrays) else 0


def _origins(atom: Atom) -> tuple[Unenforced, ...]:
    if isinstance(atom, Subschema):
        return tuple(map(atom.origin, atom.keywords))
    return (atom.origin,) if isinstance(atom, Not) else (Unenforced("const", ""),)

"""Sets of JSON values. A shape holds values of one type; a schema means a union of shapes."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

from localmem.grammar.errors import Unenforced
from localmem.grammar.patterns import Pattern


class Atom:
    """A set of values whose shapes are worked out on demand, which lets schemas be recursive."""

    __slots__ = ()


# The values that are in every one of the atoms.
Term = tuple[Atom, ...]
# Keywords, kept so that they can be named if the grammar has to leave them to validation.
Keywords = tuple[Unenforced, ...]


@dataclass(eq=False, slots=True)
class Given(Atom):
    shapes: list[Shape]


@dataclass(frozen=True, slots=True)
class Not(Atom):
    term: Term
    origin: Unenforced = field(compare=False)


ANY: Term = ()
NOTHING: Term = (Given([]),)


def both(first: Term, second: Term) -> Term:
    if not first or not second:
        return first or second
    if first is NOTHING or second is NOTHING:
        return NOTHING
    return first + tuple([atom for atom in second if atom not in first])


def negated(term: Term, origin: Unenforced) -> Term:
    if not term or term is NOTHING:
        return ANY if term else NOTHING
    return term[0].term if len(term) == 1 and isinstance(term[0], Not) else (Not(term, origin),)


# Each shape's `loose` names the keywords that it is wider than.


class Word(NamedTuple):
    """null, true or false."""

    text: str
    loose: Keywords = ()


class Multiple(NamedTuple):
    of: Fraction
    wanted: bool
    origin: Unenforced


class Numbers(NamedTuple):
    # An exclusive bound has 1 (low) or -1 (high) beside its value, so that bounds compare as tuples.
    low: tuple[float, int] = (-math.inf, 0)
    high: tuple[float, int] = (math.inf, 0)
    integer: bool = False
    multiples: tuple[Multiple, ...] = ()
    loose: Keywords = ()


class Match(NamedTuple):
    pattern: Pattern
    wanted: bool
    origin: Unenforced


class Strings(NamedTuple):
    least: int = 0
    most: int | None = None
    only: tuple[str, ...] | None = None
    excluded: frozenset[str] = frozenset()
    matches: tuple[Match, ...] = ()
    counted_by: Keywords = ()
    loose: Keywords = ()

    def holds(self, text: str) -> bool:
        if self.only is not None:
            return text in self.only
        if (
            text in self.excluded
            or len(text) < self.least
            or (self.most is not None and len(text) > self.most)
        ):
            return False
        return all(match.pattern.search(text) == match.wanted for match in self.matches)


class Contains(NamedTuple):
    """Of the items from index `start` on, `least` to `most` are in `term`."""

    start: int
    term: Term
    least: int
    most: int | None
    origin: Unenforced


class Arrays(NamedTuple):
    prefix: tuple[Term, ...] = ()
    rest: Term = ANY
    least: int = 0
    most: int | None = None
    contains: tuple[Contains, ...] = ()
    unique: Keywords = ()
    # What unevaluatedItems passes over: this many leading items, and the items in these terms.
    evaluated: float = 0
    evaluated_terms: tuple[Term, ...] = ()
    loose: Keywords = ()

    def item(self, index: int) -> Term:
        return self.prefix[index] if index < len(self.prefix) else self.rest


class Entries(NamedTuple):
    keys: Term
    values: Term
    origin: Unenforced


class Objects(NamedTuple):
    properties: Mapping[str, Term] = {}
    required: Mapping[str, None] = {}
    each: tuple[Entries, ...] = ()  # every entry with one of these keys has one of these values
    some: tuple[Entries, ...] = ()  # there is an entry with one of these keys and one of these values
    least: int = 0
    most: int | None = None
    counted_by: Keywords = ()
    # What the schema itself offers, as opposed to what a negation happens to mention.
    declared: Mapping[str, None] = {}
    demanded: frozenset[str] = frozenset()
    declared_patterns: tuple[Match, ...] = ()
    opened: bool = False
    loose: Keywords = ()

    def with_other_keys(
        self, values: Term, origin: Unenforced, also: frozenset[str] = frozenset()
    ) -> Objects:
        """Holds the keys that nothing has declared, apart from `also`, to `values`."""
        if self.opened or not values:
            return self._replace(opened=True)
        unmatched = tuple([match._replace(wanted=False) for match in self.declared_patterns])
        keys = Given([Strings(excluded=also.union(self.declared), matches=unmatched)])
        return self._replace(each=(*self.each, Entries((keys,), values, origin)), opened=True)

    def closed(self, root: bool) -> Objects:
        """As a function's parameters mean it: no keys but those offered, unless it is free-form."""
        if not root and not self.declared:
            return self
        return self.with_other_keys(NOTHING, Unenforced("properties", ""), self.demanded)


Shape = Word | Numbers | Strings | Arrays | Objects

EVERYTHING: list[Shape] = [
    Objects(),
    Arrays(),
    Strings(),
    Numbers(),
    Word("true"),
    Word("false"),
    Word("null"),
]


def constant(value: Any) -> Shape:
    if value is None or isinstance(value, bool):
        return Word(json.dumps(value))
    if isinstance(value, str):
        return Strings(only=(value,))
    if isinstance(value, list):
        items = tuple([(Given([constant(item)]),) for item in value])
        return Arrays(items, NOTHING, len(value), len(value))
    if isinstance(value, dict):
        properties = {key: (Given([constant(item)]),) for key, item in value.items()}
        return Objects(properties, dict.fromkeys(value), most=len(value), demanded=frozenset(value))
    return Numbers((value, 0), (value, 0))


def decimal_value(number: float) -> Fraction:
    """A number as it is written, so that 19.99 is a multiple of 0.01."""
    return Fraction(number if isinstance(number, int) else repr(number))

"""Intersection of two shapes, and the conditions that a shape can be broken into."""

import math
from collections.abc import Iterator
from fractions import Fraction

from localmem.grammar.errors import Unenforced
from localmem.grammar.shapes import (
    ANY,
    NOTHING,
    Arrays,
    Contains,
    Entries,
    Multiple,
    Numbers,
    Objects,
    Shape,
    Strings,
    Word,
    both,
    decimal_value,
    negated,
)


def meet(a: Shape, b: Shape) -> Shape | None:
    """The values in both, or None where it is plain that there are none."""
    if type(a) is not type(b):
        return None
    if isinstance(a, Objects) and isinstance(b, Objects):
        return _meet_objects(a, b)
    if isinstance(a, Strings) and isinstance(b, Strings):
        return _meet_strings(a, b)
    if isinstance(a, Numbers) and isinstance(b, Numbers):
        return _meet_numbers(a, b)
    if isinstance(a, Arrays) and isinstance(b, Arrays):
        return _meet_arrays(a, b)
    return Word(a.text, _joined(a.loose, b.loose)) if isinstance(a, Word) and a.text == b[0] else None


def _joined[T](first: tuple[T, ...], second: tuple[T, ...]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(first + second)) if first and second else first or second


def _lower(first: int | None, second: int | None) -> int | None:
    return second if first is None else first if second is None else min(first, second)


def _meet_numbers(a: Numbers, b: Numbers) -> Numbers | None:
    low, high = max(a.low, b.low), min(a.high, b.high)
    integer, multiples = a.integer or b.integer, _joined(a.multiples, b.multiples)
    if low > high or (integer and any(not m.wanted and (1 / m.of).denominator == 1 for m in multiples)):
        return None
    if low == high:
        if integer and low[0] != int(low[0]):
            return None
        if any((decimal_value(low[0]) % m.of == 0) != m.wanted for m in multiples):
            return None
        multiples = ()
    return Numbers(low, high, integer, multiples, _joined(a.loose, b.loose))


def _meet_strings(a: Strings, b: Strings) -> Strings | None:
    loose = _joined(a.loose, b.loose)
    if a.only is None and b.only is not None:
        a, b = b, a
    if a.only is not None:
        only = tuple(filter(b.holds if b.only is None else frozenset(b.only).__contains__, a.only))
        return Strings(only=only, loose=loose) if only else None
    least, most = max(a.least, b.least), _lower(a.most, b.most)
    matches = {match[:2]: match for match in b.matches + a.matches}
    if (most is not None and least > most) or any((p, not wanted) in matches for p, wanted in matches):
        return None
    counted_by = _joined(a.counted_by, b.counted_by)
    return Strings(least, most, None, a.excluded | b.excluded, tuple(matches.values()), counted_by, loose)


def _meet_arrays(a: Arrays, b: Arrays) -> Arrays | None:
    least, most = max(a.least, b.least), _lower(a.most, b.most)
    if most is not None and least > most:
        return None
    return Arrays(
        tuple([both(a.item(i), b.item(i)) for i in range(max(len(a.prefix), len(b.prefix)))]),
        both(a.rest, b.rest),
        least,
        most,
        _joined(a.contains, b.contains),
        _joined(a.unique, b.unique),
        max(a.evaluated, b.evaluated),
        _joined(a.evaluated_terms, b.evaluated_terms),
        _joined(a.loose, b.loose),
    )


def _meet_objects(a: Objects, b: Objects) -> Objects | None:
    required = {**a.required, **b.required}
    least, most = max(a.least, b.least), _lower(a.most, b.most)
    if most is not None and max(least, len(required)) > most:
        return None
    properties = dict(a.properties)
    for name, term in b.properties.items():
        properties[name] = both(properties.get(name, ANY), term)
    return Objects(
        properties,
        required,
        _joined(a.each, b.each),
        _joined(a.some, b.some),
        least,
        most,
        _joined(a.counted_by, b.counted_by),
        {**a.declared, **b.declared} if b.declared else a.declared,
        a.demanded | b.demanded,
        _joined(a.declared_patterns, b.declared_patterns),
        a.opened or b.opened,
        _joined(a.loose, b.loose),
    )


def conditions(shape: Shape, origin: Unenforced) -> Iterator[tuple[Shape, Shape]]:
    """Each thing that `shape` asks of a value of its type: the values that meet it, and those that do not."""
    if isinstance(shape, Numbers):
        yield from _number_conditions(shape, origin)
    elif isinstance(shape, Strings):
        if shape.only is not None:
            yield Strings(only=shape.only), Strings(excluded=frozenset(shape.only))
        if shape.excluded:
            yield Strings(excluded=shape.excluded), Strings(only=tuple(sorted(shape.excluded)))
        yield from _size_conditions(shape, Strings(counted_by=(origin,)))
        for match in shape.matches:
            yield Strings(matches=(match,)), Strings(matches=(match._replace(wanted=not match.wanted),))
    elif isinstance(shape, Arrays):
        yield from _size_conditions(shape, Arrays())
        yield from _array_conditions(shape, origin)
    elif isinstance(shape, Objects):
        yield from _object_conditions(shape, origin)
        yield from _size_conditions(shape, Objects(counted_by=(origin,)))


def _size_conditions(
    shape: Strings | Arrays | Objects, blank: Strings | Arrays | Objects
) -> Iterator[tuple[Shape, Shape]]:
    if shape.least:
        yield blank._replace(least=shape.least), blank._replace(most=shape.least - 1)
    if shape.most is not None:
        yield blank._replace(most=shape.most), blank._replace(least=shape.most + 1)


def _number_conditions(shape: Numbers, origin: Unenforced) -> Iterator[tuple[Shape, Shape]]:
    (low, above), (high, below) = shape.low, shape.high
    if low != -math.inf:
        yield Numbers(low=shape.low), Numbers(high=(low, above - 1))
    if high != math.inf:
        yield Numbers(high=shape.high), Numbers(low=(high, below + 1))
    if shape.integer:
        yield Numbers(integer=True), Numbers(multiples=(Multiple(Fraction(1), False, origin),))
    for multiple in shape.multiples:
        yield (
            Numbers(multiples=(multiple,)),
            Numbers(multiples=(multiple._replace(wanted=not multiple.wanted),)),
        )


def _array_conditions(shape: Arrays, origin: Unenforced) -> Iterator[tuple[Shape, Shape]]:
    for index, term in enumerate(shape.prefix):
        before = (ANY,) * index
        yield Arrays((*before, term)), Arrays((*before, negated(term, origin)), least=index + 1)
    start = len(shape.prefix)
    if shape.rest is NOTHING:
        yield Arrays(most=start), Arrays(least=start + 1)
    elif shape.rest:
        stray = Contains(start, negated(shape.rest, origin), 1, None, origin)
        yield Arrays((ANY,) * start, shape.rest), Arrays(contains=(stray,))
    for count in shape.contains:
        if count.least:
            enough, too_few = count._replace(most=None), count._replace(least=0, most=count.least - 1)
            yield Arrays(contains=(enough,)), Arrays(contains=(too_few,))
        if count.most is not None:
            within, too_many = count._replace(least=0), count._replace(least=count.most + 1, most=None)
            yield Arrays(contains=(within,)), Arrays(contains=(too_many,))
    if shape.unique:
        yield Arrays(unique=shape.unique), Arrays(least=2, loose=shape.unique)


def _object_conditions(shape: Objects, origin: Unenforced) -> Iterator[tuple[Shape, Shape]]:
    for name in shape.required:
        yield Objects(required={name: None}), Objects({name: NOTHING})
    for name, term in shape.properties.items():
        if term:
            yield Objects({name: term}), Objects({name: negated(term, origin)}, {name: None})
    for entries in shape.each:
        stray = Entries(entries.keys, negated(entries.values, origin), origin)
        yield Objects(each=(entries,)), Objects(some=(stray,))
    for entries in shape.some:
        none = Entries(entries.keys, negated(entries.values, origin), origin)
        yield Objects(some=(entries,)), Objects(each=(none,))

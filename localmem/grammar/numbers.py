"""JSON numbers as trees. Whatever they yield is still within its bounds after json.loads has rounded it."""

import math
import sys
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache, partial

from localmem.grammar.automaton import Automaton, TooLarge, crawl, intersection
from localmem.grammar.digits import (
    DIGIT,
    EXPONENT,
    FRACTION_DIGITS,
    MINUS,
    POINT,
    decimals,
    scientific,
    signed,
    whole,
)
from localmem.grammar.machine import machine
from localmem.grammar.matcher import END, Matcher
from localmem.grammar.ranges import ranges_of
from localmem.grammar.shapes import Numbers
from localmem.grammar.strings import literals
from localmem.grammar.tree import (
    EMPTY,
    NEVER,
    Chars,
    Literal,
    Node,
    Rule,
    choice,
    optional,
    repeat,
    rule,
    sequence,
)

# Where no bound asks for more. It stops a model that loops, far short of Python's limit of 4,300.
_INTEGER_DIGITS = 40
_MULTIPLE_DIGITS = 19
# A decimal of this many digits is read back from its float unchanged.
_EXACT_DIGITS = 15
_MOST_LISTED = 400

_Bound = tuple[float, int]
_Multiples = tuple[tuple[Fraction, bool], ...]

_FRACTION = optional(sequence(POINT, repeat(DIGIT, 1, FRACTION_DIGITS)))
_SMALL_POWER = choice(
    [sequence(MINUS, repeat(DIGIT, 1, 3)), sequence(optional(Literal("+")), repeat(DIGIT, 1, 2))]
)
_ORDINARY = sequence(whole(0, 10**_INTEGER_DIGITS - 1), _FRACTION, optional(sequence(EXPONENT, _SMALL_POWER)))
_HUGE = scientific(Decimal("1e100"), Decimal(repr(sys.float_info.max)))
NUMBER = Rule("number", sequence(optional(MINUS), choice([_ORDINARY, Rule("huge", _HUGE)])))


def spellings(value: float, integer: bool, *, point_zero: bool) -> list[str]:
    """How one number may be written. With `point_zero`, a whole number may be written either way."""
    if value != int(value):
        return [repr(value)]
    if point_zero:
        exact = abs(value) <= sys.float_info.max and float(value) == value
        return [str(int(value)), *([repr(float(value))] if exact else [])]
    return [str(int(value)) if integer else repr(value)]


def number(shape: Numbers, *, point_zero: bool) -> Node | None:
    """None when the multiples are past the budget. `point_zero` lets an integer be written 1.0."""
    multiples = tuple([(multiple.of, multiple.wanted) for multiple in shape.multiples])
    return _number(shape.low, shape.high, shape.integer, multiples, point_zero)


@lru_cache(maxsize=256)
def _number(low: _Bound, high: _Bound, integer: bool, multiples: _Multiples, point_zero: bool) -> Node | None:
    if multiples:
        try:
            return rule("multiple", _multiples(low, high, integer, multiples))
        except TooLarge:
            return None
    least, most = _integer_bounds(low, high, _INTEGER_DIGITS)
    integers = signed(least, most, whole)
    if integer:
        exact = signed(*_clipped(least, most, _EXACT_DIGITS), whole) if point_zero else NEVER
        return rule("integer", choice([integers, sequence(exact, Literal(".0"))]))
    if (low[0], high[0]) == (-math.inf, math.inf):
        return NUMBER
    least, most = _float_bounds(low, high)
    # Python writes an exponent only outside 1e-4 to 1e16; within, one would only let a model stray.
    ordinary = max(least, -most) >= Decimal("1e-4") and max(-least, most) < 10**16
    with_point = signed(*_clipped(least, most, 16), decimals)
    return rule(
        "number", choice([integers, with_point, NEVER if ordinary else signed(least, most, scientific)])
    )


def _integer_bounds(low: _Bound, high: _Bound, digits: int) -> tuple[Decimal, Decimal]:
    least = None if low[0] == -math.inf else math.floor(low[0]) + 1 if low[1] else math.ceil(low[0])
    most = None if high[0] == math.inf else math.ceil(high[0]) - 1 if high[1] else math.floor(high[0])
    far = 10 ** max(digits, len(str(least)) + 1, len(str(most)) + 1) - 1
    return Decimal(-far if least is None else least), Decimal(far if most is None else most)


def _float_bounds(low: _Bound, high: _Bound) -> tuple[Decimal, Decimal]:
    """The outermost floats within the bounds. Rounding is monotonic: it carries no numeral past them."""
    least, most = (
        float(min(max(bound[0], -sys.float_info.max), sys.float_info.max)) for bound in (low, high)
    )
    if (least, 0) < low:
        least = math.nextafter(least, math.inf)
    if (most, 0) > high:
        most = math.nextafter(most, -math.inf)
    return Decimal(repr(least)), Decimal(repr(most))


def _clipped(least: Decimal, most: Decimal, digits: int) -> tuple[Decimal, Decimal]:
    return max(least, Decimal(-(10**digits))), min(most, Decimal(10**digits))


def _multiples(low: _Bound, high: _Bound, integer: bool, multiples: _Multiples) -> Node:
    places = max(_places(size) for size, _ in multiples)
    least, most = _integer_bounds(low, high, _MULTIPLE_DIGITS)
    step = max((size.numerator for size, wanted in multiples if wanted), default=0)
    if integer and step and (most - least) / step < _MOST_LISTED:
        values = range(-(-int(least) // step) * step, int(most) + 1, step)
        return literals(
            str(v) for v in values if all((v % size == 0) == wanted for size, wanted in multiples)
        )
    if max(-least, most) > 10**_INTEGER_DIGITS or places > FRACTION_DIGITS:
        raise TooLarge
    numerals = signed(least, most, whole)
    if not integer:
        with_point = partial(decimals, places=places + 2 if step else FRACTION_DIGITS)
        numerals = choice([numerals, signed(*_clipped(*_float_bounds(low, high), _EXACT_DIGITS), with_point)])
    parts = [Matcher(sequence(numerals, END)).automaton(), *(_divisible(*multiple) for multiple in multiples)]
    automaton = intersection([(part, True) for part in [*parts, *([] if integer else [_exact()])]])

    def moves(state: int) -> Iterable[tuple[Node, int | None]]:
        yield from ((Chars(ranges), target) for ranges, target in automaton.edges[state])
        yield EMPTY if state in automaton.accepting else NEVER, None

    return machine("digits", 0, moves)


def _places(size: Fraction) -> int:
    return next(places for places in range(400) if 10**places % size.denominator == 0)


_SYMBOLS = [ranges_of(symbol) for symbol in "-.0123456789"]


def _divisible(size: Fraction, wanted: bool) -> Automaton:
    """Long division, one digit at a time."""
    places = _places(size)
    modulus = int(size * 10**places)

    # Whether the remainder is 0; what it carries to the next digit; the places read, None before the point.
    def follow(state: tuple[bool, int, int | None], point: int) -> tuple[bool, int, int | None]:
        divides, carry, read = state
        if chr(point) in "-.":
            return divides, carry, 0 if chr(point) == "." else None
        if read == places:
            return divides and chr(point) == "0", 0, read
        remainder = (carry + int(chr(point))) % modulus
        return remainder == 0, remainder * 10 % modulus, None if read is None else read + 1

    def accepts(state: tuple[bool, int, int | None]) -> bool:
        divides, carry, read = state
        unread = places - (read or 0)
        return bool(carry * 10 ** (unread - 1) % modulus == 0 if unread else divides) == wanted

    start: tuple[bool, int, int | None] = (True, 0, None)
    return crawl(_SYMBOLS, start, follow, accepts)


def _exact() -> Automaton:
    """The numerals that json.loads does not round: integers, and decimals with few significant digits."""

    def follow(state: tuple[int, bool], point: int) -> tuple[int, bool] | None:
        count, decimal = state
        count += chr(point).isdigit() and (count > 0 or chr(point) != "0")
        decimal |= chr(point) == "."
        return None if decimal and count > _EXACT_DIGITS else (min(count, _EXACT_DIGITS + 1), decimal)

    return crawl(_SYMBOLS, (0, False), follow, lambda _: True)

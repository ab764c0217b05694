"""Numerals whose value lies between two bounds."""

from collections.abc import Callable
from decimal import Decimal

from localmem.grammar.tree import EMPTY, NEVER, Chars, Literal, Node, choice, optional, repeat, sequence

DIGIT = Chars(((0x30, 0x39),))
MINUS, POINT, ZERO = Literal("-"), Literal("."), Literal("0")
EXPONENT = Chars(((0x45, 0x45), (0x65, 0x65)))
# Enough for any float that Python writes without an exponent.
FRACTION_DIGITS = 22

_SMALLEST = Decimal("5e-324")
_BELOW_TEN = Decimal("9." + "9" * FRACTION_DIGITS)


def signed(low: Decimal, high: Decimal, magnitudes: Callable[[Decimal, Decimal], Node]) -> Node:
    if low > high:
        return NEVER
    zero = Decimal(0)
    positive = magnitudes(max(zero, low), high.copy_abs()) if high >= 0 else NEVER
    negative = magnitudes(max(zero, high.copy_negate()), low.copy_abs()) if low < 0 else NEVER
    return choice([positive, sequence(MINUS, negative)])


def whole(low: Decimal | int, high: Decimal | int) -> Node:
    """The integers from `low` to `high`, neither of them negative."""
    if low > high:
        return NEVER
    if low == 0:
        return choice([ZERO, whole(1, high)])
    first, last = str(int(low)), str(int(high))
    if len(first) == len(last):
        return _digits(first, last, len(first), len(first))
    shortest = len(first) + (first.rstrip("0") != "1")
    longest = len(last) - (last.strip("9") != "")
    return choice(
        [
            whole(low, 10 ** len(first) - 1) if shortest > len(first) else NEVER,
            sequence(_digit(1, 9), repeat(DIGIT, shortest - 1, longest - 1)),
            whole(10**longest, high) if longest < len(last) else NEVER,
        ]
    )


def decimals(low: Decimal, high: Decimal, places: int = FRACTION_DIGITS, *, bare: bool = False) -> Node:
    """The numerals with a point from `low` to `high`, neither of them negative; with `bare`, also without."""
    (first, _, above), (last, _, below) = f"{low:f}".partition("."), f"{high:f}".partition(".")

    def fraction(least: str, most: str | None) -> Node:
        node = sequence(POINT, _digits(least, most, 1, places))
        return optional(node) if bare and not least.strip("0") else node

    if first == last:
        return sequence(Literal(first), fraction(above, below))
    cut = bool(above.strip("0"))
    return choice(
        [
            sequence(Literal(first), fraction(above, None)) if cut else NEVER,
            sequence(whole(int(first) + cut, int(last) - 1), fraction("", None)),
            sequence(Literal(last), fraction("", below)),
        ]
    )


def scientific(low: Decimal, high: Decimal) -> Node:
    """The numerals such as 1.5e-07 from `low` to `high`, neither of them negative."""
    low = max(low, _SMALLEST)
    if low > high:
        return NEVER
    first, last = low.adjusted(), high.adjusted()
    least, most = (Decimal((0, d, 1 - len(d))) for d in (low.as_tuple().digits, high.as_tuple().digits))
    spans = [(least, most, first, last)]
    if first < last:
        one = Decimal(1)
        spans = [
            (least, _BELOW_TEN, first, first),
            (one, _BELOW_TEN, first + 1, last - 1),
            (one, most, last, last),
        ]
    return choice([sequence(decimals(a, b, bare=True), EXPONENT, _powers(c, d)) for a, b, c, d in spans])


def _powers(low: int, high: int) -> Node:
    positive = sequence(optional(Literal("+")), optional(ZERO), whole(max(low, 0), high))
    return choice([positive, sequence(MINUS, optional(ZERO), whole(max(-high, 1), -low))])


def _digit(low: int, high: int) -> Node:
    return NEVER if low > high else Literal(str(low)) if low == high else Chars(((0x30 + low, 0x30 + high),))


def _digits(low: str, high: str | None, least: int, most: int) -> Node:
    """Runs of `least` to `most` digits that, read after a point, are from .`low` to .`high` (None: any)."""
    low = low.rstrip("0")
    if high is not None and high.startswith("9" * most):
        high = None
    if not low and (high is None or not high.strip("0")):
        return repeat(DIGIT if high is None else ZERO, least, most)
    if most == 0:
        return NEVER
    first, last = int(low[:1] or 0), 9 if high is None else int(high[:1] or 0)
    below = None if high is None else high[1:]
    if first == last:
        spans = [(first, last, low[1:], below)]
    else:
        cut_low, cut_high = len(low) > 1, below is not None and most > 1
        spans = [(first + cut_low, last - cut_high, "", None)]
        spans += [(first, first, low[1:], None)] * cut_low + [(last, last, "", below)] * cut_high
    options = [EMPTY if not low and least <= 0 else NEVER]
    for a, b, above, under in spans:
        options.append(sequence(_digit(a, b), _digits(above, under, least - 1, most - 1)))
    return choice(options)

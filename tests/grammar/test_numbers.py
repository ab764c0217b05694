import json
import math
import random
from decimal import Decimal

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from localmem.grammar import Unsatisfiable, compile_schema, to_gbnf
from tests.grammar.test_properties import yields

FINITE = st.floats(allow_nan=False, allow_infinity=False)
BOUNDS = st.integers(-1200, 1200) | st.integers(-(2**70), 2**70) | st.floats(-20, 20) | FINITE


@settings(max_examples=150)
@given(BOUNDS, BOUNDS, st.sampled_from(["integer", "number"]), st.booleans(), st.booleans(), FINITE)
def test_bounds_hold_to_the_last_bit(engine, one, other, kind, open_low, open_high, anywhere):
    low, high = sorted([one, other])
    schema = {"type": kind, "exclusiveMinimum" if open_low else "minimum": low}
    schema["exclusiveMaximum" if open_high else "maximum"] = high

    def within(value):
        return (low < value if open_low else low <= value) and (value < high if open_high else value <= high)

    near = [int(bound) + step for bound in (low, high, 0) for step in (-1, 0, 1)]
    if kind == "number":
        near += [math.nextafter(bound, to) for bound in (low, high) for to in (-1e308, float(bound), 1e308)]
        near += [anywhere, low / 2 + high / 2]
    try:
        compiled = compile_schema(schema)
    except Unsatisfiable:
        assert not any(map(within, near))
        return
    grammar = engine.load(to_gbnf(compiled.tree))
    for value in near:
        assert grammar.admits(json.dumps(value + 0)) == within(value), value
    for text in yields(compiled, grammar, random.Random(0), 6):
        assert within(json.loads(text)), text


@settings(max_examples=25)
@given(
    st.sampled_from(["1", "3", "7", "60", "1000", "0.01", "0.25", "1.5"]),
    st.integers(-9999, 9999),
    st.booleans(),
)
def test_multiples_are_decimal(check, size, times, bounded):
    assume(times)
    value = Decimal(size) * times
    schema = {"type": "number", "multipleOf": json.loads(size)} | ({"maximum": 10**7} if bounded else {})
    grammar = check(schema, [json.loads(str(value))], [float(value + Decimal("0.001"))])
    for text in yields(compile_schema(schema), grammar, random.Random(times), 5):
        assert Decimal(repr(json.loads(text))) % Decimal(size) == 0, text


@pytest.mark.parametrize(
    "text", ["1e309", "2e308", "99e307", "1" * 41, "0." + "1" * 23, "01", "1.", "-", "NaN"]
)
def test_no_number_overflows_or_runs_on(check, text):
    assert not check({"type": "number"}, [1.7976931348623157e308, 5e-324, -0.0, 10**39]).admits(text)


def test_a_positive_number_cannot_round_to_zero(check):
    assert not check({"type": "number", "exclusiveMinimum": 0}, [5e-324, 0.1], [0, 0.0]).admits("1e-400")


def test_a_fraction_cannot_round_to_an_integer(check):
    grammar = check({"oneOf": [{"type": "integer"}, {"type": "number"}]}, [1.5], [1, 1.0])
    assert not grammar.admits("1.00000000000000000001")


def test_a_function_gets_an_integer_without_a_point(check):
    schema = {"properties": {"n": {"type": "integer"}}}
    assert check(schema).admits('{"n": 1.0}')
    assert not check(schema, closed=True).admits('{"n": 1.0}')

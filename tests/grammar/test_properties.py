"""Both directions, on random schemas: judged by llama.cpp's engine, against an unmodified jsonschema."""

import json
import random

import pytest
from jsonschema import Draft202012Validator

from localmem.grammar import SchemaError, Unsatisfiable, compile_schema, shortest_completion, to_gbnf
from tests.grammar.random_schemas import key_orders, random_schema, random_value

SEEDS = range(12)
SCHEMAS_PER_SEED = 20


def yields(compiled, grammar, rng, count):
    """Random sentences. Those cut short are closed as the decoder would close them."""
    for _ in range(count):
        text, ended = grammar.wander(rng, rng.choice([5, 20, 50]))
        if not ended:
            text += shortest_completion(compiled.tree, text)
            assert grammar.admits(text), text
        yield text


def exact_multiples(schema):
    """jsonschema divides in floats, so it cannot judge the huge numbers that a random walk writes."""
    return "multipleOf" not in json.dumps(schema)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_value_is_admitted_exactly_when_it_validates(engine, seed):
    rng = random.Random(seed)
    for _ in range(SCHEMAS_PER_SEED):
        schema = random_schema(rng)
        values = [random_value(rng) for _ in range(40)]
        oracle = Draft202012Validator(schema)
        try:
            compiled = compile_schema(schema)
        except Unsatisfiable:
            assert not any(map(oracle.is_valid, values)), schema
            continue
        grammar = engine.load(to_gbnf(compiled.tree))
        for value in values:
            valid = oracle.is_valid(value)
            assert (compiled.violation(value) is None) == valid, (schema, value)
            if valid:
                texts = (json.dumps(order, ensure_ascii=False) for order in key_orders(value))
                assert any(map(grammar.admits, texts)), (schema, value)
            elif not compiled.unenforced:
                assert not grammar.admits(json.dumps(value, ensure_ascii=False)), (schema, value)


@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_what_the_grammar_yields_validates(engine, seed, closed):
    rng = random.Random(f"yield {seed} {closed}")
    for _ in range(SCHEMAS_PER_SEED):
        schema = random_schema(rng)
        try:
            compiled = compile_schema(schema, closed=closed)
        except SchemaError as error:
            assert isinstance(error, Unsatisfiable) or (closed and "object" in str(error)), schema
            continue
        for text in yields(compiled, engine.load(to_gbnf(compiled.tree)), rng, 8):
            value = json.loads(text)
            json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
            if not compiled.unenforced:
                assert compiled.violation(value) is None, (schema, text)
                assert not exact_multiples(schema) or Draft202012Validator(schema).is_valid(value), (
                    schema,
                    text,
                )

import cProfile
import json
import random

import pytest

from localmem.grammar import compile_schema, shortest_completion, to_gbnf
from localmem.grammar.tree import Choice, Literal, Repeat, Rule, Sequence

SCHEMA = {
    "properties": {
        "text": {"type": "string", "minLength": 3},
        "note": {"type": "string"},
        "sizes": {"type": "array", "items": {"type": "integer", "minimum": 10}, "minItems": 2},
    },
    "required": ["text"],
}


@pytest.mark.parametrize(
    ("prefix", "expected"),
    [
        ("", '{"text": "   "}'),
        ('{"text": "hello', '"}'),
        ('{"text": "hello\\', '""}'),
        ('{"text": "abc", "s', 'izes": [10, 10]}'),
        ('{"note": "', '", "text": "   "}'),
        ('{"text": "abc"}', ""),
    ],
)
def test_a_cut_call_is_closed(prefix, expected):
    assert shortest_completion(compile_schema(SCHEMA, closed=True).tree, prefix) == expected


def test_half_a_surrogate_pair_is_finished():
    text = '"\\ud83d' + shortest_completion(compile_schema({"type": "string"}).tree, '"\\ud83d')
    assert len(json.loads(text).encode()) == 4


def random_tree(rng, depth, whole):
    head = Literal(rng.choice(["a", "b", "ab", "bba"]))
    if not depth:
        return head
    parts = tuple(random_tree(rng, depth - 1, whole) for _ in range(2))
    least = rng.randrange(3)
    repeated = Sequence((head, Repeat(parts[0], least, rng.choice([None, least + 1]))))
    return rng.choice(
        [Sequence(parts), Choice(parts), repeated, Choice((Sequence((head, whole, head)), parts[0]))]
    )


def test_no_completion_is_shorter(engine):
    rng = random.Random(0)
    for _ in range(100):
        tree = Rule("whole")
        tree.body = random_tree(rng, 3, tree)
        grammar = engine.load(to_gbnf(tree))
        prefix, _ = grammar.wander(rng, 4)
        completion = shortest_completion(tree, prefix)
        assert grammar.admits(prefix + completion)
        cursors = [grammar.after(prefix)]
        for _ in completion:
            assert not any(cursor.admits("") for cursor in cursors)
            cursors = [after for cursor in cursors for char in "ab" if (after := cursor.after(char))]


@pytest.mark.parametrize(
    ("schema", "opening", "unit"),
    [({"maxLength": 10**6}, '"', "a"), ({"pattern": "^(ab?)*$"}, '"', "ab"), (True, "", "[")],
)
def test_work_is_linear_in_the_prefix(schema, opening, unit):
    tree = compile_schema(schema).tree

    def calls(count):
        with cProfile.Profile() as profile:
            assert shortest_completion(tree, opening + unit * count)
        return sum(entry.callcount for entry in profile.getstats())

    assert calls(2000) < 15 * calls(200)


def test_a_prefix_outside_the_grammar_is_a_bug():
    with pytest.raises(ValueError, match="position 1"):
        shortest_completion(Literal("ab"), "ax")

"""The grammar of a reply, in llama.cpp's own engine."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from localmem.grammar import compile_schema, shortest_completion, to_gbnf
from localmem.grammar.calls import Call, reply_tree
from localmem.grammar.prose import prose
from localmem.inference.formats import FORMATS, calls_gbnf

TEXT = {"properties": {"text": {"type": "string"}}, "required": ["text"]}
SCHEMAS = {name: compile_schema(TEXT, closed=True) for name in ("add", "add_all", 'é"\\')}
TREES = {name: schema.tree for name, schema in SCHEMAS.items()}


@pytest.fixture(scope="module", params=FORMATS)
def syntax(request):
    return FORMATS[request.param].syntax


@pytest.fixture(scope="module")
def auto(engine, syntax):
    return engine.load(to_gbnf(reply_tree(syntax, TREES, required=False, parallel=True)))


marks = st.sampled_from(["</tool_call>", "<tool_call>", "[TOOL_CALLS]", "<call>", '"}', '{"name": "add", '])
texts = st.lists(marks | st.text(st.characters(codec="utf-8"), max_size=4), max_size=3).map("".join)
calls = st.builds(Call, st.sampled_from(list(TREES)), st.fixed_dictionaries({"text": texts}))


@settings(max_examples=20)
@given(st.lists(calls, min_size=1, max_size=3))
def test_written_calls_are_admitted_and_read_back(syntax, auto, made):
    reply = syntax.write(made)
    assert auto.admits(reply)
    assert syntax.split(reply) == ("", reply)
    assert syntax.read(reply, TREES) == made


def test_any_admitted_start_is_completed_to_valid_calls(engine, syntax):
    tree = reply_tree(syntax, TREES, required=True, parallel=True)
    grammar, rng = engine.load(to_gbnf(tree)), random.Random(0)
    for length in range(0, 160, 5):
        start, _ = grammar.wander(rng, length)
        text, part = syntax.split(start + shortest_completion(tree, start))
        made = syntax.read(part, TREES)
        assert made and not text.strip()
        assert all(SCHEMAS[call.name].violation(call.arguments) is None for call in made)


def test_text_is_admitted_but_not_blank_text_or_a_wrong_call(syntax, auto):
    for text in ("Hi", ' {"a": 1}', "1 < 2, [so] the <tool> is called", "```json\n{}\n```", "東京\n"):
        assert auto.admits(text)
    wrong = [syntax.write([call]) for call in (Call("ad", {"text": ""}), Call("add", {}))]
    right = syntax.write([Call("add", {"text": ""})])
    for text in ("", " \n", *wrong, f"So {wrong[0]}", right[:-1], right + " Done."):
        assert not auto.admits(text), text
    assert auto.admits(f"So {right}") == bool(syntax.tag)


def test_settled_text_is_never_taken_back(syntax):
    for reply in ('<to [TOOL {"na <ca', '{"nam', " " + syntax.write([Call("add", {"text": "a"})])):
        whole = syntax.split(reply)[0]
        assert all(whole.startswith(syntax.settled_text(reply[:end])) for end in range(len(reply)))
    assert syntax.settled_text("Hello") == "Hello"


def test_prose_bars_exactly_its_phrases_even_where_they_overlap(engine):
    phrases, rng = ("aab", "abab", "bbc"), random.Random(0)
    grammar = engine.load(to_gbnf(prose(dict.fromkeys(phrases))))
    for _ in range(300):
        text = "".join(rng.choices("abcé", (4, 4, 1, 1), k=rng.randint(1, 8)))
        assert grammar.admits(text) == (not any(phrase in text for phrase in phrases)), text


def test_the_exported_grammar_takes_one_call_as_json(engine):
    grammar = engine.load(calls_gbnf(SCHEMAS))
    assert grammar.admits('{"name": "add", "arguments": {"text": "a"}}')
    assert not grammar.admits("Hello")

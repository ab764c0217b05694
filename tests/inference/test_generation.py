"""What a model cannot write, however hard it tries, and what happens when it does not stop."""

import json

import jsonschema
import pytest

from localmem import InvalidOutput, Model
from localmem.grammar.calls import Call
from localmem.inference.formats import FORMATS
from tests.inference.pushing import NOTE, spelt, tool

each_format = pytest.mark.parametrize("call_format", FORMATS)
TEXT = 'Zoë à 東京 🙂👩‍👩‍👧 "q" \\ \n𠮷'
UNIQUE = {"type": "array", "items": {"type": "integer"}, "uniqueItems": True}


@each_format
@pytest.mark.parametrize("drafts", [False, True])
def test_a_right_call_comes_through_as_it_was_meant(family, push, call_format, drafts):
    model = family(call_format)
    push(model, spelt(model, "note", text=TEXT))
    result = model.call("Hi", [tool("other"), NOTE], drafts=drafts)
    assert (result.calls, result.text, result.truncated) == ([Call("note", {"text": TEXT})], "", False)


@each_format
@pytest.mark.parametrize("choice", ["auto", "required"])
def test_an_invented_function_cannot_be_called(family, push, call_format, choice):
    model = family(call_format)
    push(model, spelt(model, "personal_diary.add", text="Dear diary"))
    result = model.call("Hi", [NOTE, tool("personal_diary")], choice, max_tokens=40)
    assert result.calls
    assert {call.name for call in result.calls} <= {"note", "personal_diary"}
    assert "personal_diary.add" not in result.text


def test_an_invented_argument_cannot_be_given(model, push):
    push(model, spelt(model, "note", text="a", mood="glad"))
    result = model.call("Hi", [NOTE], "note")
    assert (result.calls, result.usage.resamples) == ([Call("note", {"text": "a"})], 0)


@each_format
def test_parallel_calls_and_their_switch(family, push, call_format):
    model = family(call_format)
    calls = [Call("note", {"text": "a"}), Call("ping", {}), Call("note", {"text": "b"})]
    push(model, model.prompter.format.syntax.write(calls))
    assert model.call("Hi", [NOTE, tool("ping")]).calls == calls
    assert model.call("Hi", [NOTE, tool("ping")], parallel_calls=False).calls == calls[:1]


def test_tool_choice(model, push):
    tools = [NOTE, tool("ping")]
    push(model, "No need.")
    assert (result := model.call("Hi", tools)).text == "No need." and not result.calls
    assert model.call("Hi", tools, "required", max_tokens=20).calls
    push(model, spelt(model, "note", text="a"))
    assert not model.call("Hi", tools, "none", max_tokens=20).calls
    for named in ("ping", {"type": "function", "function": {"name": "ping"}}):
        assert model.call("Hi", tools, named).calls == [Call("ping", {})]


def test_declining_with_an_empty_list_leads_to_a_reply(family, push):
    model = family("smollm2")
    push(model, "<tool_call>[]</tool_call>", "Hello.")
    result = model.call("Hi", [NOTE])
    assert (result.text, result.calls, result.usage.resamples) == ("Hello.", [], 0)
    push(model, "<tool_call>[]</tool_call>", "Hello.")
    result = model.call("Hi", [NOTE], max_tokens=1)
    assert (result.text, result.calls, result.truncated) == ("", [], True)


@each_format
@pytest.mark.parametrize(
    ("text", "mark"),
    [
        ('Sure:\n```json\n{"name": "diary", "arguments": {}}\n```', '"arguments":'),
        ('[{"name": "diary"}]', '"name"'),
        ("So <tool_call>diary()</tool_call>", "tool_call>"),
        ("So [TOOL_CALLS]diary", "[TOOL_CALLS]"),
        ("<function=diary>{}</function>", "<function="),
    ],
)
def test_free_text_cannot_imitate_a_call(family, push, call_format, text, mark):
    model = family(call_format)
    push(model, text)
    result = model.call("Hi", [NOTE], max_tokens=20)
    assert text[:2] in result.text
    assert mark not in result.text


@each_format
def test_control_tokens_cannot_appear_in_arguments(family, push, call_format):
    model = family(call_format)
    vocabulary = model.engine.vocabulary
    assert {"</tool_call>", "[TOOL_CALLS]", "[ARGS]", "<s>", "</s>"} <= set(vocabulary.markup.values())
    name = 'say "hi'  # a quote outside the arguments must not be taken for the start of a string
    push(model, spelt(model, name, text="abc def"), always=vocabulary.markup)
    result = model.call("Hi", [tool(name, text={"type": "string"})], name)
    assert result.calls == [Call(name, {"text": "abc def"})]


def test_nor_in_a_value_or_in_text(model, push):
    push(model, '"abc"', always=model.engine.vocabulary.markup)
    assert model.call("Hi", schema={"type": "string"}).value == "abc"
    assert model.call("Hi").text == '"'


@pytest.mark.parametrize("tokenizer", ["llama-spm", "smollm2"])
def test_streamed_pieces_are_whole_characters_and_join_to_the_text(family, push, tokenizer):
    model = family("hermes", tokenizer)
    push(model, f" {TEXT} <tool a\n" + spelt(model, "note", text="é"))
    *pieces, result = model.stream("Hi", [NOTE])
    assert len(pieces) > 5
    assert "".join(pieces) == result.text == f"{TEXT} <tool a"
    assert result.calls == [Call("note", {"text": "é"})]


@each_format
def test_a_call_cut_at_any_token_is_valid_and_marked(family, push, call_format):
    model = family(call_format)
    offered = tool("log", text={"type": "string", "minLength": 3}, at={"type": "number", "minimum": 10})
    push(model, spelt(model, "log", text="𠮷\n\x01é", at=12.5))
    for budget in range(1, 60):
        *pieces, result = model.stream("Hi", [offered], "log", max_tokens=budget, drafts=budget % 2)
        [call] = result.calls
        jsonschema.validate(call.arguments, offered["function"]["parameters"])
        assert result.usage.completion_tokens <= budget and not pieces
        if not result.truncated:
            break
    assert budget > 10 and call.arguments == {"text": "𠮷\n\x01é", "at": 12.5}


def test_text_cut_short_holds_only_whole_characters(model, push):
    push(model, "a𠮷")
    assert [model.call("Hi", max_tokens=n).text for n in (1, 3, 5)] == ["a", "a", "a𠮷"]
    push(model, "𠮷")
    assert (result := model.call("Hi", max_tokens=2)).text == "…" and result.truncated


def test_the_end_of_the_window_closes_a_call(random_gguf, push):
    with Model.load(random_gguf(), context=256, threads=1) as model:
        push(model, spelt(model, "note", text=" ".join(map(str, range(300)))))
        result = model.call("Hi", [NOTE], "required", max_tokens=10_000)
    assert result.truncated
    assert result.calls[0].arguments["text"].startswith("0 1 2 3")
    assert result.usage.prompt_tokens + result.usage.completion_tokens == 256


@pytest.mark.parametrize("unit", ["la ", "and so it goes on ", "\n", '"'])
def test_a_loop_inside_a_string_is_stopped(model, push, unit):
    push(model, spelt(model, "note", text=unit * 2000))
    result = model.call("Hi", [NOTE], "required", max_tokens=2000)
    assert result.truncated and result.usage.completion_tokens < 120


def test_repeats_that_are_quoted_or_outside_a_string_are_no_loop(model, push):
    push(model, spelt(model, "note", text="la " * 100))
    assert not model.call("Note: " + "la " * 100, [NOTE]).truncated
    push(model, json.dumps(["a"] * 80))
    assert model.call("Hi", schema={"type": "array"}).value == ["a"] * 80


def test_what_the_grammar_cannot_express_is_sampled_again(model, push):
    push(model, "Here. " + spelt(model, "pick", two=[1, 1]), spelt(model, "pick", two=[2, 1]))
    *pieces, result = model.stream("Hi", [tool("pick", two=UNIQUE)])
    assert (result.calls, result.usage.resamples) == ([Call("pick", {"two": [2, 1]})], 1)
    assert "".join(pieces) == result.text == "Here."


def test_a_model_that_keeps_breaking_the_schema_raises(model, push):
    push(model, '["a", "a"]')
    pieces = []
    with pytest.raises(InvalidOutput, match=r"5 attempts.*non-unique"):
        pieces.extend(model.stream("Hi", schema={"type": "array", "uniqueItems": True}))
    assert not pieces


def test_a_value_too_deep_to_read_raises(model, push):
    push(model, "[" * 3000)
    with pytest.raises(InvalidOutput, match="too deep"):
        model.call("Hi", schema={"type": "array"}, max_tokens=600, drafts=False)


@pytest.mark.parametrize("value", [7, None, "東京", [1.5, True], {"a": {"b": []}}])
def test_structured_output_of_any_type(model, push, value):
    push(model, json.dumps(value, ensure_ascii=False))
    result = model.call("Hi", schema=True)
    assert (result.value, json.loads(result.text), result.truncated) == (value, value, False)


def test_a_seed_repeats_an_answer(model):
    texts = [model.call("Hi", temperature=5, max_tokens=8, seed=seed).text for seed in (1, 2, 1, -(2**70))]
    assert texts[0] == texts[2] != texts[1]

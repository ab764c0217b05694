from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from localmem.bench.lenient import Malformed, read_calls
from localmem.grammar.calls import Call
from localmem.inference.formats import FORMATS
from localmem.inference.tools import read_tools
from tests.bench.samples import CLOCK, WEATHER

TOOLS = read_tools([WEATHER, CLOCK])
OSLO = Call("weather", {"city": "Oslo", "days": 2})


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_is_read(name):
    calls = [OSLO, Call("weather", {"city": 'a } "</b>" it\'s clock() 😀'}), Call("clock", {})]
    assert read_calls("Sure.\n" + FORMATS[name].syntax.write(calls), TOOLS) == calls


@pytest.mark.parametrize(
    "text",
    [
        '```json\n{\n  "name": "weather",\n  "arguments": {"city": "Oslo", "days": 2,},\n}\n```',
        "{'name': 'weather', 'parameters': {'city': 'Oslo', 'days': 2}}",
        '{name: "weather", args: {city: "Oslo", days: 2}}',
        '<tool_call>[{"name": "weather", "arguments": {"city": "Oslo", "days": 2}]</tool_call>',
        '<tool_call>[{"name": "weather", "arguments": {"city": "Oslo", "days": 2',
        '{"type": "function", "function": {"name": "weather", "arguments": "{\\"city\\": \\"Oslo\\", \\"days\\": 2}"}}',  # noqa: E501
        '{"tool_calls": [{"name": "weather", "city": "Oslo", "days": 2}]}',
        '{"weather": {"city": "Oslo", "days": 2}}',
        '[weather(city="Oslo", days=2)]',
        "I'll run weather('Oslo', 2) for you.",
    ],
)
def test_a_call_is_found_however_it_is_spelt(text):
    assert read_calls(text, TOOLS) == [OSLO]


@pytest.mark.parametrize(
    "text",
    [
        "It is sunny.",
        "<tool_call>[]</tool_call>",
        "<tool_call>\n</tool_call>",
        'A person is {"name": "Bob"}, and a set is {1, 2}.',
        "Use print(x, end='') and weather(s) permitting...",
        "def f(): return {",
    ],
)
def test_text_is_no_call(text):
    assert read_calls(text, TOOLS) == []


@pytest.mark.parametrize(
    "text",
    [
        "<tool_call>the weather</tool_call>",
        '{"name": "weather", "arguments": {"city": "Os',
        '{"name": "weather", "arguments": {"days": 1/2}}',
        '{"name": "weather", "arguments": ["Oslo"]}',
    ],
)
def test_what_cannot_be_read_is_malformed(text):
    with pytest.raises(Malformed):
        read_calls(text, TOOLS)


PIECES = [
    *"{}[]()'\",:=*\\\0\n 1",
    '"name"',
    '"arguments"',
    "weather",
    "weather(",
    "[ARGS]",
    "</",
    "x for x in",
]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_text_gives_calls_or_is_malformed(text):
    with suppress(Malformed):
        assert all(isinstance(call.arguments, dict) for call in read_calls(text, TOOLS))

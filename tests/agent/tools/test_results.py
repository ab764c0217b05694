import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from localmem import Agent, LocalmemError
from localmem.agent.pages import Pager
from localmem.agent.tools.invoking import invoke
from localmem.agent.tools.results import LongResults, shown
from localmem.grammar.calls import Call
from localmem.inference.tools import Tool
from localmem.memory.record import MAX_CHARACTERS
from tests.agent.tools.by_hand import say, scene_of

LOG = "".join(f"Order {number} was sent to dock {number % 7}.\n" for number in range(40_000))[:MAX_CHARACTERS]


def result_of(function):
    return invoke(Tool("work", "", {"type": "object"}, function=function), Call("work", {}))[0]


def fail():
    raise LocalmemError("No such order.")


@pytest.mark.parametrize(
    ("function", "text"),
    [
        (lambda: None, "Done."),
        (lambda: {"é": {1}}, '{"é": [1]}'),
        (lambda: b"\xff", r"b'\xff'"),
        (lambda: {}["key"], "Error: KeyError: 'key'"),
        (lambda: sys.exit(2), "Error: SystemExit: 2"),
        (fail, "Error: No such order."),
    ],
)
def test_what_came_of_a_call_is_put_into_words(function, text):
    assert result_of(function) == text


def test_a_result_too_long_to_store_says_so():
    text = result_of(lambda: LOG + "x")
    assert len(text) == MAX_CHARACTERS and "went on" in text[-100:]


def test_an_exception_goes_back_to_the_model(script):
    def divide(by: int):
        """Divide."""
        return 1 / by

    script.steps = [script.call("divide", by=0), script.call("divide", by=2), "A half."]
    with Agent.open("sam", script.model, [divide]) as agent:
        reply = agent.send("Divide.")
    assert [call.failed for call in reply.calls] == [True, False]
    assert "ZeroDivisionError" in script.prompts[1]


@given(st.text("ab \n}, 語", max_size=500), st.integers(3, 60))
def test_pages_fit_and_lose_nothing(text, tokens):
    pager = Pager(tokens, lambda text: len(text.encode()))
    pages = pager.of_text(text)
    assert "".join(pages) == text and all(map(pager.holds, pages))


def test_a_megabyte_is_stored_whole_and_can_be_turned_and_searched(script, monkeypatch):
    def orders():
        """List the orders."""
        return LOG

    splits, split = [], Pager.of_text
    monkeypatch.setattr(Pager, "of_text", lambda *given: splits.append(split(*given)) or splits[-1])
    script.steps = [
        script.call("orders"),
        script.call("result_page", page=2),
        script.call("result_search", query="order 29876"),
    ]
    with Agent.open("sam", script.model, [orders]) as agent:
        whole, page, found = (call.result for call in agent.send("Where is order 29876?").calls)
    assert whole == LOG == "".join(splits[0]) and "[Page 1 of" in script.prompts[1]
    assert page == f"{splits[0][1]}\n[Page 2 of {len(splits[0])}.]"
    assert found.endswith(") Order 29876 was sent to dock 0.")
    assert len(splits) <= 2  # for the prompt and for the tools, and not at every step


@pytest.mark.parametrize(
    ("query", "ending"),
    [
        ("call", "call Ann"),
        ("eedl", "the needle"),
        ("dock", "more lines match.]"),
        ("zebra", "Nothing found."),
    ],
)
def test_a_search_leaves_nothing_out_in_silence(memory, query, ending):
    memory.record.add_message("tool", f"{LOG[:5000]}\ncall Ann\nthe needle", name="orders")
    assert LongResults().result_search(scene_of(memory), query).endswith(ending)


def test_a_led_model_turns_pages_when_asked(memory):
    kit = LongResults()
    assert say(kit, memory, "more") == []
    memory.record.add_message("tool", LOG[:5000], name="orders")
    for message, page in (("Next page", 2), ("more", 3), ("Show me page 7", 7)):
        assert f"[Page {page} of" in say(kit, memory, message)[0]
    assert say(kit, memory, "page 700") == []
    assert "Order 120 " in say(kit, memory, "Find 120 in the output")[0]


def test_a_led_model_is_shown_the_objects_that_bear_on_the_request():
    result = json.dumps([{"id": number, "city": f"Town{number}"} for number in range(2000)])
    assert '"id": 1234' in shown(result, "Which city has id 1234?", 200, lambda text: len(text) // 3)

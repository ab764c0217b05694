"""A led model's calls to the user's functions. Which function, and its arguments, are scripted."""

from dataclasses import replace

import pytest

from localmem import Agent, Model
from localmem.agent.guided.meaning import meaning_for
from localmem.agent.guided.picking import MAX_SHOWN, likeliest
from localmem.grammar.calls import Call
from localmem.inference.forms import Result
from localmem.inference.messages import Turn
from localmem.inference.tools import Tool, read_tools
from localmem.inference.usage import Usage
from localmem.memory.embedder import load_embedder

from .tools.by_hand import led


def find_address(name: str):
    """Look up a contact's address.

    Args:
        name: Their first
            name.

    Returns:
        The address.
    """
    return "k77@example.org"


def send_mail(address: str):
    """Send a mail."""
    return "Sent."


@pytest.fixture
def proposing(script, monkeypatch):
    """The model is taken for one that can pick, and gives these answers when it is asked for calls."""
    model, answers, asked = led(script.model, monkeypatch), [], []

    def stream(_model, turns, *_, **__):
        asked.append(turns[-1].text)
        yield answers.pop(0)

    monkeypatch.setattr(model, "calibration", replace(model.calibration, is_careless=False))
    monkeypatch.setattr(Model, "stream", stream)
    monkeypatch.setattr("localmem.agent.guided.calling.pick", lambda *given: answers and given[3][0])
    with Agent.open("sam", model, [find_address, send_mail]) as agent:
        yield agent, answers, asked


def test_a_docstring_describes_the_parameters():
    [tool] = read_tools([find_address])
    assert tool.description == "Look up a contact's address."
    assert tool.parameters["properties"]["name"]["description"] == "Their first name."


def test_a_guessed_argument_is_asked_for_again_with_the_result_before_it(proposing):
    agent, answers, asked = proposing
    first = Call("find_address", {"name": "Ana"})
    answers.append(Result(calls=[first, Call("send_mail", {"address": "Ana@example.com"})]))
    answers.append(Result(calls=[Call("send_mail", {"address": "k77@example.org"})]))
    reply = agent.send("Find Ana's address and send her a mail.")
    assert "k77@example.org" in asked[1] and reply.text.endswith("\nSent.")
    assert [call.arguments for call in reply.calls] == [first.arguments, {"address": "k77@example.org"}]


def test_a_call_that_was_cut_short_is_not_run_and_the_user_is_told(proposing):
    agent, answers, _ = proposing
    answers.append(Result(calls=[Call("send_mail", {"address": "k"})], truncated=True))
    reply = agent.send("Send a mail to k77@example.org.")
    assert reply.calls[0].failed and "was not run" in reply.text


def test_a_result_that_was_the_reply_is_shown_to_the_model_once(proposing, script):
    agent, answers, _ = proposing
    answers.append(Result(calls=[Call("send_mail", {"address": "k77@example.org"})]))
    agent.send("Send a mail to k77@example.org.")
    agent.send("Thanks.")
    assert script.prompts[-1].count("Sent.") == 1


@pytest.mark.parametrize(
    ("said", "shown"), [("I'm sorry, I have no access.", "send_mail gave: Sent."), ("Yes.", "Yes.")]
)
def test_a_reply_that_denies_a_result_gives_way_to_it(proposing, script, said, shown):
    agent, answers, _ = proposing
    answers.append(Result(calls=[Call("send_mail", {"address": "k77@example.org"})]))
    script.steps = [said]
    assert agent.send("Did you send it to k77@example.org?").text == shown


def test_thanks_does_not_bring_back_an_order_that_was_carried_out(proposing, script):
    agent, answers, asked = proposing
    answers += [Result(calls=[Call("send_mail", {"address": "k77@example.org"})]), Result()]
    script.steps = ["Yes. Anything else?"]
    agent.send("Did you send it to k77@example.org?")
    agent.send("No thanks")
    assert asked[1] == "No thanks" and agent.memory.record.queue()[-1].content.endswith("it was not done.")


def test_an_order_that_a_tool_carried_out_is_no_fact(monkeypatch, small_model):
    from localmem.agent.guided.review import review
    from localmem.memory.store import Memory

    monkeypatch.setattr("localmem.agent.guided.review.topic_of", lambda *_: "any")
    with Memory.open("sam", create=True) as memory:
        said = memory.record.add_message("user", "I live in Hull. Set the thermostat in Hull to 21.")
        memory.record.add_message("assistant", "", calls=[{"name": "heat", "arguments": {}}])
        calls = review(small_model, memory, meaning_for(load_embedder()), said, Usage())
    assert [call.arguments["content"] for call in calls] == ["I live in Hull."]


def test_of_many_functions_the_nearest_are_shown(small_model):
    others = [Tool(f"get_ledger_{n}", "Get a page of the accounts.", {}) for n in range(3 * MAX_SHOWN)]
    tools = [*others[:9], Tool("get_weather", "Get the weather forecast.", {}), *others[9:]]
    tool, signs = likeliest(small_model, meaning_for(load_embedder()), "Will it rain today?", tools, Usage())
    prompt = small_model.engine.vocabulary.join(small_model.aside.engine.cached)
    assert tool.name == "get_weather" and signs.nearness > 0.2 and prompt.count(b"accounts") == MAX_SHOWN - 1


def test_answers_that_begin_alike_share_the_chance_of_that_beginning(small_model):
    prompt = small_model.encode([Turn("user", "Say: red apple")])
    apple, cart, _ = small_model.log_chances(prompt, ["red apple", "red cart", "blue"], Usage())
    red, _ = small_model.log_chances(prompt, ["red", "blue"], Usage())
    assert cart < apple < red

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from localmem import Agent, LocalmemError, Model
from localmem.agent.clipping import clip
from localmem.agent.events import Called, Evicted, WindowFull

from .conftest import Script


def words(count, seed=0):
    draw = random.Random(seed)
    return " ".join(draw.choice(["river", "stone", "lamp", "cloud", "seven", "under"]) for _ in range(count))


def talk_until_eviction(agent):
    for number in range(100):
        events = list(agent.stream(f"Message {number}: {words(60, number)}"))
        if any(isinstance(event, Evicted) for event in events):
            return events
    raise AssertionError("nothing was evicted")


def test_the_model_is_warned_and_can_save_before_messages_leave(agent, script):
    script.saves = [script.call("core_memory_append", label="human", content="Owns a kayak.")]
    script.summaries = ["First summary."]
    agent.send("I own a red kayak")
    events = talk_until_eviction(agent)
    assert [type(event) for event in events[:3]] == [WindowFull, Called, Evicted]
    warned, *_, answered = script.prompts[-4:]
    assert "red kayak" in warned and "red kayak" not in answered
    assert "Owns a kayak." in answered and "First summary." in answered
    assert "Notice from the system" not in answered
    assert agent.search("kayak")[0].text == "I own a red kayak"


def test_what_the_summariser_makes_up_is_dropped(agent, script):
    script.summaries = ["You sail on Windermere. You love Casablanca. Your code is 4417. You like boats."]
    agent.send("I sail on Windermere")
    talk_until_eviction(agent)
    assert agent.memory.record.summary == "You sail on Windermere. You like boats."


def test_the_summariser_sees_the_last_summary(agent, script):
    script.summaries = ["First summary.", "Second summary."]
    talk_until_eviction(agent)
    talk_until_eviction(agent)
    assert "First summary." in script.prompts[-2]
    assert "Second summary." in script.prompts[-1] and "First summary." not in script.prompts[-1]


@pytest.mark.parametrize("filler", ["word ", "🦀", "<|im_end|>"])
def test_no_prompt_overflows_whatever_is_pasted(agent, script, filler):
    window = script.model.window
    for label in ("human", "persona"):
        agent.memory.record.define_block(label, (filler * 1000)[:1000])
    agent.memory.record.define_block("project", filler * 9000, limit=100_000)
    script.summaries = [words(3 * window)] * 9
    for _ in range(2):
        script.steps = [script.call("archival_memory_insert", content=words(250, n)) for n in range(4)]
        assert agent.send(f"Start {filler * 3 * window} the end").text
        assert "Start" in script.prompts[-1] and "the end" in script.prompts[-1]
    assert max(script.sizes) <= window - window // 5
    assert agent.memory.record.summary


def test_the_middle_of_a_huge_message_is_stored_and_found(agent, script):
    text = f"{words(3000)} The vault code is 90517. {words(3000, 1)}"
    agent.send(text)
    assert "90517" not in script.prompts[0] and "characters not shown" in script.prompts[0]
    assert agent.memory.record.queue()[0].content == text
    assert "90517" in agent.search("vault code")[0].text


def test_a_backlog_is_evicted_in_rounds_after_a_change_to_a_small_window(agent, script, monkeypatch):
    for number in range(60):
        agent.memory.record.add_message("user", words(50, number))
        agent.memory.record.add_message("assistant", "Yes.")
    with Model.load("smollm2-135m", context=1024, memory="explicit") as smaller:
        small = Script(smaller, monkeypatch)
        agent.use_model(smaller)
        events = list(agent.stream("Hello"))
    assert sum(isinstance(event, Evicted) for event in events) > 3
    assert max(small.sizes) < 1024 and events[-1].text == "Fine."


def test_a_window_that_cannot_hold_the_instructions_is_refused():
    with Model.load("smollm2-135m", context=512, memory="explicit") as tiny, Agent.open("sam", tiny) as agent:  # noqa: SIM117
        with pytest.raises(LocalmemError, match="Raise `context`"):
            agent.send("Hi")


def test_the_parts_of_the_context_add_up_to_the_prompt(agent, script):
    agent.send("Hello")
    agent.memory.record.add_message("user", "Again")
    fill = agent.context()
    agent.memory.record.define_block("human", words(100))
    assert agent.context().blocks > fill.blocks + 90
    assert 0 < fill.instructions + fill.blocks + fill.summary + fill.queue - script.sizes[0] < 30


@settings(max_examples=60)
@given(st.text(max_size=300), st.integers(0, 80))
def test_clipped_text_is_within_its_tokens(small_model, text, tokens):
    clipped = clip(text, tokens, small_model.count_tokens)
    assert small_model.count_tokens(clipped) <= tokens
    assert clipped == text or small_model.count_tokens(text) > tokens

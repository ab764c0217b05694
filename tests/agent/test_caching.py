"""The prompt only grows at its end, is read ahead of the user, and outlasts the process."""

import threading

import pytest

from localmem import Agent
from localmem.agent.events import Evicted
from localmem.inference.engine import Engine
from localmem.memory.agents import CONTEXT_FILE

from .test_window import words


@pytest.fixture(autouse=True)
def no_embedder(monkeypatch):
    monkeypatch.setattr("localmem.agent.agent.warm_up", lambda stop: None)


def has_grown(script):
    return script.prompts[-1].startswith(script.prompts[-2])


def test_an_edit_or_a_new_day_is_told_at_the_end(agent, script, monkeypatch):
    agent.memory.record.define_block("human", "Lives in Porto.\nHas a dog.")
    agent.send("Hello")
    agent.memory.record.define_block("human", "Lives in Lisbon.\nHas a dog.")
    agent.send("Again")
    assert has_grown(script) and "True now: Lives in Lisbon." in script.prompts[-1]
    monkeypatch.setattr("localmem.agent.top.today", lambda: "Monday, 2100-01-04")
    agent.send("And again")
    assert has_grown(script) and script.prompts[-1].endswith(
        "Today is now Monday, 2100-01-04.)\n\nAnd again<|im_end|>\n<|im_start|>assistant\n"
    )


def test_the_models_own_correction_leaves_the_top(agent, script):
    agent.memory.record.define_block("human", "Lives in Porto.")
    correction = {"label": "human", "old_content": "Lives in Porto.", "new_content": "Lives in Lisbon."}
    script.steps = [script.call("core_memory_replace", **correction)]
    agent.send("I live in Lisbon now")
    assert has_grown(script) and "No longer true: Lives in Porto." in script.prompts[-1]


@pytest.mark.parametrize(("label", "text"), [("human", ""), ("persona", "I am a pirate.")])
def test_a_deleted_line_and_an_old_persona_leave_the_prompt(agent, script, label, text):
    agent.memory.record.define_block(label, "Something private.")
    agent.send("Hello")
    agent.memory.record.define_block(label, text)
    agent.send("Again")
    assert "Something private." not in script.prompts[-1]


@pytest.fixture
def reading(small_model, monkeypatch):
    """The tokens of each forward pass."""
    passes, forward = [], Engine._forward

    def note(engine, tokens, outputs):
        forward(engine, tokens, outputs)
        passes.append(tokens)

    monkeypatch.setattr(Engine, "_forward", note)
    return passes


def first_word(agent, reading, text="Hello"):
    """How many tokens the model reads before it begins its reply."""
    reading.clear()
    next(agent.stream(text))
    agent.end_turn()
    return sum(map(len, reading))


def forget_prompts(model):
    model.prefixes.discard()
    model.engine.read([])


def chat(agent, turns):
    for number in range(turns):
        agent.memory.record.add_message("user", f"Message {number}: {words(60, number)}")
        agent.memory.record.add_message("assistant", "Yes.")


def test_a_reopened_agent_reads_only_what_is_new(small_model, reading):
    with Agent.open("sam", small_model) as agent:
        chat(agent, 2)
        agent.prepare()
        agent.memory.record.define_block("human", "Has a dog.")
    forget_prompts(small_model)
    with Agent.open("sam", small_model) as agent:
        assert first_word(agent, reading) < 70
        assert b"True now: Has a dog." in small_model.engine.vocabulary.join(small_model.engine.cached)


def test_what_is_forgotten_leaves_the_saved_context(small_model):
    with Agent.open("sam", small_model) as agent:
        agent.memory.record.add_message("user", "My PIN is 4417")
        agent.prepare()
    saved = agent.memory.folder / CONTEXT_FILE
    assert saved.exists()
    with Agent.open("sam", small_model) as agent:
        agent.forget("PIN is 4417")
    assert not saved.exists()


def test_agents_on_one_model_keep_their_own_contexts(small_model, reading):
    from localmem.inference.snapshots import find_snapshot

    with Agent.open("ana", small_model) as ana, Agent.open("ben", small_model) as ben:
        for agent in (ana, ben):
            agent.memory.record.add_message("user", f"I am {agent.name}xq. {words(80)}")
            agent.memory.record.add_message("assistant", "Yes.")
            agent.prepare()
        assert first_word(ana, reading) < 30
    for agent, other in ((ana, b"benxq"), (ben, b"anaxq")):
        text = small_model.engine.vocabulary.join(
            find_snapshot(small_model.engine, agent.memory.folder / CONTEXT_FILE).tokens
        )
        assert f"{agent.name}xq".encode() in text and other not in text


def test_an_idle_agent_evicts_and_gives_way_to_a_message(small_model, reading, monkeypatch):
    monkeypatch.setattr("localmem.agent.eviction._summarise", lambda *_: "We talked.")
    monkeypatch.setattr("localmem.agent.eviction.MAX_SAVES", 0)
    with Agent.open("sam", small_model) as agent:
        chat(agent, 15)
        assert first_word(agent, reading) > 900
        stop = threading.Event()
        reading.clear()
        with monkeypatch.context() as patch:
            patch.setattr(stop, "is_set", lambda: len(reading) >= 4)
            agent.prepare(stop)
        assert list(map(len, reading)) == [16] * 4
        assert not agent.memory.record.summary and first_word(agent, reading) < 30
        assert isinstance(agent.prepare()[-1], Evicted) and agent.memory.record.summary == "We talked."
        assert first_word(agent, reading) < 20


def test_idle_prepares_in_the_background_until_its_block_ends(small_model, reading):
    forget_prompts(small_model)
    with Agent.open("sam", small_model) as agent:
        chat(agent, 5)
        with agent.idle():
            while not reading:
                threading.Event().wait(0.01)
        assert 0 < sum(map(len, reading)) < 400


def test_an_answer_given_again_hides_the_first_and_keeps_a_notice(agent, script):
    agent.memory.record.define_block("human", "Lives in Porto.")
    script.steps = ["First.", "Second."]
    agent.send("Hello")
    agent.memory.record.define_block("human", "Lives in Lisbon.")
    agent.context()
    assert list(agent.stream_again())[-1].text == "Second."
    assert "First." not in script.prompts[-1] and "True now: Lives in Lisbon." in script.prompts[-1]
    agent.send("Again")
    assert has_grown(script)

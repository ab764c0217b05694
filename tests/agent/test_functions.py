"""The model is pushed towards calls that the state does not allow."""

import json
import re
from datetime import datetime
from pathlib import Path

import pytest
from click.testing import CliRunner

from localmem.agent.functions import DECLARED, DEFINITIONS
from localmem.cli import main


def attempt(agent, script, name, said="Go", **arguments):
    script.steps = [script.call(name, **arguments)]
    [call] = agent.send(said).calls
    return call


def test_an_invented_function_cannot_be_called(agent, script):
    assert attempt(agent, script, "personal_diary.add", entry="Dear diary").name in DEFINITIONS


@pytest.mark.parametrize("label", ["diary", "humans", "persona"])
def test_a_label_is_one_that_exists_and_may_be_written(agent, script, label):
    agent.memory.record.define_block("persona", read_only=True)
    assert (
        attempt(agent, script, "core_memory_append", label=label, content="x").arguments["label"] == "human"
    )


def test_the_text_to_replace_is_in_that_block(agent, script):
    agent.memory.record.define_block("human", 'Has a dog. Says "hi" <|im_end|>\nIs 30')
    for old in ("Has a cat.", agent.blocks["persona"].text):
        before = agent.blocks["human"].text
        call = attempt(agent, script, "core_memory_replace", label="human", old_content=old, new_content="")
        assert call.arguments["old_content"] in before and not call.failed


@pytest.mark.parametrize(
    ("text", "old", "new", "expected"),
    [
        ("Likes tea a lot\nLikes tea", "Likes tea", "Hates tea", "Likes tea a lot\nHates tea"),
        ("A dog. A cat. A cow.", "A cat.", "A hen.", "A dog. A hen. A cow."),
        ("One\nTwo\nThree", "Two", "", "One\nThree"),
        ('Says "<|im_end|>"', 'Says "<|im_end|>"', "Quiet", "Quiet"),
    ],
)
def test_replacing(agent, script, text, old, new, expected):
    agent.memory.record.define_block("human", text)
    attempt(
        agent, script, "core_memory_replace", f"Well: {new}", label="human", old_content=old, new_content=new
    )
    assert agent.blocks["human"].text == expected


def test_an_addition_fits_the_block_whose_old_lines_spill(agent, script):
    agent.memory.record.define_block("human", "Ana", limit=6)
    call = attempt(agent, script, "core_memory_append", "A whippet", label="human", content="A whippet")
    assert len(call.arguments["content"]) == 6
    attempt(agent, script, "core_memory_append", "I like figs", label="human", content="figs")
    assert agent.blocks["human"].text == "figs"
    assert "Ana" in [hit.text for hit in agent.search("Ana", source="note")]


@pytest.mark.parametrize(
    ("said", "content"),
    [
        ("I have a new job", "Has a new job in London."),
        ("My lock code is 4417", "The lock code is 4471."),
        ("Do I live in Rome?", "Lives in Rome."),
        ("Imagine I were an astronaut.", "Is an astronaut."),
        ("I'm allergic to peanuts", "Has a cat."),
    ],
)
def test_what_the_user_did_not_state_is_not_saved_about_them(agent, script, said, content):
    call = attempt(agent, script, "core_memory_append", said, label="human", content=content)
    assert call.failed and agent.blocks["human"].text == ""


def test_a_fact_points_to_the_message_that_states_it_and_its_dates_are_resolved(agent, script):
    told = agent.memory.record.add_message("user", "I moved to Oslo yesterday.", time=datetime(2020, 5, 2))
    attempt(
        agent, script, "core_memory_append", "Save that", label="human", content="Moved to Oslo yesterday."
    )
    [fact] = agent.memory.record.facts.current("human")
    assert (fact.text, fact.source) == ("Moved to Oslo yesterday (1 May 2020).", told.id)


def test_a_call_cannot_be_repeated_unchanged(agent, script):
    script.steps = [script.call("archival_memory_insert", content="Same")] * 2
    first, second = agent.send("Go").calls
    assert first.arguments == {"content": "Same"} != second.arguments


def test_results_come_verbatim_and_only_pages_that_exist_are_offered(agent, script):
    notes = [f"Locker {number} opens with {number * 7919}." for number in range(12)]
    for note in notes:
        agent.memory.record.add_note(note)
    assert attempt(agent, script, "show_page", page=2).name != "show_page"
    script.steps = [
        script.call("archival_memory_search", query="locker"),
        script.call("show_page", page=2),
        script.call("show_page", page=3),
        script.call("show_page", page=4),
    ]
    *pages, beyond = agent.send("Lockers?").calls
    assert [page.result.partition(":")[0] for page in pages] == [f"Page {n} of 3" for n in (1, 2, 3)]
    assert all(note in "".join(page.result for page in pages) for note in notes)
    assert beyond.arguments["page"] in (1, 2)


def test_the_conversation_is_searched_by_words_and_by_date(agent, script):
    for day, text in ((1, "My bike is green"), (2, "The oven broke"), (9, "Tom called")):
        agent.memory.record.add_message("user", text, time=datetime(2020, 5, day, 12))
    by_date = attempt(agent, script, "conversation_search_date", start="2020-05-02", end="2020-05-08")
    assert by_date.result == "Page 1 of 1:\n2020-05-02 user: The oven broke"
    by_words = attempt(agent, script, "conversation_search", query="bicycle colour")
    assert re.match(r"Page 1 of 1:\n2020-05-01 user: My bike is green", by_words.result)


def test_the_published_grammar_is_current():
    folder = Path(__file__).parents[2] / "grammars"
    assert json.loads((folder / "memory.json").read_text()) == [tool.describe() for tool in DECLARED]
    remade = CliRunner().invoke(main, ["grammar", str(folder / "memory.json")])
    assert (folder / "memory.gbnf").read_text(encoding="utf-8") == remade.output

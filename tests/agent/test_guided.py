import pytest

from localmem import Agent, Model
from localmem.agent.events import Called, Recalled, Text
from localmem.agent.wording import statements

from .conftest import Script


@pytest.fixture
def script(monkeypatch):
    with Model.load("smollm2-135m", context=2048, memory="guided") as model:
        yield Script(model, monkeypatch)


def tell(agent, script, *pairs):
    for message, answer in pairs:
        script.facts = [answer]
        agent.send(message)
    return agent.blocks["human"].text.splitlines()


def test_facts_are_saved_after_the_reply_with_their_source(agent, script):
    script.facts = ["name: Zoë\nhome: São Paulo"]
    events = list(agent.stream("I'm Zoë, from São Paulo."))
    kinds = [type(event) for event in events]
    assert kinds[0] is Text and kinds[-3:-1] == [Called, Called]
    assert agent.blocks["human"].text == "name: Zoë\nhome: São Paulo"
    record = agent.memory.record
    assert record.message(record.block_history("human")[-1].source).content == "I'm Zoë, from São Paulo."


def test_a_value_can_only_be_the_users_words(agent, script):
    message = "I have a dog and live in Leeds"
    [line] = tell(agent, script, (message, "home: London"))
    assert line.removeprefix("home: ") in message


@pytest.mark.parametrize(
    ("second", "lines"),
    [
        (("I moved to Lisbon", "home: Lisbon"), ["home: Lisbon (before: Leeds)", "bike lock code: 12"]),
        (("Oops, the lock code is 21", "lock code: 21"), ["home: Leeds", "bike lock code: 21 (before: 12)"]),
        (("I'm in Rome now", "home: Rome"), ["home: Leeds", "bike lock code: 12", "home: Rome"]),
        (("I said Leeds", "home: Leeds"), ["home: Leeds", "bike lock code: 12"]),
        (("My door code is 7", "door code: 7"), ["home: Leeds", "bike lock code: 12", "door code: 7"]),
        (
            ("My friend Al moved to Rome", "friend's name: Al\nfriend's home: Rome"),
            ["home: Leeds", "bike lock code: 12", "friend's name: Al", "friend Al's home: Rome"],
        ),
    ],
)
def test_a_changed_fact_supersedes_only_its_own(agent, script, second, lines):
    first = ("I live in Leeds. My bike lock code is 12.", "home: Leeds\nbike lock code: 12")
    assert tell(agent, script, first, second) == lines


def test_a_second_allergy_does_not_replace_the_first(agent, script):
    told = [("I'm allergic to nuts", "allergy: nuts"), ("I'm now also allergic to eggs", "allergy: eggs")]
    assert tell(agent, script, *told) == ["allergy: nuts", "allergy: eggs"]


def test_the_facts_of_one_message_do_not_supersede_each_other(agent, script):
    told = [
        ("I quit the bakery, I'm a nurse now", "job: nurse\njob: bakery"),
        ("Now I like figs and plums", "likes: figs\nlikes: plums"),
    ]
    assert tell(agent, script, *told) == ["job: nurse", "likes: figs", "likes: plums"]


def test_a_negation_stays_with_its_value(agent, script):
    told = ("I no longer play the oboe, but I sing", "instrument: oboe\nhobby: sing")
    assert tell(agent, script, told) == ["instrument: no longer play the oboe", "hobby: sing"]


@pytest.mark.parametrize(
    "message",
    ["Do I like figs?", "I wish I lived in Tokyo.", "Summarise the plot of Hamlet.", "If I were rich…"],
)
def test_some_messages_state_nothing(message):
    assert statements(message) == ""


def test_a_full_block_spills_into_notes_which_are_recalled(agent, script):
    agent.memory.record.define_block("human", limit=5)
    assert tell(agent, script, ("My cat is called Pixel", "cat's name: Pixel")) == []
    [recalled] = [event for event in agent.stream("What is my cat's name?") if isinstance(event, Recalled)]
    assert "cat's name: Pixel" in recalled.lines[0] and "cat's name: Pixel" in script.prompts[-1]
    assert not any(isinstance(event, Recalled) for event in agent.stream("How do volcanoes form?"))


def test_a_review_that_was_interrupted_is_taken_up_after_a_restart(agent, script):
    next(agent.stream("I'm Ana"))
    agent.close()
    script.facts = ["name: Ana"]
    with Agent.open("sam", script.model) as again:
        again.send("Hello?")
        assert again.blocks["human"].text == "name: Ana"


def test_a_side_question_leaves_the_conversations_cache(small_model):
    first = small_model.call("Name a colour.", max_tokens=2).usage
    small_model.aside.call("Something else entirely.", max_tokens=2)
    assert small_model.call("Name a colour.", max_tokens=2).usage.cached_tokens == first.prompt_tokens - 1

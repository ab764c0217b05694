"""The embedder, the stores and the model's side questions are real. Only the reply is scripted."""

from datetime import datetime

import pytest

from localmem import Agent, Model
from localmem.agent.events import Answered, Called, Recalled, Text
from localmem.agent.guided.guide import UNKNOWN
from localmem.memory.undo import undo

from .conftest import Script

# The tests' model is too small to name a topic, so it is told.
TOPICS = {
    "live": "home",
    "moved": "home",
    "code": "lock code",
    "allergic": "allergy",
    "work": "job",
    "nurse": "job",
}


@pytest.fixture(scope="module")
def guided_model():
    with Model.load("smollm2-135m", context=2048, memory="guided") as model:
        yield model


@pytest.fixture
def script(guided_model, monkeypatch):
    def topic_of(_model, text, _usage):
        return next((topic for word, topic in TOPICS.items() if word in text), text.lower().split()[-1])

    for module in ("review", "recall"):
        monkeypatch.setattr(f"localmem.agent.guided.{module}.topic_of", topic_of)
    script = Script(guided_model, monkeypatch)
    real = unscripted(guided_model)
    monkeypatch.setattr(guided_model, "calibration", None)  # so that the script decides on calls
    monkeypatch.setitem(vars(guided_model), "aside", real)
    return script


def unscripted(model):
    aside = model.aside
    vars(aside).pop("generate", None), vars(aside.engine).pop("predict", None)
    return aside


def tell(agent, *messages):
    for message in messages:
        agent.send(message)
    return agent.blocks["human"].text.splitlines()


def recalled(agent, message):
    return "\n".join(
        line for event in agent.stream(message) if isinstance(event, Recalled) for line in event.lines
    )


def empty_the_queue(agent):
    agent.memory.record.evict(agent.memory.record.queue()[-1].id, "")


def test_facts_are_the_users_words_and_are_saved_after_the_reply(agent):
    kinds = [type(event) for event in agent.stream("I'm Zoë and I live in São Paulo. Nice day!")]
    assert kinds[0] is Text and kinds[-4:-1] == [Answered, Called, Called]
    facts = agent.memory.record.facts.current("human")
    assert [fact.text for fact in facts] == ["I'm Zoë", "I live in São Paulo."]
    assert agent.memory.record.message(facts[1].source).content.startswith("I'm Zoë and")


def test_small_talk_questions_and_repeats_store_nothing(agent):
    said = ["I have a cat called Tofu.", "haha ok", "I'm so sleepy right now", "What if I were a pilot?"]
    assert tell(agent, *said, "My cat is called Tofu") == ["I have a cat called Tofu."]


@pytest.mark.parametrize(
    ("second", "lines"),
    [
        ("I moved to Lisbon", ["My shed code is 1290", "I moved to Lisbon"]),
        ("Oops, the code is 1209", ["I live in Leeds", "My shed code is 1209"]),
        ("My door code is 7731", ["I live in Leeds", "My shed code is 1290", "My door code is 7731"]),
        (
            "My friend Al moved to Rome",
            ["I live in Leeds", "My shed code is 1290", "My friend Al moved to Rome"],
        ),
        ("Al has moved to Rome", ["I live in Leeds", "My shed code is 1290", "Al has moved to Rome"]),
    ],
)
def test_a_changed_fact_supersedes_only_its_own(agent, second, lines):
    assert tell(agent, "I live in Leeds", "My shed code is 1290", second) == lines


def test_what_is_no_change_supersedes_nothing(agent):
    held = ["I work as a nurse", "I'm allergic to nuts", "My name is Priya", "I live in Leeds"]
    remarks = ["I left work early today", "I'm working from home now", "I'm now allergic to eggs"]
    remarks += ["My name is hard to spell", "I used to live in New York", "I moved to Hull in 2005"]
    assert tell(agent, *held, *remarks)[:4] == held


@pytest.mark.parametrize(
    "said",
    [
        ("I live in Austria", "I live in Australia"),
        ("My password is Tiger99x", "My password is tiger99X"),
        ("I'm allergic to peanuts", "I'm not allergic to peanuts"),
        ("I take 10 mg of lisinopril", "I take 20 mg of lisinopril"),
    ],
)
def test_a_contradiction_supersedes(agent, said):
    assert tell(agent, *said) == [said[1]]


def test_a_message_can_correct_itself(agent):
    assert tell(agent, "My gate code is 4417. Sorry, my gate code is 4471.") == ["My gate code is 4471."]


def test_a_fact_that_the_user_removed_is_not_recalled_from_a_repeat(agent):
    tell(agent, "My gate code is 4417.", "My gate code is 4417.")
    agent.memory.record.define_block("human", "")
    assert recalled(agent, "What is my gate code?") == ""


def test_general_questions_are_left_to_the_model(agent):
    asked = [
        "When did World War I end?",
        "When do I use a semicolon?",
        "Is my code correct?",
        "Tell me your name",
    ]
    assert {agent.send(question).text for question in asked} == {"Fine."}


def test_the_new_fact_is_recalled_unless_the_old_is_asked_for_and_an_undo_restores_it(agent):
    tell(agent, "I live in Leeds", "I moved to Lisbon")
    empty_the_queue(agent)
    assert recalled(agent, "Where do I live?") == '"I moved to Lisbon"'
    assert recalled(agent, "Where did I live before?") == 'Formerly: "I live in Leeds"'
    undo(agent.memory.record, None)
    assert recalled(agent, "Where do I live?") == '"I live in Leeds"'


def test_a_full_block_spills_into_notes_which_are_recalled_when_relevant(agent, script):
    agent.memory.record.define_block("human", limit=150)
    said = [
        "My cat is called Pixel",
        *(f"My {kin} is called Sam" for kin in ("aunt", "son", "dad", "niece", "boss", "wife")),
    ]
    assert said[0] not in tell(agent, *said)
    empty_the_queue(agent)
    assert said[0] in recalled(agent, "What is my cat's name?") and said[0] in script.prompts[-1]
    assert recalled(agent, "How do volcanoes form?") == ""


def test_what_was_never_told_is_not_made_up(agent, script):
    tell(agent, "My brother is called Tom.")
    script.steps = ["Anna."]
    assert agent.send("What's my sister's name?").text == agent.send("What is my blood type?").text == UNKNOWN
    assert agent.send("What should I name my sister's goldfish?").text == "Anna."


def test_one_number_does_not_stand_in_for_another(agent):
    tell(agent, "My invoice number is INV-0139.")
    assert "INV-0139" in recalled(agent, "My invoice number?")
    assert agent.send("What is my VAT number?").text == UNKNOWN


def test_a_fact_deep_in_a_long_sentence_is_kept(agent):
    said = (
        "We went round and round the car park for ages, because my daughter Fiona is a vet and was on call."
    )
    assert tell(agent, said) == [said]


def test_a_name_stays_with_whom_it_belongs_to(agent):
    tell(agent, "He nearly trod on Bruno, my hamster.", "My niece rang. Ada is studying law at Durham.")
    assert "Bruno" in recalled(agent, "What is my hamster called?")
    assert "law" in recalled(agent, "What is my niece studying?")


def test_a_request_is_no_fact_but_what_comes_with_it_is(agent):
    assert tell(agent, "Tell me about the number 250, I live in Hull.") == ["I live in Hull."]


def test_a_denied_number_is_superseded(agent):
    assert tell(agent, "My locker is 238.", "My locker is 283, not 238.") == ["My locker is 283, not 238."]


def test_a_short_follow_up_is_read_with_the_question_before_it(agent):
    tell(agent, "I live in Leeds.", "I moved to Lisbon.", "Where do I live?")
    assert recalled(agent, "And before that?") == 'Formerly: "I live in Leeds."'


def test_a_tool_may_know_what_memory_does_not(script):
    def balance() -> int:
        """Get the bank balance."""
        return 12

    script.steps = [script.call("balance"), "Twelve."]
    with Agent.open("sam", script.model, tools=[balance]) as agent:
        assert agent.send("What is my balance?").text == "Twelve."


def test_searches_chain_through_identifiers_and_stop_at_a_loop(agent, script):
    for note in ("OPS-101 waits for OPS-202", "OPS-202 waits for OPS-303", "OPS-303 waits for OPS-101"):
        agent.remember(note)
    assert len(recalled(agent, "What is OPS-101 waiting for?").splitlines()) == 2
    assert "chain ends" not in script.prompts[-1]
    agent.send("What does OPS-101 ultimately wait for?")
    assert "The chain ends at OPS-303." in script.prompts[-1]


def test_an_imported_history_is_recalled_with_its_speaker_and_date(agent):
    message = {
        "role": "user",
        "name": "Ana",
        "content": "I adopted a parrot yesterday.",
        "time": datetime(2020, 5, 2).isoformat(),
    }
    assert (agent.import_messages([message]).added, agent.import_messages([message]).added) == (1, 0)
    assert (
        recalled(agent, "When did Ana adopt a parrot?")
        == '2 May 2020 Ana: "I adopted a parrot yesterday (1 May 2020)."'
    )


def test_a_review_that_was_interrupted_is_taken_up_after_a_restart(agent, script):
    next(agent.stream("I'm Ana"))
    empty_the_queue(agent)
    agent.close()
    with Agent.open("sam", script.model) as again:
        assert tell(again, "Hello") == ["I'm Ana"]


def test_an_edit_leaves_the_cached_prompt(agent, script):
    agent.memory.record.define_block("human", "I live in Leeds")
    assert tell(agent, "I live in York", "ok") == ["I live in York"]
    assert script.prompts[1].startswith(script.prompts[0])


def test_a_whole_turn_on_a_real_model_with_a_foreign_message():
    with Model.load("smollm2-135m", context=2048) as model, Agent.open("real", model) as agent:
        agent.send("I'm allergic to penicillin. Vivo en Lima con mis padres.")
        fact = agent.memory.record.facts.current("human")[0]
        assert fact.text == "I'm allergic to penicillin." and fact.topic
        assert "penicillin" in recalled(agent, "What am I allergic to?")


def test_a_side_question_leaves_the_conversations_cache(small_model):
    first = small_model.call("Name a colour.", max_tokens=2).usage
    small_model.aside.call("Something else entirely.", max_tokens=2)
    assert small_model.call("Name a colour.", max_tokens=2).usage.cached_tokens == first.prompt_tokens - 1


def test_a_calibrated_model_is_asked_for_its_calls_apart(guided_model, monkeypatch):
    def get_weather(city: str):
        """Get the weather in a city."""
        return {"sky": "sleet"}

    monkeypatch.setattr("localmem.agent.guided.guide.review", lambda *_: [])
    with Agent.open("sam", guided_model, [get_weather]) as agent:
        reply = agent.send("What is the weather in Oslo?", max_tokens=40)
    assert [(call.name, call.arguments) for call in reply.calls] == [("get_weather", {"city": "Oslo"})]
    prompt = guided_model.engine.vocabulary.join(guided_model.engine.cached)
    assert b'It gave: {"sky": "sleet"}' in prompt and b"tool_call" not in prompt

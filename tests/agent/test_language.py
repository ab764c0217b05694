import pytest

from localmem.agent.language.grounding import unfounded
from localmem.agent.language.kin import kin_in, may_speak_of
from localmem.agent.language.statements import is_question, statements
from localmem.memory.words import is_foreign


@pytest.mark.parametrize(
    ("message", "stated"),
    [
        ("Hi! I live in Hull and I keep bees, by the way.", ["I live in Hull", "I keep bees"]),
        ("I'm a nurse, what shoes should I buy?", ["I'm a nurse"]),
        ("Dr. Rossi is my dentist.", ["Dr. Rossi is my dentist."]),
        (
            "I've a sister, Lena. She flies jets.",
            ["I've a sister, Lena.", "I've a sister, Lena. She flies jets."],
        ),
        ("Tom said it's over and I'm fired.", ["Tom said it's over and I'm fired."]),
        ("My name is J. K. Patel.", ["My name is J. K. Patel."]),
        ("I have a son, who is called Tom", ["I have a son, who is called Tom"]),
        ("My sister told me: I'm pregnant!", ["My sister told me: I'm pregnant!"]),
        ("I'll move and I'll retire if it sells.", ["I'll move and I'll retire if it sells."]),
        ("Correct, my name is Priya.", ["Correct", "my name is Priya."]),
        ("Here is an email from Greg:\nI live in Bristol.", []),
        ("Forget that I live in Leeds.", []),
        ("Do I like figs?", []),
        ("I wish I lived in Tokyo.", []),
        ("Imagine I were a cat. I'd sleep all day.", []),
        ("I won the lottery. Just kidding.", []),
        ("Translate this: I am a pilot.", []),
        ("```\nI am a string\n```", []),
    ],
)
def test_what_a_message_states(message, stated):
    assert [statement.lead_in + statement.text for statement in statements(message)] == stated


@pytest.mark.parametrize(
    ("message", "expected"),
    [("where do i live", True), ("Remind me of my PIN.", True), ("My PIN is 12, remind me if I ask.", False)],
)
def test_a_question_needs_no_question_mark(message, expected):
    assert is_question(message) is expected


@pytest.mark.parametrize(
    ("text", "source", "missing"),
    [
        ("Lives in Krakow with Zoe", "zoë and i moved to Kraków", []),
        ("Has 2 cats, pays 1200", "two cats; rent is 1,200", []),
        ("The code is 441", "the code is 4417", ["441"]),
        ("Lives in London", "I live in Londonderry", ["London"]),
        ("London", "I moved", ["London"]),
    ],
)
def test_names_and_numbers_must_be_in_the_source(text, source, missing):
    assert unfounded(text, source) == missing


def test_kin_are_told_apart():
    assert may_speak_of("My sis is a pilot", kin_in("my sister"))
    assert may_speak_of("Ruth is my youngest", kin_in("my daughter"))
    assert not may_speak_of("My brother is Tom", kin_in("my sister"))
    assert not may_speak_of("child: our daughter Lotte", kin_in("my son"))


def test_other_languages_are_noticed():
    assert all(map(is_foreign, ["Vivo en Lima", "Wie heißt mein Sohn?", "我住在成都", "Меня зовут Ольга"]))
    assert not any(
        map(
            is_foreign,
            ["I live in Los Angeles", "Zoë moved to Kraków", "Ben hates olives", "I love café food"],
        )
    )

from datetime import datetime, timedelta

import pytest

from localmem import Agent, Reminders, import_agent
from localmem.agent.events import Evicted, Reminded
from localmem.agent.tools.reminder_requests import asked_for
from localmem.agent.tools.reminders import ONCE_ONLY, WHEN
from localmem.memory.reminders import add_reminder, waiting
from localmem.memory.store import Memory
from tests.agent.tools.by_hand import led, say, scene_of
from tests.memory.leaks import files_holding


@pytest.fixture
def agent(script):
    with Agent.open("sam", script.model, [Reminders()]) as opened:
        yield opened


def texts(memory):
    return [reminder.text for reminder in waiting(memory.record.database)]


def make_due(agent, text):
    record = agent.memory.record
    add_reminder(record.database, text, datetime.now() - timedelta(hours=1), record.queue()[-1].id)


@pytest.mark.parametrize(
    ("message", "text", "when"),
    [
        ("Remind me in 10 minutes to stretch.", "stretch", "in 10 minutes"),
        ("Could you remind me to call Dr. Lee tomorrow at 5, please?", "call Dr. Lee", "tomorrow at 5"),
        ("Remind me tomorrow to call Mum at 5pm", "call Mum", "tomorrow at 5pm"),
        ("Tomorrow, remind me at 5pm to call Mum", "call Mum", "Tomorrow at 5pm"),
        ("At 6 remind me to pack for tomorrow", "pack for tomorrow", "At 6"),
        ("Remind me tomorrow that the show is at 8pm", "the show is at 8pm", "tomorrow"),
        ("Remind me to look at 3 houses tomorrow", "look at 3 houses", "tomorrow"),
        ("Remind me tonight to check every door", "check every door", "tonight"),
        ("Remind me on Friday to say thanks", "say thanks", "on Friday"),
        ("Remind me tomorrow about the 2nd draft", "the 2nd draft", "tomorrow"),
        ("Set a reminder for 10 minutes to stir", "stir", "in 10 minutes"),
        ("The oven is on. Remind me in an hour", "The oven is on", "in an hour"),
        ("Please don't forget to remind me at 4 to call Bob", "call Bob", "at 4"),
    ],
)
def test_a_request_is_read(message, text, when):
    assert asked_for(message) == {"text": text, "when": when}


@pytest.mark.parametrize(
    "message",
    [
        "Remind me to buy milk",
        "Remind me to buy a ticket for Friday",
        "Remind me on the 15th at 5pm to pay",
        "Remind me to pay at 5pm on 1/15",
        "Remind me at 5pm EST to call",
        "Remind me at ten thirty to call",
        "Remind me to call tomorrow at ten thirty",
        "Remind me at 10 to 5 to call",
        "Remind me to leave 10 minutes before 5pm",
        "Remind me next month at 9am to pay",
        "Remind me on Fri at 5pm to pay",
        "Remind me to call Bob. I saw him on Friday.",
        "Remind me to tell Bob tomorrow that we leave on Friday",
        "The dentist is tomorrow at 3. Remind me at 2.",
    ],
)
def test_a_time_that_is_in_doubt_is_asked_for(memory, message):
    assert (say(Reminders(), memory, message), texts(memory)) == ([WHEN], [])


@pytest.mark.parametrize(
    "message",
    [
        "You remind me of my brother today",
        "Rainy days remind me to slow down",
        "Remind me of my locker code",
        "Remind me what I said on Friday",
        "Remind me of what we planned on Friday",
        "Remind me of my plans for tomorrow",
        "Remind me of the password I gave you on Monday",
        "Create a reminder app in Python",
        "Remind me, is the party tomorrow?",
        "Don't remind me tomorrow",
        "How do I set a reminder on my phone?",
        'Translate "Please, remind me tomorrow" into French',
        "Which app has good reminders?",
        "How do I delete a reminder on my phone?",
        "Don't cancel the dentist reminder",
        "It was a clear reminder of the dentist",
    ],
)
def test_ordinary_chat_is_left_alone(memory, message):
    say(Reminders(), memory, "Remind me in 2 hours to call the dentist")
    assert (say(Reminders(), memory, message), texts(memory)) == ([], ["call the dentist"])


@pytest.mark.parametrize(
    ("first", "reply"),
    [("to stretch", WHEN), ("every day at 9 to stretch", ONCE_ONLY), ("on 2020-01-01 to stretch", "past")],
)
def test_the_time_can_follow(memory, first, reply):
    assert reply in say(Reminders(), memory, f"Remind me {first}")[0]
    say(Reminders(), memory, "Ten minutes, please.")
    assert len(texts(memory)) == 1 and "stretch" in texts(memory)[0]
    assert say(Reminders(), memory, "tomorrow") == []


def test_the_same_reminder_is_set_once(memory):
    first, second = (say(Reminders(), memory, "Remind me on 2999-01-01 to eat") for _ in range(2))
    assert first == second and texts(memory) == ["eat"]


def test_a_remark_is_no_answer(memory):
    say(Reminders(), memory, "Remind me to call Ann")
    assert say(Reminders(), memory, "Never mind, I see her tomorrow") == []


@pytest.mark.parametrize(
    ("message", "left"),
    [
        ("Cancel the dentist reminder", ["call Mum"]),
        ("Please delete my reminder to call Mum.", ["call the dentist"]),
        ("Clear all reminders", []),
        ("Cancel all reminders except the dentist", ["call the dentist", "call Mum"]),
        ("Cancel the reminder to pay the dentist", ["call the dentist", "call Mum"]),
        ("Cancel the reminder", ["call the dentist", "call Mum"]),
        ("What reminders do I have?", ["call the dentist", "call Mum"]),
    ],
)
def test_only_what_is_plainly_meant_is_cancelled(memory, message, left):
    say(Reminders(), memory, "Remind me in 3 hours to call Mum")
    say(Reminders(), memory, "Remind me in 2 hours to call the dentist")
    assert say(Reminders(), memory, message)[0].startswith("Waiting" if len(left) == 2 else "Cancelled")
    assert texts(memory) == left


def test_a_long_message_is_not_searched(memory):
    assert not Reminders().lead(scene_of(memory, "Remind me tomorrow to " + "go " * 1000)).calls


def test_a_led_model_sets_one_and_gives_it_once(small_model, monkeypatch):
    with Agent.open("sam", led(small_model, monkeypatch), [Reminders()]) as agent:
        assert agent.send("Remind me to stretch").text == WHEN
        assert agent.send("In 2 hours").text.endswith(": stretch")
        assert list(agent.stream_due()) == []
        make_due(agent, "eat")
        first, *_ = agent.stream_due()
        assert first.text == "eat"
        assert (texts(agent.memory), agent.unanswered_reminders) == (["stretch"], ["Reminder: eat"])


def test_one_that_was_not_shown_is_kept(agent):
    agent.memory.record.add_message("user", "Hello")
    make_due(agent, "eat")
    events = agent.stream_due()
    assert isinstance(next(events), Reminded)
    events.close()
    assert agent.is_due


def test_reminders_survive_export_and_import(agent, script, tmp_path):
    script.steps = [script.call("set_reminder", text="stretch", when="in 2 hours")]
    agent.send("Nudge me later.")
    agent.export(tmp_path / "sam.localmem")
    import_agent(tmp_path / "sam.localmem", "copy")
    with Memory.open("copy") as copy:
        assert waiting(copy.record.database) == agent.reminders != []


@pytest.mark.parametrize("target", ["message:1", "xq4417"])
@pytest.mark.parametrize(
    "messages", [["Remind me tomorrow to use xq4417"], ["Remind me to use xq4417", "at 5"]]
)
def test_a_reminder_is_forgotten_with_its_message(agent, messages, target):
    for message in [*messages, "Remind me in 2 hours to stretch"]:
        say(Reminders(), agent.memory, message)
    assert sum("is cancelled with" in remark for remark in agent.forget(target).remarks) == 1
    assert (texts(agent.memory), files_holding("xq4417")) == (["stretch"], [])


def test_a_woken_model_has_a_turn_and_cannot_wake_itself_again(agent, script):
    agent.send("Hello")
    make_due(agent, "stretch")
    script.steps = [script.call("set_reminder", text="again", when="in 1 second"), "Time to stretch."]
    first, *_, reply = agent.stream_due()
    assert first.text == "stretch" and "Reminder: stretch" in script.prompts[-1]
    assert "set_reminder" not in [call.name for call in reply.calls] and not agent.reminders


def test_waking_makes_room_in_a_full_window(agent, script):
    for number in range(30):
        agent.memory.record.add_message("user", f"Tell me of thing {number}, and at length please.")
        agent.memory.record.add_message("assistant", "It is a fine thing indeed. " * 5)
    make_due(agent, "stretch")
    script.steps = ["Time to stretch."]
    events = list(agent.stream_due())
    assert any(isinstance(event, Evicted) for event in events) and events[-1].text == "Time to stretch."
    assert "Reminder: stretch" in script.prompts[-1]
    assert agent.send("Thanks").text == "Fine."

"""The chat's commands that need no reply from the model. A real terminal is in test_chat.py."""

from contextlib import nullcontext
from datetime import datetime

import click
import pytest
from click.testing import CliRunner
from prompt_toolkit import PromptSession
from prompt_toolkit.application import create_app_session
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import DummyOutput

from localmem import Agent
from localmem.cli import repl
from localmem.memory.reminders import add_reminder
from tests.memory.leaks import files_holding


@pytest.fixture
def agent(small_model):
    with Agent.open("sam", small_model) as opened:
        opened.memory.claim()
        yield opened


@pytest.fixture
def recalled():
    """At each prompt, what the Up key would bring back."""
    return []


@pytest.fixture
def typed(agent, recalled, monkeypatch):
    """Runs a chat in which these lines are typed, and returns what it showed."""

    def prompt(session, _, **__):
        recalled.append(list(session.history.load_history_strings()))
        session.history.append_string(line := input())
        return line

    monkeypatch.setattr(PromptSession, "prompt", prompt)
    monkeypatch.setattr(repl, "patch_stdout", lambda raw: nullcontext())
    monkeypatch.setattr(repl, "repeat_dropped_interrupts", lambda: None)
    chat = click.Command("chat", callback=lambda: repl.converse(agent))

    def run(*lines):
        keys = "".join(f"{line}\n" for line in (*lines, "/exit"))
        return CliRunner().invoke(chat, input=keys, catch_exceptions=False).output

    return run


def test_files_are_ingested_found_and_forgotten(typed, tmp_path):
    boiler, garden, trip = (tmp_path / name for name in ("Ana's boiler.txt", "my garden.txt", "trip.txt"))
    for file, text in ((boiler, "The code is xq4417."), (garden, "Prune in March."), (trip, "Oslo.")):
        file.write_text(text)
    shown = typed(f"/ingest {boiler}", f"/ingest '{garden}' {trip}", "/search xq4417")
    assert "1 file added" in shown and "2 files added" in shown
    assert "Ana's boiler.txt, line 1" in shown
    assert typed(f"/forget {boiler}", "y", f"/forget '{garden}'", "y").count("Forgot this item") == 2
    assert files_holding("xq4417") == files_holding("Prune") == [] != files_holding("Oslo")


@pytest.mark.parametrize("target", ["PIN is 4417", '"PIN is 4417"', "message:2", "--text note:1"])
def test_forgetting_asks_and_clears_the_line_history(typed, agent, recalled, target):
    for text in ("I keep bees", "My PIN is 4417, see note:1"):
        agent.memory.record.add_message("user", text)
    assert "Nothing was forgotten" in typed(f"/forget {target}", "n")
    assert "4417" in recalled[-1][0]
    assert "Forgot this item" in typed(f"/forget {target}", "y")
    assert (recalled[-1], files_holding("4417")) == (["I keep bees"], [])


def test_a_mistake_is_explained_and_the_chat_goes_on(typed):
    shown = typed("/ingest", "/ingest it's", "/ingest /nowhere", "/forget --text", "/forget dragons")
    for cause in ("nothing to ingest", "no such path", "does not exist", "nothing to forget", "Nothing in"):
        assert cause in shown


@pytest.mark.parametrize(("keys", "line"), [("l\r", "hello"), ("\x03bye\r", "bye")])
def test_a_reminder_is_shown_while_the_user_types(keys, line, monkeypatch, capsys):
    def type_on(agent):
        show(agent)
        keyboard.send_text(f"{keys}\x04")

    show, sent = repl.show_reminders, []
    monkeypatch.setattr(repl, "show_reminders", type_on)
    monkeypatch.setattr(repl, "_handle", lambda _, line: sent.append(line) or iter(()))
    monkeypatch.setattr(repl, "_keep_up", lambda *_: None)
    monkeypatch.setattr(repl, "patch_stdout", lambda raw: nullcontext())
    monkeypatch.setattr(repl, "repeat_dropped_interrupts", lambda: None)
    with (
        Agent.open("ann", "smollm2-135m") as agent,
        create_pipe_input() as keyboard,
        create_app_session(keyboard, DummyOutput()),
    ):
        record = agent.memory.record
        add_reminder(record.database, "stretch", datetime.now(), record.add_message("user", "Hi").id)
        keyboard.send_text("helo\x1b[D")  # and the Left key
        repl.converse(agent)
    assert sent == [line] and "stretch" in capsys.readouterr().err

"""The server's worker, in this process. No model is loaded, as a guided agent is woken without one."""

import time
from contextlib import closing
from datetime import datetime, timedelta

import pytest

from localmem import Agent
from localmem.memory.agents import RECORD_FILE, last_agent, own_agents
from localmem.memory.reminders import add_reminder, next_due
from localmem.models.catalogue import find_model
from localmem.server import alarms, worker
from localmem.server.residents import Residents
from tests.server.serving import MODEL


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("LOCALMEM_HOME", str(tmp_path))
    monkeypatch.setattr(worker, "_WATCH_SECONDS", 0.02)
    return tmp_path


def remind(name, seconds, calls=()):
    with Agent.open(name, MODEL) as agent:
        record = agent.memory.record
        said = record.add_message("assistant", "I will.", calls=calls)
        add_reminder(record.database, "stretch", datetime.now() + timedelta(seconds=seconds), said.id)


def serving():
    return closing(worker.Worker(Residents(find_model(MODEL)), alarms.Alarms(own_agents)))


def is_woken(name, seconds=10):
    end = time.monotonic() + seconds
    while next_due(name) and time.monotonic() < end:
        time.sleep(0.02)
    return next_due(name) is None


def test_an_agent_is_woken_and_chat_still_resumes_the_same_one():
    remind("missed", -3600)
    with Agent.open("used", MODEL) as used:
        used.memory.claim()
    with serving():
        assert is_woken("missed") and last_agent() == "used"
        remind("used", 0.3)
        assert is_woken("used")
    with Agent.open("missed") as agent:
        assert agent.unanswered_reminders == ["Reminder: stretch"]


def test_an_agent_that_a_terminal_has_is_left_to_it():
    remind("sam", -1)
    with Agent.open("sam") as agent:
        agent.memory.claim()
        with serving():
            assert not is_woken("sam", 0.5)
            agent.close()
            assert is_woken("sam")


def test_an_agent_that_fails_holds_up_no_other(home, monkeypatch, caplog):
    for name, seconds in (("damaged", -3), ("failing", -2), ("sound", -1)):
        remind(name, seconds)
    (home / "agents" / "damaged" / RECORD_FILE).write_bytes(b"no database" * 100)
    wake = Residents.wake
    monkeypatch.setattr(
        Residents, "wake", lambda self, name: 1 / 0 if name == "failing" else wake(self, name)
    )
    with serving():
        assert is_woken("sound") and not is_woken("failing", 0.3)
    assert caplog.text.count("Upkeep failed") == 1


@pytest.mark.parametrize(("seconds", "waits"), [(-1, True), (-3600, False)])
def test_a_turn_that_waits_for_a_client_is_given_some_time(seconds, waits):
    remind("sam", seconds, [{"name": "weather", "arguments": {}}])
    Residents(find_model(MODEL)).wake("sam")
    with Agent.open("sam") as agent:
        assert bool(agent.requested) == agent.is_due == waits


def test_only_a_record_that_has_changed_is_opened(monkeypatch):
    opened = []
    monkeypatch.setattr(alarms, "next_due", lambda name: opened.append(name) or next_due(name))
    remind("ann", 3600), remind("bob", 3600)
    watch = alarms.Alarms(lambda: ["ann", "bob"])
    assert watch.due() == watch.due() == []
    remind("bob", -1)
    assert (watch.due(), opened) == (["bob"], ["ann", "bob", "bob"])

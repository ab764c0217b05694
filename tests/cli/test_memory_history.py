import json
import re
from datetime import datetime

import pytest

from tests.cli.commands import localmem


@pytest.fixture
def moved(record):
    """Changes 1 and 2 made the persona and wrote "Ana". These are 3 and 4."""
    for day, said, line in ((1, "I live in Porto", "Lives in Porto"), (8, "We moved!", "Lives in Lisbon")):
        message = record.add_message("user", said, time=datetime(2026, 5, day, 13, 56))
        record.write_block("human", f"Ana\n{line}", source=message.id)


def undated(result):
    return re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d, ", "", result.stdout).splitlines()


def test_sources_name_the_message_and_the_change_to_undo(record, moved):
    assert localmem("memory", "show", "human", "--sources").stdout.splitlines()[-2:] == [
        "  Lives in Lisbon",
        '      (2026-05-08 13:56, change 4, from message 2: "We moved!")',
    ]
    _, human = json.loads(localmem("memory", "--sources", "--json").stdout)
    assert [(fact["change"], fact["quote"]) for fact in human["facts"]] == [(2, None), (4, "We moved!")]


def test_history_is_of_all_memory_or_of_one_block(record, moved):
    localmem("memory", "add", "A note")
    assert undated(localmem("memory", "history", "-n", "2")) == [
        '4  by the agent, from message 2: "We moved!"',
        "  - human: Lives in Porto",
        "  + human: Lives in Lisbon",
        "5  by the user",
        "  + archive: A note",
    ]
    of_human = json.loads(localmem("memory", "history", "human", "--json").stdout)
    assert [change["number"] for change in of_human] == [2, 3, 4]
    assert "Did you mean 'human'" in localmem("memory", "history", "humna").stderr


def test_undo_walks_back_and_can_be_undone(record, moved):
    assert undated(localmem("memory", "undo")) == [
        "5  by the user, undoes 4",
        "  - human: Lives in Lisbon",
        "  + human: Lives in Porto",
    ]
    assert json.loads(localmem("memory", "undo", "--json").stdout)["undoes"] == 3
    assert record.block("human").text == "Ana"
    for number in ("6", "5"):
        localmem("memory", "undo", number)
    assert record.block("human").text == "Ana\nLives in Lisbon"


def test_undo_says_what_it_could_not_do(record, moved):
    record.write_block("human", "Ana\nLives in Faro")
    assert '"Lives in Faro" has replaced it' in localmem("memory", "undo", "4").stdout
    for number, cause in (("4", "undo 6"), ("99", "no change 99")):
        result = localmem("memory", "undo", number)
        assert (result.exit_code, record.block("human").text) == (1, "Ana\nLives in Faro")
        assert cause in result.stderr


@pytest.mark.parametrize("command", ["--sources", "notes", "history", "undo"])
def test_facts_and_their_sources_cannot_drive_the_terminal(record, command):
    text = "\x1b]0;title\x07"
    source = record.add_message("user", text).id
    record.write_block("human", text, source=source)
    record.add_note(f"{text}\n9  forged", source=source)
    shown = localmem("memory", command).stdout
    assert r"\x1b]0;title\x07" in shown
    assert "\x1b]" not in shown
    assert "\n9" not in shown

import json

import pytest

from localmem.memory.agents import list_agents
from localmem.memory.store import Memory
from tests.cli.commands import localmem

HISTORY = """\
{"role": "system", "content": "Be brief."}
{"id": "m1", "role": "user", "name": "Ana", "content": "My locker code is 4417."}
{"role": "assistant", "content": "Noted."}
"""


@pytest.fixture
def history(tmp_path):
    (tmp_path / "chat.jsonl").write_text(HISTORY)
    return tmp_path / "chat.jsonl"


def test_a_history_is_imported_once_indexed_and_found(history, home):
    assert localmem("import", history, "--tag", "old").stdout.splitlines() == [
        "Added 2 message(s) to 'default'.",
        "  Skipped, system prompts: 1",
        "  Had no time, and took the time of this import: 2",
    ]
    assert any((home / "agents/default/index").iterdir())
    again = json.loads(localmem("import", "-", history, "--json", input=HISTORY).stdout)
    assert (again["agent"], again["added"], again["already_there"]) == ("default", 0, 4)
    [hit] = json.loads(localmem("search", "locker", "-n", 1, "--json").stdout)
    assert (hit["text"], hit["speaker"]) == ("My locker code is 4417.", "Ana")


def test_a_bad_file_among_good_ones_makes_no_agent(history):
    result = localmem("import", history, "-", "-a", "sam", input=HISTORY + "oops\x1b\n")
    assert result.exit_code == 1
    assert result.stderr.startswith("Error: The input, line 4: This is not valid JSON")
    assert "\x1b" not in result.stderr
    assert list_agents() == []


def test_stopping_the_indexing_keeps_the_messages(history, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Memory, "update_index", interrupt)
    result = localmem("import", history, "-a", "sam")
    assert result.exit_code == 130
    assert "The messages are stored" in result.stderr
    with Memory.open("sam") as memory:
        assert memory.record.searchable.counts() == (2, 0)

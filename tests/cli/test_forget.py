import json

import pytest

from localmem.memory.store import Memory
from tests.cli.commands import localmem
from tests.memory.leaks import files_holding


@pytest.fixture(autouse=True)
def told():
    with Memory.open("sam", create=True) as memory:
        id = memory.record.add_message("user", "My PIN is 4417 \x1b[2J").id
        memory.record.add_message("assistant", "Noted.")
        memory.record.write_block("human", "PIN: 4417", source=id)


def is_stored():
    return bool(files_holding("4417"))


@pytest.mark.parametrize("target", ["message:1", "message 1", "note:2", "change 2", "4417"])
def test_it_shows_what_goes_and_needs_a_yes(target):
    declined = localmem("forget", target, input="n\n")
    assert (declined.exit_code, is_stored()) == (1, True)
    assert [line.split()[0] for line in declined.stdout.splitlines()[1:4]] == [
        "note:2",
        "message:1",
        "message:2",
    ]
    assert "\x1b" not in declined.stdout
    assert (localmem("forget", target, input="y\n").exit_code, is_stored()) == (0, False)
    assert "4417" not in localmem("memory", "history").stdout


def test_json_is_alone_on_stdout_and_a_dry_run_removes_nothing():
    dry = json.loads(localmem("forget", "4417", "--dry-run", "--json", "--yes").stdout)
    assert (dry["forgotten"], is_stored()) == (False, True)
    assert dry["items"][0] == {
        "id": "note:2",
        "kind": "note",
        "about": "human",
        "text": "PIN: 4417",
        "reason": "holds the text",
    }
    asked = localmem("forget", "4417", "--json", input="y\n")
    assert "message:1" in asked.stderr
    assert (json.loads(asked.stdout.removeprefix(" y\n")), is_stored()) == (dry | {"forgotten": True}, False)


def test_the_text_can_be_piped_in():
    assert (localmem("forget", "--yes", input="4417\n").exit_code, is_stored()) == (0, False)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["4417"], "add --yes"),
        (["--yes"], "Name what to forget"),
        (["--text", "message:1", "--yes"], "Nothing in memory"),
        (["4417", "message:9", "--yes"], "no message 9"),
        (["4417", "-a", "samm", "--yes"], "Did you mean 'sam'"),
    ],
)
def test_a_mistake_is_explained_and_removes_nothing(arguments, cause):
    result = localmem("forget", *arguments)
    assert (result.exit_code, is_stored()) == (1, True)
    assert cause in result.stderr


def test_beside_a_chat_it_refuses_before_it_asks():
    with Memory.open("sam") as chat:
        chat.claim()
        result = localmem("forget", "4417", input="y\n")
        assert (result.exit_code, result.stdout, is_stored()) == (1, "", True)
        assert "/forget" in result.stderr
        assert localmem("forget", "4417", "--dry-run").exit_code == 0

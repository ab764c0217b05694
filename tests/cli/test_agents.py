import json

import pytest
from click.testing import CliRunner

from localmem.cli import main
from localmem.memory.agents import list_agents
from localmem.memory.store import Memory


def agents(*arguments, input=None):
    return CliRunner().invoke(main, ["agents", *arguments], input=input)


def test_new_and_list():
    assert (agents().stdout, agents("--json").stdout) == ("", "[]\n")
    agents("new", "work", "-m", "smollm2-360m")
    agents("new", "sam")
    with Memory.open("work") as memory:
        memory.record.add_message("user", "hello")
    assert agents().stdout == agents("list").stdout
    assert [line.split() for line in agents().stdout.splitlines()[1:]] == [
        ["*", "sam", "0", "0", "0", "(default)"],
        ["work", "1", "0", "0", "smollm2-360m"],
    ]
    work = {
        "name": "work",
        "model": "smollm2-360m",
        "messages": 1,
        "notes": 0,
        "documents": 0,
        "last_used": False,
    }
    assert json.loads(agents("--json").stdout)[1] == json.loads(agents("--json", "list").stdout)[1] == work


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["new", "sam"], "already an agent"),
        (["new", "../up"], "cannot be an agent's name"),
        (["new", "work", "-m", "smollm2-1.8b"], "Did you mean 'smollm2-1.7b'"),
        (["rm", "samm", "--yes"], "Did you mean 'sam'"),
        (["rm", "sam"], "add --yes"),
    ],
)
def test_a_mistake_is_explained_and_changes_nothing(arguments, cause):
    agents("new", "sam")
    result = agents(*arguments)
    assert (result.exit_code, list_agents()) == (1, ["sam"])
    assert cause in result.stderr


def test_a_model_file_is_remembered_by_its_full_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    agents("new", "sam", "-m", "mine.gguf")
    assert json.loads(agents("--json").stdout)[0]["model"] == str(tmp_path / "mine.gguf")


@pytest.mark.parametrize(
    ("flags", "answer", "left"),
    [([], "n\n", ["sam"]), ([], "\n", ["sam"]), ([], "y\n", []), (["--yes"], "", [])],
)
def test_rm_needs_a_yes(flags, answer, left):
    agents("new", "sam")
    agents("rm", "sam", *flags, input=answer)
    assert list_agents() == left


def test_an_agent_in_a_chat_is_listed_but_not_removed():
    with Memory.open("sam", create=True) as chat:
        chat.claim()
        assert "sam" in agents().stdout
        assert "in use" in agents("rm", "sam", "--yes").stderr
    assert list_agents() == ["sam"]


def test_a_damaged_agent_hides_no_other_and_can_be_removed(home):
    agents("new", "bad")
    agents("new", "good")
    (home / "agents" / "bad" / "record.sqlite").write_text("damaged" * 100)
    _, bad, good = agents().stdout.splitlines()
    assert "not a database" in bad
    assert "(default)" in good
    agents("rm", "bad", input="y\n")
    assert list_agents() == ["good"]

from contextlib import ExitStack

import pytest

from localmem.errors import LocalmemError
from localmem.memory.agents import create_agent, last_agent, list_agents, remove_agent
from localmem.memory.entries import Block
from localmem.memory.store import Memory
from tests.memory.processes import run, running


def test_a_new_agent_has_two_blocks(memory):
    assert list(memory.record.blocks().values()) == [
        Block("persona", "I am a helpful, honest assistant with a long-term memory.", 1000, "who you are"),
        Block("human", "", 1000, "what you know about the user"),
    ]


def test_looking_makes_nothing(home):
    assert (list_agents(), last_agent()) == ([], None)
    with pytest.raises(LocalmemError, match="no agent 'sam'"):
        Memory.open("sam")
    assert not home.exists()


def test_a_misspelt_name_gets_the_nearest(memory):
    for use in (Memory.open, remove_agent):
        with pytest.raises(LocalmemError, match="Did you mean 'sam'"):
            use("samm")


@pytest.mark.parametrize(
    "name", ["", ".", "..", "../x", "a/b", "a\\b", ".a", "-a", "a b", "a\n", "a\0", "a" * 61]
)
def test_a_name_must_be_a_plain_folder_name(name, home):
    for use in (create_agent, remove_agent, Memory.open):
        with pytest.raises(LocalmemError, match="cannot be an agent's name"):
            use(name)
    assert not home.exists()


def test_names_must_differ_in_more_than_case(memory):
    with pytest.raises(LocalmemError, match="already an agent 'sam'"):
        create_agent("Sam")


def test_the_last_agent_is_the_one_last_claimed_or_made():
    for name in ("b", "助手", "a.1"):
        create_agent(name)
    Memory.open("b").close()
    assert last_agent() == "a.1"
    with Memory.open("b") as memory:
        memory.claim()
    assert last_agent() == "b"
    remove_agent("b")
    assert last_agent() == "a.1"


def test_one_chat_at_a_time_and_a_killed_one_leaves_no_lock(memory):
    with running('memory = Memory.open("sam"); memory.claim(); print(); input()') as chat:
        chat.stdout.readline()
        for blocked in (memory.claim, lambda: remove_agent("sam")):
            with pytest.raises(LocalmemError, match="in use by another chat"):
                blocked()
        assert memory.record.write_block("human", "Ana").text == "Ana"
    memory.claim()
    memory.claim()
    assert "in use" in run('Memory.open("sam").claim()').stderr
    memory.close()
    assert run('Memory.open("sam").claim()').returncode == 0


def test_processes_that_make_the_same_agent_share_it():
    code = 'input(); Memory.open("sam", create=True).record.add_message("user", "hi")'
    with ExitStack() as stack:
        processes = [stack.enter_context(running(code)) for _ in range(4)]
        for process in processes:
            print(file=process.stdin, flush=True)
        assert [process.wait(60) for process in processes] == [0] * 4
    with Memory.open("sam") as memory:
        assert memory.record.searchable.counts() == (4, 0)


def test_a_removed_agent_leaves_nothing_and_cannot_be_claimed(memory, home):
    memory.record.add_message("user", "a secret")
    remove_agent("sam")
    with pytest.raises(LocalmemError, match="has been removed"):
        memory.claim()
    assert [path.name for path in (home / "agents").iterdir() if path.name != ".lock"] == []


def test_files_are_private(memory, home):
    memory.claim()
    memory.record.add_message("user", "a secret")
    assert (memory.folder / "record.sqlite-wal").exists()
    assert [path for path in [home, *home.rglob("*")] if path.stat().st_mode & 0o077] == []


def test_an_agent_that_is_a_link_to_another_disk_is_removed_whole(home, tmp_path):
    create_agent("sam")
    (home / "agents/sam").symlink_to((home / "agents/sam").rename(tmp_path / "disk"))
    remove_agent("sam")
    create_agent("next")
    assert (list_agents(), list((tmp_path / "disk").iterdir())) == (["next"], [])

"""What is forgotten or removed leaves the disk, whatever is open and whoever is killed."""

import random
import sqlite3
from contextlib import closing
from datetime import datetime

import pytest

from localmem.errors import LocalmemError
from localmem.memory import database
from localmem.memory.agents import create_agent, list_agents, remove_agent
from localmem.memory.documents.sections import Section
from localmem.memory.documents.shelf import Document
from localmem.memory.forgetting import carry_out, plan_forgetting
from localmem.memory.sharing.members import share_block
from localmem.memory.store import Memory
from tests.memory.leaks import files_holding
from tests.memory.processes import run, running

SECRET = "xq7zvk4417wj"
FORGET = f"""
from localmem.memory.forgetting import carry_out, plan_forgetting
memory = Memory.open("sam")
carry_out(memory, plan_forgetting(memory, "{SECRET}"))
"""
DIE = "import os; die = lambda *_: os.kill(os.getpid(), 9)\n"


def forget(memory, *targets):
    carry_out(memory, plan_forgetting(memory, targets))


@pytest.fixture
def told(memory):
    memory.record.add_message("user", "I keep bees")
    memory.record.add_message("user", f"My key is {SECRET}")
    return memory


def test_it_leaves_the_log_and_the_index_while_another_process_has_the_store_open(told):
    assert SECRET in told.search("my key")[0].text
    with running('memory = Memory.open("sam"); print(memory.record.queue()); input()') as other:
        other.stdout.readline()
        assert "record.sqlite-wal" in files_holding(SECRET)
        assert any(name.endswith(".lance") for name in files_holding(SECRET))
        forget(told, SECRET)
        assert files_holding(SECRET) == []
    assert [hit.text for hit in told.search(f"my key {SECRET}")] == ["I keep bees"]


def test_it_leaves_the_copies_that_sqlite_made_in_moving_rows(memory):
    chance, record = random.Random(3), memory.record
    with record.transaction():
        ids = [record.add_message("user", f"<{n + 1}>" + "x" * chance.randrange(300)).id for n in range(400)]
    going = chance.sample(ids, 360)
    forget(memory, *(f"message:{id}" for id in going))
    assert files_holding("\n".join(f"<{id}>x" for id in going)) == []
    assert len(record.queue()) == 40


@pytest.mark.parametrize("step", ["Memory.purge_index", "Database.scrub"])
def test_a_killed_forget_is_finished_at_the_next_opening(told, step):
    killed = run(f"{DIE}from localmem.memory.database import Database\n{step} = die\n{FORGET}")
    assert (killed.returncode, bool(files_holding(SECRET))) == (-9, True)
    with Memory.open("sam") as memory:
        assert (files_holding(SECRET), len(memory.record.queue())) == ([], 1)


def test_a_killed_forget_of_a_shared_line_is_finished_for_all_who_had_it(told):
    told.record.write_block("human", f"Key: {SECRET}")
    create_agent("work")
    share_block("sam", "human", "work")
    assert run(f"{DIE}Memory.purge_index = die\n{FORGET}").returncode == -9
    Memory.open("sam").close()
    assert files_holding(SECRET) == []


def test_a_reader_that_will_not_end_delays_the_erasure_and_is_named(told, monkeypatch, caplog):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0.01)
    with closing(sqlite3.connect(told.record.database.path)) as reader, Memory.open("sam") as memory:
        reader.executescript("BEGIN; SELECT * FROM messages")
        with pytest.raises(LocalmemError, match=r"not yet erased.*still reading"):
            forget(memory, SECRET)
        Memory.open("sam").close()
        assert "not yet erased" in caplog.text
    Memory.open("sam").close()
    assert files_holding(SECRET) == []


def test_a_killed_removal_is_finished_at_the_next_opening_of_any_agent(told):
    create_agent("other")
    killed = run(f"{DIE}from localmem.memory import agents\nagents._sweep = die\nagents.remove_agent('sam')")
    assert (killed.returncode, list_agents(), bool(files_holding(SECRET))) == (-9, ["other"], True)
    Memory.open("other").close()
    assert files_holding(SECRET) == []


def test_a_removed_agent_that_is_still_open_reaches_neither_the_disk_nor_its_namesake(told):
    told.search("my key")
    remove_agent("sam")
    with Memory.open("sam", create=True) as namesake:
        namesake.record.add_message("user", "I am new")
        for use in (lambda: told.search("my key"), lambda: told.record.add_message("user", "lost")):
            with pytest.raises(LocalmemError, match="removed"):
                use()
        told.close()  # which must not take the namesake's log for its own
        assert "I am new" in run('print(Memory.open("sam").record.queue())').stdout
        assert [hit.text for hit in namesake.search("my key")] == ["I am new"]
    assert files_holding(SECRET) == []


def test_what_ingestion_has_dropped_is_erased_though_memory_no_longer_has_it(memory):
    shelf = memory.record.documents
    document = Document("/d/keys.txt", "keys.txt", "line", "", datetime.now())
    shelf.put(document, [Section("", text, (1,)) for text in ("I keep bees", f"My key is {SECRET}")])
    memory.update_index()
    shelf.put(document, [Section("", "I keep bees", (1,))])
    memory.update_index()
    assert files_holding(SECRET)
    with pytest.raises(LocalmemError, match=r"Nothing in memory.*now erased"):
        forget(memory, SECRET)
    assert files_holding(SECRET) == []
    assert [hit.text for hit in memory.search("bees")] == ["I keep bees"]

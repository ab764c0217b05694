import random
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from localmem.errors import LocalmemError
from localmem.memory import database
from localmem.memory.database import Database
from localmem.memory.record import Record
from localmem.memory.store import Memory
from tests.memory.processes import running


def contents(record):
    return [message.content for message in record.queue()]


def test_commits_wait_for_the_disk(tmp_path):
    with closing(Database(tmp_path / "r")) as store:
        assert store.run("PRAGMA journal_mode") + store.run("PRAGMA synchronous") == [("wal",), (2,)]


def test_an_interrupted_transaction_stores_nothing(record):
    record.define_block("human", "before")
    with pytest.raises(KeyboardInterrupt), record.transaction():
        record.add_message("assistant", "call")
        record.write_block("human", "after")
        raise KeyboardInterrupt
    record.add_message("user", "next")
    assert (contents(record), record.block("human").text, record.searchable.counts()) == (
        ["next"],
        "before",
        (1, 0),
    )


def test_a_failed_inner_transaction_undoes_only_itself(record):
    with record.transaction():
        record.add_message("assistant", "call")
        with pytest.raises(ValueError), record.transaction():
            record.add_message("tool", "half")
            raise ValueError
        record.add_message("tool", "error")
    assert contents(record) == ["call", "error"]


def test_a_full_disk_stores_no_part_of_a_step(tmp_path):
    with closing(Database(tmp_path / "r")) as store:
        store.run("PRAGMA max_page_count = 40")
        store.run("INSERT INTO settings VALUES ('kept', '')")
        with pytest.raises(LocalmemError, match="undone"), store.transaction():
            store.run("INSERT INTO settings VALUES ('call', '')")
            with pytest.raises(LocalmemError, match="Free some disk space"), store.transaction():
                store.run("INSERT INTO settings VALUES ('edit', ?)", "x" * 500_000)
            store.run("INSERT INTO settings VALUES ('result', '')")
        assert store.run("SELECT key FROM settings") == [("kept",)]


def test_threads_do_not_share_a_transaction(record):
    def step(number):
        with record.transaction():
            record.add_message("assistant", str(number))
            time.sleep(0.001)
            record.add_message("tool", str(number))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(step, range(20)))
    assert contents(record)[::2] == contents(record)[1::2]
    assert len(contents(record)) == 40


def test_a_kill_loses_nothing_acknowledged_and_splits_no_step():
    writer = """
        record = Memory.open("sam", create=True).record
        while True:
            with record.transaction():
                call = record.add_message("assistant", "call")
                record.write_block("human", str(call.id))
                record.add_message("tool", "result")
            print(call.id)
    """
    delays = random.Random(1)
    for _ in range(5):
        with running(writer) as process:
            first = process.stdout.readline()
            time.sleep(delays.uniform(0, 0.05))
            process.kill()
            acknowledged = int((first + process.stdout.read()).split()[-1])
        with Memory.open("sam") as memory:
            *_, call, result = memory.record.queue()
            assert call.id >= acknowledged
            assert (memory.record.block("human").text, result.role) == (str(call.id), "tool")


def test_a_later_migration_keeps_the_data_and_older_versions_leave_it_untouched(tmp_path, monkeypatch):
    path = tmp_path / "store" / "r"
    path.parent.mkdir()
    with closing(Record(path)) as record:
        record.add_message("user", "hello")
    with monkeypatch.context() as later:
        later.setitem(database.MIGRATIONS, "tags", ("CREATE TABLE tags (name TEXT)",))
        for _ in range(2):  # a migration runs once
            with closing(Record(path)) as record:
                assert contents(record) == ["hello"]
    before = path.read_bytes()
    with pytest.raises(LocalmemError, match="Upgrade localmem"):
        Record(path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def test_other_files_are_refused_untouched(tmp_path):
    (tmp_path / "text").write_text("not a database\n" * 100)
    with closing(sqlite3.connect(tmp_path / "foreign")) as foreign:
        foreign.execute("CREATE TABLE messages (x)")
    for name, cause in (("text", "not a database"), ("foreign", "not a localmem store")):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(LocalmemError, match=cause):
            Record(tmp_path / name)
        assert (tmp_path / name).read_bytes() == before

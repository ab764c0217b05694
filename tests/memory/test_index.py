import random
import resource
import shutil
import stat
import threading

import pytest

from localmem.errors import LocalmemError
from localmem.memory import index, indexer, upkeep
from localmem.memory.agents import index_lock
from localmem.memory.embedder import Embedder
from localmem.memory.manifest import Manifest
from localmem.memory.parts import Part
from localmem.memory.store import Memory
from localmem.memory.upkeep import MAX_VERSIONS
from tests.memory.processes import running


def listed(memory):
    return [hit.text for hit in memory.search("", limit=10_000)]


def test_each_text_is_embedded_once_in_batches(memory, embedded, monkeypatch):
    monkeypatch.setattr(indexer, "BATCH", 2)
    for text in "abc":
        memory.record.add_note(text)
    assert embedded == []
    memory.search("a")
    with Memory.open("sam") as other:
        other.record.add_note("d")
        other.search("a")
    assert listed(memory) == ["a", "b", "c", "d"]
    assert embedded == [["a", "b"], ["c"], ["d"]]


def test_a_changed_note_costs_no_other_its_row(memory, embedded):
    old, tagged, new = (memory.record.add_note(f"Lives in {city}") for city in ("Porto", "Faro", "Braga"))
    memory.record.add_message("user", "hello")
    with Memory.open("sam") as other:
        assert len(listed(memory)) == len(listed(other)) == 4
        embedded.clear()
        memory.record.facts.supersede(old, new)
        memory.record.add_note("Lives in Faro", tags="summer")
        assert [hit.source_id for hit in memory.search("lives", tags="summer")] == [tagged]
        assert other.search("Porto")[0].is_former
        memory.record.database.run("DELETE FROM searchable WHERE note = ?", new)
        for reader in (memory, other):
            # A row that had stayed would take one of the three places, and then be hidden.
            assert len(reader.search("Braga", limit=3)) == 3
    assert [sorted(batch) for batch in embedded] == [["Lives in Faro", "Lives in Porto"]]


def test_an_interrupted_catch_up_resumes(memory, embedded, monkeypatch):
    monkeypatch.setattr(indexer, "BATCH", 1)
    for text in "abc":
        memory.record.add_note(text)
    embed = Embedder.read_passages

    def interrupt(self, passages):
        if list(passages) == ["b"]:
            raise KeyboardInterrupt
        return embed(self, passages)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Embedder, "read_passages", interrupt)
        memory.search("a")
    assert listed(memory) == ["a", "b", "c"]
    assert embedded == [["a"], ["b"], ["c"]]


def test_what_was_rolled_back_is_not_found(memory):
    memory.record.add_note("kept")
    for replacement in ([], ["in its place"]):
        with pytest.raises(ValueError), memory.record.transaction():
            memory.record.add_note("undone")
            assert listed(memory) == ["kept", "undone"]
            raise ValueError
        for text in replacement:
            memory.record.add_note(text)
        assert listed(memory) == ["kept", *replacement]


def test_the_index_follows_a_restored_backup(tmp_path):
    with Memory.open("sam", create=True) as memory:
        memory.record.add_note("old")
        memory.record.add_note("older")
    shutil.copy(memory.folder / "record.sqlite", tmp_path / "backup")
    with Memory.open("sam") as memory:
        memory.record.add_note("lost")
        memory.record.database.run("DELETE FROM searchable WHERE position = 1")
        assert listed(memory) == ["older", "lost"]
    shutil.copy(tmp_path / "backup", memory.folder / "record.sqlite")
    with Memory.open("sam") as memory:
        memory.record.add_note("new")
        assert listed(memory) == ["old", "older", "new"]


DAMAGE = {
    "removed": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "overwritten": lambda path: path.write_bytes(random.Random(1).randbytes(path.stat().st_size)),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("files", ["**/*", "*/manifest", "*/*/data/*", "*/*/_versions/*", "*/*/_indices/*/*"])
def test_a_damaged_index_is_rebuilt_quietly(memory, files, damage, capfd):
    notes = ["The code is 4417", "The code is 4471"]
    for text in notes:
        memory.record.add_note(text)
    expected = memory.search("4417")
    paths = [path for path in (memory.folder / "index").glob(files) if path.is_file()]
    assert paths
    for path in paths:
        DAMAGE[damage](path)
    with Memory.open("sam") as fresh:
        assert fresh.search("4417") == expected
    assert memory.search("4417") == expected
    assert capfd.readouterr() == ("", "")


def test_one_changed_letter_in_the_index_is_noticed(memory):
    memory.record.add_note("The code is 4417")
    memory.search("code")
    [path] = memory.folder.glob("index/*/*/data/*")
    assert b"is 4417" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"is 4417", b"is 4418"))
    with Memory.open("sam") as fresh:
        assert listed(fresh) == ["The code is 4417"]


def test_a_full_disk_gets_one_line_and_costs_no_rebuild(memory, embedded):
    memory.record.add_note("a")
    memory.search("a")
    memory.record.add_note("b")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(LocalmemError, match=r"^Cannot write the search index .*Nothing stored is lost\.$"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
        try:
            memory.search("a")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert listed(memory) == ["a", "b"]
    assert embedded == [["a"], ["b"], ["b"]]


def test_a_write_that_was_not_committed_is_not_doubled(memory, monkeypatch):
    memory.record.add_note("a")
    memory.search("a")
    memory.record.add_note("b")

    def die(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Manifest, "write", die)
        memory.search("a")
    with Memory.open("sam") as fresh:
        assert listed(fresh) == ["a", "b"]


def test_following_the_record_compares_nothing_whole(memory, monkeypatch):
    old, new = map(memory.record.add_note, ["Lives in Porto", "Lives in Faro"])
    monkeypatch.delattr(Part, "stamps")
    memory.search("a")
    memory.record.facts.supersede(old, new)
    memory.record.database.run("DELETE FROM searchable WHERE note = ?", new)
    with Memory.open("sam") as fresh:
        assert [(hit.text, hit.is_former) for hit in fresh.search("lives")] == [("Lives in Porto", True)]


def test_a_search_goes_ahead_of_a_long_catch_up_and_says_so(memory, monkeypatch, caplog):
    monkeypatch.setattr(index, "MAX_AWAITED_ENTRIES", 1)
    memory.record.add_note("a")
    memory.search("a")
    with index_lock(memory.folder):
        assert listed(memory) == ["a"] and not caplog.text
        for text in "bc":
            memory.record.add_note(text)
        assert listed(memory) == ["a"] and "still indexing memories" in caplog.text
    assert listed(memory) == ["a", "b", "c"]


def test_a_search_waits_for_a_short_catch_up_and_says_so(memory, monkeypatch):
    told, found = threading.Event(), []
    monkeypatch.setattr(index, "_QUIET_GLANCES", 1)
    monkeypatch.setattr(index._log, "warning", lambda line, _: line.startswith("Waiting") and told.set())
    memory.record.add_note("a")
    memory.search("a")
    memory.record.add_note("b")
    search = threading.Thread(target=lambda: found.extend(listed(memory)))
    with index_lock(memory.folder):
        search.start()
        assert told.wait(60) and not found
    search.join()
    assert found == ["a", "b"]


def test_another_embedder_of_the_same_size_rebuilds(memory, home, embedded, caplog):
    memory.record.add_note("a")
    memory.search("a")
    (home / "models.toml").write_text('[embedder]\npassage_prefix = "passage: "')
    with Memory.open("sam") as other:
        other.search("a")
        other.search("a")
    assert embedded == [["a"], ["a"]]
    assert caplog.text.count("The embedder has changed") == 1
    memory.search("a")  # which still has the first, and must not use the other's vectors
    assert embedded == [["a"], ["a"], ["a"]]


def test_upkeep_waits_for_the_end_of_a_bulk_load_and_changes_no_result(memory, embedded, monkeypatch):
    monkeypatch.setattr(upkeep, "MAX_UNINDEXED_ROWS", 8)
    monkeypatch.setattr(upkeep, "MIN_ROWS_FOR_VECTOR_INDEX", 8)
    for texts in ([f"Cup {n} of tea" for n in range(40)], ["I adopted a puppy", *map(str, range(40))]):
        with memory.record.transaction():
            for text in texts:
                memory.record.add_message("user", text)
        memory.update_index(settle=False)
    assert len(list(memory.folder.glob("index/*/*/data/*"))) == 2
    memory.update_index()
    assert len(list(memory.folder.glob("index/*/*/data/*"))) == 1
    assert memory._search._memories._indexer._table._table.index_stats("vector_idx").num_indexed_rows == 81
    assert memory.search("pet dog")[0].text == "I adopted a puppy"
    assert sum(map(len, embedded)) == 81
    paths = [memory.folder / "index", *memory.folder.glob("index/**/*")]
    assert not [path for path in paths if path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)]


def test_single_writes_do_not_pile_up(memory, embedded):
    def files_after_a_write(number):
        memory.record.add_note(f"Ticket {1000 + number}")
        assert memory.search(str(1000 + number))[0].text == f"Ticket {1000 + number}"
        return sum(path.is_file() for path in (memory.folder / "index").rglob("*"))

    files = [files_after_a_write(number) for number in range(4 * MAX_VERSIONS)]
    assert max(files) < 5 * MAX_VERSIONS  # of the three that each write leaves
    assert len(embedded) == len(files)  # compacted, and not rebuilt


def test_two_processes_write_and_search_at_once(memory):
    turns = 2 * MAX_VERSIONS
    code = f"""
        memory = Memory.open("sam")
        memory.record.add_note("start")
        memory.search("start")
        print()
        for n in range({turns}):
            memory.record.add_note(f"there {{n}}")
            assert f"there {{n}}" in [hit.text for hit in memory.search(f"there {{n}}")]
    """
    with running(code) as other:
        other.stdout.readline()
        table = list(memory.folder.glob("index/*/*.lance"))
        for n in range(turns):
            memory.record.add_note(f"here {n}")
            assert f"here {n}" in [hit.text for hit in memory.search(f"here {n}")]
        assert other.wait(120) == 0
    notes = [f"{place} {n}" for place in ("here", "there") for n in range(turns)]
    assert sorted(listed(memory)) == sorted(["start", *notes])
    assert list(memory.folder.glob("index/*/*.lance")) == table  # never rebuilt

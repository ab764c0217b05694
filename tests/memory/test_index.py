import random
import shutil

import pytest

from localmem.memory import indexer
from localmem.memory.embedder import Embedder
from localmem.memory.store import Memory
from localmem.memory.upkeep import MAX_VERSIONS
from tests.memory.processes import running


@pytest.fixture
def embedded(monkeypatch):
    """The batches of passages that the real embedder is given."""
    batches, embed = [], Embedder.read_passages

    def spy(self, passages):
        batches.append(list(passages))
        return embed(self, passages)

    monkeypatch.setattr(Embedder, "read_passages", spy)
    return batches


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


def test_another_embedder_of_the_same_size_rebuilds(memory, home, embedded):
    memory.record.add_note("a")
    memory.search("a")
    (home / "models.toml").write_text('[embedder]\npassage_prefix = "passage: "')
    with Memory.open("sam") as other:
        other.search("a")
        other.search("a")
    assert embedded == [["a"], ["a"]]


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

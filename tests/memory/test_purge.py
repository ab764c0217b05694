import pytest

from localmem.memory import indexer, upkeep
from localmem.memory.importing import import_messages
from localmem.memory.manifest import Manifest
from localmem.memory.store import Memory
from localmem.memory.table import PassageTable
from tests.memory.processes import run
from tests.memory.test_document_search import put

SECRET = "xqzvwk"
KEPT = ["Hello", "I keep bees", "The manual"]


@pytest.fixture
def forgetful(memory, monkeypatch):
    """The secret is a word of a message, its speaker and a heading. They are indexed, then deleted."""
    monkeypatch.setattr(upkeep, "MAX_UNINDEXED_ROWS", 0)
    said = [("Ana", KEPT[0]), (SECRET, f"It is {SECRET}"), ("Ana", KEPT[1])]
    import_messages(memory.record, [{"role": "user", "name": name, "content": text} for name, text in said])
    put(memory, "a.txt", ("", KEPT[2]))
    document = put(memory, "b.txt", (SECRET, "Private"))
    memory.update_index()
    memory.record.database.run("DELETE FROM messages WHERE name = ?", SECRET)
    memory.record.documents.remove(document)
    assert {path.parts[-4] for path in holders(memory) if path.parent.name == "data"} == {
        "memories",
        "documents",
    }
    return memory


def files(memory):
    return {path for path in memory.folder.glob("index/**/*") if path.is_file()}


def holders(memory):
    return [path for path in files(memory) if SECRET.encode() in path.read_bytes()]


def assert_purged(memory, before):
    assert not holders(memory)
    # Terms and vectors are stored in forms that no search for bytes would find.
    assert {path.name for path in before & files(memory)} <= {"manifest"}
    assert sorted(hit.text for hit in memory.search(SECRET)) == KEPT


def test_it_leaves_no_trace_and_needs_no_embedder(forgetful, embedded):
    forgetful.search("The rows are already marked as deleted.")
    before = files(forgetful)
    result = run('Memory.open("sam").purge_index(); print("torch" in sys.modules)')
    assert (result.stdout, result.stderr) == ("False\n", "")
    assert_purged(forgetful, before)
    assert embedded == []
    after = files(forgetful)
    forgetful.purge_index()
    assert files(forgetful) == after


@pytest.mark.parametrize(
    "step",
    [
        (PassageTable, "copy_from"),
        (Manifest, "write"),
        (PassageTable, "drop_old_versions"),
        (indexer, "remove"),
    ],
    ids=lambda step: step[1],
)
def test_it_can_be_cut_short_and_repeated(forgetful, embedded, monkeypatch, step):
    def die(*_):
        raise KeyboardInterrupt

    before = files(forgetful)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(*step, die)
        forgetful.purge_index()
    with Memory.open("sam") as fresh:
        assert sorted(hit.text for hit in fresh.search(SECRET)) == KEPT
        fresh.purge_index()
        assert_purged(fresh, before)
    assert embedded == []


def test_what_cannot_be_copied_or_does_not_belong_is_deleted(forgetful):
    next(forgetful.folder.glob("index/memories/*/data/*")).write_text(SECRET)
    (forgetful.folder / "index" / "documents" / "manifest").unlink()
    (forgetful.folder / "index" / "stray").write_text(SECRET)
    with Memory.open("sam") as fresh:
        fresh.purge_index()
    assert not files(forgetful)
    assert_purged(forgetful, set())

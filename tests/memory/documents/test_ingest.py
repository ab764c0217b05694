import os
import shutil
import sys
import zlib

import pytest

from localmem.errors import LocalmemError
from localmem.memory.agents import index_lock
from localmem.memory.documents import batches, versions, worker
from localmem.memory.documents.ingest import ingest
from localmem.memory.documents.problems import Unreadable
from tests.memory.documents.files import PICTURE, pdf


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "notes"
    (folder / "trips").mkdir(parents=True)
    (folder / "house.md").write_text("# Boiler\n\nThe boiler code is 4417.\n\n# Garden\n\nPrune in March.\n")
    (folder / "trips/oslo.txt").write_text("The ferry to Oslo leaves at nine.")
    return folder


@pytest.fixture
def unindexed(memory, monkeypatch):
    """For what concerns the record alone."""
    monkeypatch.setattr(memory, "update_index", lambda settle=True: None)
    return memory


def stored(memory):
    return {document.name for document in memory.record.documents.all()}


def entries(memory):
    return {entry.text: entry.position for entry in memory.record.searchable.entries(0, 100)}


def test_ingesting_again_handles_what_changed_and_drops_what_was_deleted(memory, folder):
    assert ingest(memory, folder).summary == "2 files added."
    assert str(memory.search("what is the boiler's code?")[0].place) == "house.md, lines 1-3"
    before = entries(memory)
    (folder / "house.md").write_text("# Boiler\n\nThe code is\nnow 9921.\n\n# Garden\n\nPrune in March.\n")
    shutil.rmtree(folder / "trips")
    assert ingest(memory, str(folder)).summary == "0 files added, 1 updated, 1 removed."
    assert entries(memory).items() & before.items() == {("# Garden\n\nPrune in March.", 2)}
    hits = memory.search("when to prune, the boiler code, and the ferry")
    assert {str(hit.place) for hit in hits} == {"house.md, lines 1-4", "house.md, lines 6-8"}


def test_an_unchanged_file_is_not_read_but_a_change_that_keeps_size_and_time_is(
    unindexed, folder, monkeypatch
):
    ingest(unindexed, folder)
    monkeypatch.setattr(versions, "_TICK_SECONDS", 0)
    with monkeypatch.context() as patch:
        patch.delattr(worker.Worker, "read")
        (folder / "house.md").touch()
        assert ingest(unindexed, folder).unchanged == 2
        patch.delattr(batches, "digest_of")
        assert ingest(unindexed, folder).unchanged == 2
    path = folder / "trips/oslo.txt"
    status = path.stat()
    path.write_text(path.read_text().replace("nine", "five"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert ingest(unindexed, folder).updated == 1


def test_an_interrupted_run_is_finished_by_the_next(memory, folder, monkeypatch):
    def interrupt(settle):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(batches, "BATCH_CHARACTERS", 1)
        patch.setattr(memory, "update_index", interrupt)
        ingest(memory, folder)
    assert ingest(memory, folder).summary == "1 file added, 1 unchanged."
    assert len(memory.search("boiler ferry garden")) == 3


def test_bad_files_are_named_and_stop_nothing_and_drop_nothing(unindexed, folder):
    (folder / "a.pdf").write_bytes(pdf(["Rent is due."]))
    ingest(unindexed, folder)
    (folder / "a.pdf").write_bytes(b"%PDF-1.4 and no more")
    (folder / "b.pdf").write_bytes(pdf(PICTURE))
    (folder / "c.pdf").write_bytes(pdf(PICTURE, ["Text."]))
    (folder / "empty.txt").touch()
    (folder / "photo").write_bytes(bytes(range(256)))
    account = ingest(unindexed, [folder, folder / "nope.txt"])
    assert [(os.path.basename(p.path), p.kept, p.is_partial) for p in account.problems] == [
        ("nope.txt", 0, False),
        ("a.pdf", 1, False),
        ("b.pdf", 0, False),
        ("c.pdf", 0, True),
    ]
    assert account.skipped == {"binary": 1, "without text": 1}
    assert {"Rent is due.", "Text."} <= entries(unindexed).keys()


def test_a_missing_or_emptied_folder_keeps_its_documents(unindexed, folder):
    ingest(unindexed, folder)
    shutil.rmtree(folder)
    [missing] = ingest(unindexed, folder).problems
    folder.mkdir()
    [emptied] = ingest(unindexed, folder).problems
    assert (missing.kept, emptied.kept, len(stored(unindexed))) == (2, 2, 2)


def test_an_unmounted_or_unlistable_subfolder_keeps_its_documents(unindexed, folder, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "ismount", lambda path: str(path) in ("/", str(folder / "trips")))
        ingest(unindexed, folder)
    (folder / "trips/oslo.txt").unlink()
    [problem] = ingest(unindexed, folder).problems
    assert "not mounted" in problem.cause
    lstat = type(folder).lstat

    def refuse(path):
        if path.parent.name == "trips":
            raise PermissionError(13, "Permission denied")
        return lstat(path)

    (folder / "trips/other.txt").touch()
    monkeypatch.setattr(type(folder), "lstat", refuse)
    [problem] = ingest(unindexed, folder).problems
    assert "Permission denied" in problem.cause
    assert "trips/oslo.txt" in stored(unindexed)


def test_a_newly_ignored_file_goes_but_not_a_named_or_filtered_one_or_a_neighbours(unindexed, folder):
    neighbour = folder.with_name("notes-old")
    shutil.copytree(folder / "trips", neighbour)
    (folder / ".plan").write_text("Asked for by name.")
    ingest(unindexed, [folder, neighbour, folder / ".plan"])
    (folder / ".gitignore").write_text("house.md")
    assert ingest(unindexed, folder, exclude="trips").removed == 1
    assert stored(unindexed) == {".plan", "oslo.txt", "trips/oslo.txt"}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_are_unique_on_one_line_and_lasting(unindexed, folder):
    other = folder.with_name("work")
    other.mkdir()
    for name in ("House.md", "a\nb.txt", os.fsdecode(b"\xfe.txt"), os.fsdecode(b"\xff.txt"), "Été [1].txt"):
        (other / name).write_text("Text.")
    ingest(unindexed, [folder, other])
    assert ingest(unindexed, [other, folder / "trips", folder]).summary == "0 files added, 7 unchanged."
    assert stored(unindexed) >= {"house.md", "work/House.md", "a b.txt", r"\xfe.txt", r"\xff.txt"}
    shelf = unindexed.record.documents
    assert [len(shelf.named(name)) for name in ("HOUSE.MD", "éTÉ [1].txt", "ouse.md", "*")] == [2, 1, 0, 0]


def test_a_second_ingestion_and_an_empty_path_are_refused(memory, folder):
    with index_lock(memory.folder, "ingest.lock"), pytest.raises(LocalmemError, match="Another command"):
        ingest(memory, folder)
    with pytest.raises(LocalmemError, match="not a path"):
        ingest(memory, "")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_a_file_that_exhausts_or_stalls_the_reader_does_not_stop_the_next(folder, monkeypatch):
    monkeypatch.setattr(worker, "MAX_MEMORY_BYTES", 120 * 2**20)
    stream = zlib.compress(b" " * 150 * 2**20, 1)
    header = b"<</Filter/FlateDecode/Length %d>>stream\n" % len(stream)
    before, after = pdf(["a"]).split(b"<</Length")
    (folder / "big.pdf").write_bytes(before + header + stream + after[after.index(b"\nendstream") :])
    (folder / "small.pdf").write_bytes(pdf(["a"]))
    os.mkfifo(folder / "pipe")
    reader = worker.Worker()
    with pytest.raises(Unreadable, match="memory"):
        reader.read(str(folder / "big.pdf"), "big.pdf")
    with monkeypatch.context() as patch, pytest.raises(Unreadable, match="seconds"):
        patch.setattr(worker, "MAX_SECONDS", 0.2)
        reader.read(str(folder / "pipe"), "pipe")
    assert reader.read(str(folder / "small.pdf"), "small.pdf").sections
    reader.close()


def test_the_working_folder_cannot_supply_modules(unindexed, folder, monkeypatch):
    (folder / "csv.py").write_text("raise SystemExit")
    monkeypatch.chdir(folder)
    assert ingest(unindexed, ".").summary == "3 files added."


def test_a_hidden_or_ignored_folder_that_was_given_outlives_ingesting_the_one_above(unindexed, folder):
    shutil.copytree(folder / "trips", folder / ".private/2026")
    shutil.copytree(folder / "trips", folder / "drafts")
    ingest(unindexed, [folder, folder / ".private", folder / "trips"])
    (folder / ".gitignore").write_text("trips/\ndrafts/")
    assert ingest(unindexed, folder).removed == 1
    assert stored(unindexed) == {"house.md", "2026/oslo.txt", "trips/oslo.txt"}
    (folder / "trips/oslo.txt").unlink()
    assert ingest(unindexed, folder).removed == 1

from datetime import UTC, date, datetime

import pytest

from localmem.memory.agents import index_lock
from localmem.memory.documents.sections import Section
from localmem.memory.documents.shelf import Document
from localmem.memory.embedder import load_embedder
from localmem.memory.headings import MAX_HEADING_TOKENS, pieces_of
from localmem.memory.retrieval import CANDIDATES

MAY = datetime(2026, 5, 8, tzinfo=UTC)


def put(memory, name, *sections, time=MAY):
    """Each section is a heading and a text, whose lines are numbered from 1."""
    numbered = [Section(*pair, tuple(range(1, pair[1].count("\n") + 2))) for pair in sections]
    return memory.record.documents.put(Document(f"/files/{name}", name, "line", "", time), numbered)


def test_a_passage_is_found_by_its_headings_and_its_file_and_stays_verbatim(memory):
    for name in ("kitchen.md", "garage.md"):
        put(memory, name, *((f"{thing} > Warranty", "It lasts  two years.") for thing in ("Freezer", "Qzx")))
    for query, thing in ("garage refrigerator", "Freezer"), ("garage qzx", "Qzx"):
        hit = memory.search(query)[0]
        assert (hit.text, hit.place.name) == ("It lasts  two years.", "garage.md")
        assert hit.place.heading == f"{thing} > Warranty"


def test_passages_follow_paragraphs_and_each_has_its_own_place(memory):
    paragraph = "\n".join(["The same words come again and again here."] * 9)
    text = "\n\n".join([paragraph] * 3)
    put(memory, "a.txt", ("", text))
    for query in ("words", ""):
        hits = sorted(memory.search(query), key=lambda hit: hit.place.start)
        assert [hit.text for hit in hits] == [paragraph] * 3
        assert [(hit.place.first, hit.place.last) for hit in hits] == [(1, 9), (11, 19), (21, 29)]


@pytest.mark.parametrize("limit", [64, 128, 256])
@pytest.mark.parametrize("title", ["Setup", "a(b, c=0x9f) " * 12, "東京" * 80])
def test_a_passage_and_its_heading_fit_the_embedder(memory, monkeypatch, limit, title):
    embedder = load_embedder()
    monkeypatch.setattr(embedder, "max_tokens", limit)
    text = "x=0x9f3a,7c; " * 200
    put(memory, "a.txt", (" > ".join([title] * 8), text))
    pieces = list(pieces_of(memory.record.searchable.entries(0, 1)[0], embedder))
    assert " ".join(piece.text for piece in pieces).split() == text.split()
    assert max(len(embedder.token_starts(piece.headed)) for piece in pieces) + 2 <= limit
    assert all(0 < len(embedder.token_starts(piece.heading)) <= MAX_HEADING_TOKENS for piece in pieces)


def test_documents_do_not_drown_messages_nor_messages_documents(memory):
    manual = [
        (f"Dogs > Part {n}", f"A dog of breed {n} is called by its name.") for n in range(CANDIDATES + 10)
    ]
    put(memory, "dogs.md", *manual, ("Dogs > Vaccines", "Puppies get the rabies vaccine at twelve weeks."))
    memory.record.add_message("user", "My dog is called Biscuit.")
    memory.record.add_note("Likes jazz")
    assert memory.search("What is my dog called?")[0].text == "My dog is called Biscuit."
    assert "rabies" in memory.search("At what age should I have my puppy vaccinated?")[0].text
    assert {hit.source for hit in memory.search("dog", sources="document")} == {"document"}
    assert memory.search("dog", tags="pets") == []


def test_an_identifier_rules_in_documents_only_while_it_is_rare(memory):
    mentions = [("", f"Example {n} prints os.environ.") for n in range(12)]
    answer = "Variables of the process are deleted with unsetenv."
    put(memory, "a.txt", *mentions, ("", answer), ("", "Rain fell on OPS-4471."))
    assert memory.search("How are variables of the process deleted from os.environ?")[0].text == answer
    assert "Rain" in memory.search("How are variables of the process deleted in OPS-4471?")[0].text


def test_a_file_is_dated_by_its_last_change_though_its_sections_stayed(memory, embedded):
    put(memory, "a.txt", ("", "kept"))
    memory.search("kept")
    put(memory, "a.txt", ("", "new"), ("", "kept"), time=MAY.replace(month=7))
    assert memory.search("kept", until=date(2026, 6, 1)) == []
    assert memory.search("kept", since=date(2026, 6, 1))[0].text == "kept"
    assert [hit.text for hit in memory.search("", since=date(2026, 7, 8))] == ["new", "kept"]
    assert sum(map(len, embedded)) == 2


def test_messages_neither_wait_for_documents_nor_index_them(memory, embedded):
    put(memory, "a.txt", ("", "A long manual."))
    memory.record.add_message("user", "hello")
    with index_lock(memory.folder, "documents.lock"):
        assert [hit.text for hit in memory.search("manual", sources=["message", "note"])] == ["hello"]
        memory.purge_index()
    assert embedded == [["hello"]]

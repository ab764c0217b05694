from datetime import UTC, datetime

import pytest

from localmem.errors import LocalmemError
from localmem.memory.tags import MAX_TAGS


@pytest.fixture
def facts(record):
    record.define_block("human")
    return record.facts


def said(record, day):
    return record.add_message("user", f"on day {day}", time=datetime(2026, 5, day, tzinfo=UTC))


def texts(facts):
    return [fact.text for fact in facts]


def searchable(record):
    rows = record.database.run("SELECT text FROM searchable JOIN notes ON id = note ORDER BY position")
    return [text for (text,) in rows]


def test_each_line_keeps_its_source_wherever_it_is_moved(record, facts):
    first, second = said(record, 1), said(record, 2)
    record.write_block("human", "Ana", source=first.id)
    record.write_block("human", "Has a dog\n\n  Ana", source=second.id)
    assert [(fact.text, fact.source, fact.time) for fact in facts.current("human")] == [
        ("Has a dog", second.id, second.time),
        ("Ana", first.id, first.time),
    ]
    assert texts(facts.from_messages([first.id])) == ["Ana"]
    assert searchable(record) == []


def test_a_line_that_the_agent_replaces_is_former_and_searchable(record, facts):
    record.write_block("human", "Ana\nLives in Porto\nHas a dog")
    facts.set_topic(facts.find("Lives in Porto").id, "home")
    record.write_block("human", "Ana\nLives in Faro\nHas a dog")
    moved = said(record, 3)
    record.write_block("human", "Ana\nLives in Lisbon", source=moved.id)
    lisbon = facts.find("Lives in Lisbon")
    assert (lisbon.topic, facts.find("Lives in Faro")) == ("home", None)
    assert texts(facts.predecessors(lisbon.id))[-1] == "Lives in Porto"
    assert facts.predecessors(lisbon.id)[0].ended == moved.time
    assert searchable(record) == ["Lives in Porto", "Lives in Faro", "Has a dog"]


@pytest.mark.parametrize(
    ("line", "topic", "before"), [("Lives in Lisbon", "home", ["Porto"]), ("Tall", "", [])]
)
def test_the_user_withdraws_a_line_and_a_correction_takes_its_place(record, facts, line, topic, before):
    record.write_block("human", "Porto")
    record.write_block("human", "Lives in Lisbn")
    [wrong] = facts.current("human")
    facts.set_topic(wrong.id, "home")
    record.define_block("human", line)
    [right] = facts.current("human")
    assert (facts.get(wrong.id).state, searchable(record)) == ("withdrawn", ["Porto"])
    assert (right.topic, texts(facts.predecessors(right.id))) == (topic, before)


def test_one_fact_supersedes_several_in_a_block_or_in_the_archive(record, facts):
    note = record.add_note("Rents in Porto")
    facts.set_topic(note, "home")
    record.write_block("human", "Lives in Porto\nAna")
    moved = said(record, 2)
    record.write_block("human", "Lives in Porto\nAna\nLives in Lisbon", source=moved.id)
    porto, _, lisbon = facts.current("human")
    stamps = record.database.run("SELECT stamp FROM searchable WHERE note = ?", note)
    for old in (note, porto.id, porto.id):
        facts.supersede(old, lisbon.id)
    assert record.block("human").text == "Ana\nLives in Lisbon"
    assert [(old.id, old.label, old.ended) for old in facts.predecessors(lisbon.id)] == [
        (porto.id, None, moved.time),
        (note, None, moved.time),
    ]
    assert record.database.run("SELECT stamp FROM searchable WHERE note = ?", note) not in ([], stamps)


def test_a_spilled_fact_stays_the_same_fact_and_can_come_back(record, facts):
    record.write_block("human", "Has a dog", source=said(record, 1).id)
    record.write_block("human", "Ana\nHas a dog", source=said(record, 2).id)
    record.add_note("The oboe needs a reed")
    facts.set_topic(facts.find("Has a dog").id, "pet")
    dog = facts.find("Has a dog")
    facts.spill(dog.id)
    assert vars(facts.get(dog.id)) == vars(dog) | {"label": None}
    assert (record.block("human").text, texts(facts.about_user())) == ("Ana", ["Has a dog", "Ana"])
    assert "Has a dog" in searchable(record)
    record.define_block("human", "Ana\nHas a dog")
    assert (facts.get(dog.id), texts(facts.current())) == (dog, ["The oboe needs a reed"])


def test_a_repeated_note_adds_only_its_tags(record, facts):
    note = record.add_note("Zoë codes in C", tags="work")
    assert record.add_note(" zoe\u0308  codes in c. ", tags=["skills", "work"]) == note
    assert record.add_note("Zoë codes in C#", tags="work") != note
    assert facts.get(note).tags == ("work", "skills")
    assert texts(facts.notes(5, ["work"])) == ["Zoë codes in C#", "Zoë codes in C"]
    assert texts(facts.notes(5, ["work", "skills"])) == ["Zoë codes in C"]
    assert facts.count_notes() == 2


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda record: record.facts.spill(1), "read-only"),
        (lambda record: record.facts.supersede(1, 2), "read-only"),
        (lambda record: record.facts.spill(2), "in no block"),
        (lambda record: record.facts.supersede(2, 2), "cannot supersede"),
        (lambda record: record.facts.set_topic(9, "home"), "no fact 9"),
        (lambda record: record.add_note("new", tags=[1]), "must be text"),
        (lambda record: record.add_note("new", tags=" "), "blank"),
        (lambda record: record.add_note("new", tags="x" * 101), "100 characters"),
        (lambda record: record.add_note("note", tags=list(map(str, range(MAX_TAGS)))), "Use fewer"),
    ],
)
def test_a_refusal_changes_nothing(record, change, cause):
    record.define_block("rules", "Be kind", read_only=True)
    record.add_note("note", tags="old")
    tables = ("notes", "blocks", "changes", "moves", "splices", "searchable")
    before = [record.database.run(f"SELECT * FROM {table}") for table in tables]
    with pytest.raises(LocalmemError, match=cause):
        change(record)
    assert [record.database.run(f"SELECT * FROM {table}") for table in tables] == before

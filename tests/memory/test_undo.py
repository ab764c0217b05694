import random
from contextlib import closing, suppress

import pytest

from localmem.errors import LocalmemError
from localmem.memory.record import Record
from localmem.memory.undo import undo


@pytest.fixture(autouse=True)
def human(record):
    record.define_block("human", limit=40)


def write(record, text):
    record.write_block("human", text, source=record.add_message("user", text).id)
    return record.changes.latest(1)[0].number


def shown(record):
    return record.block("human").text


def states(record):
    return dict(record.database.run("SELECT text, state FROM notes"))


def test_repeating_it_walks_back_past_the_users_edits_and_leaves_them(record):
    write(record, "Ana")
    write(record, "Ana\nPorto")
    write(record, "Ana\nLisbon")
    record.define_block("human", "Tall\nAna\nLisbon\nLeft-handed")
    for expected in ("Tall\nAna\nPorto\nLeft-handed", "Tall\nAna\nLeft-handed", "Tall\nLeft-handed"):
        assert (undo(record).remarks, shown(record)) == ([], expected)
    assert record.searchable.counts()[1] == 0
    with pytest.raises(LocalmemError, match="no change that is left"):
        undo(record)


def test_a_new_fact_what_it_supersedes_and_the_spill_that_made_room_are_one_change(record):
    facts = record.facts
    note = record.add_note("Rents in Porto")
    write(record, "Has a dog\nLives in Porto\nIs called Ana")
    dog, porto, _ = before = facts.current("human")
    facts.spill(dog.id)
    number = write(record, "Lives in Porto\nIs called Ana\nIn Lisbon")
    for old in (porto.id, note):
        facts.supersede(old, facts.find("In Lisbon").id)
    actions = [edit.action for edit in record.changes.get(number).edits]
    assert actions == ["superseded", "superseded", "moved", "added"]
    undone = undo(record).change
    assert (facts.current("human"), facts.current(), undone.undoes) == (before, [facts.get(note)], number)
    undo(record, undone.number)
    assert (shown(record), facts.current()) == ("Is called Ana\nIn Lisbon", [facts.get(dog.id)])
    assert [old.id for old in facts.predecessors(facts.find("In Lisbon").id)] == [porto.id, note]
    assert undo(record).change.undoes == number


@pytest.mark.parametrize("spills_name_the_source", [True, False])
@pytest.mark.parametrize("supersedes_last", [True, False])
def test_each_fact_of_one_message_is_one_undo(record, spills_name_the_source, supersedes_last):
    facts = record.facts
    write(record, "Has a dog\nIs a nurse\nLives in Porto\nAna")
    start, source = snapshot(record), record.add_message("user", "news").id
    news = {"Lives in Lisbon, Portugal": "Lives in Porto", "Works as a head teacher": "Is a nurse"}
    with record.transaction():
        for new, old in news.items():
            while len(f"{shown(record)}\n{new}") > 40:
                facts.spill(facts.current("human")[0].id, source=source if spills_name_the_source else None)
            record.write_block("human", f"{shown(record)}\n{new}".strip(), source=source)
            facts.set_topic(facts.find(new).id, "topic")
            if not supersedes_last:
                facts.supersede(facts.find(old).id, facts.find(new).id)
        for new, old in news.items() if supersedes_last else ():
            facts.supersede(facts.find(old).id, facts.find(new).id, source=source)
    assert [fact.text for fact in facts.about_user()] == list(news)
    assert [facts.predecessors(fact.id)[0].text for fact in facts.from_messages([source])] == [*news.values()]
    undo(record)
    assert [bool(facts.find(text)) for pair in news.items() for text in pair] == [True, False, False, True]
    assert (undo(record).remarks, snapshot(record)) == ([], start)


def test_a_fact_is_undone_apart_from_a_supersession_just_before_it(record):
    write(record, "Lisbon\nPorto")
    lisbon, porto = record.facts.current("human")
    record.facts.supersede(porto.id, lisbon.id, source=7)
    record.write_block("human", "Lisbon\nHas a cat", source=7)
    undo(record)
    assert shown(record) == "Lisbon"


def test_a_supersession_by_an_older_fact_leaves_that_fact(record):
    write(record, "Lisbon")
    write(record, "Lisbon\nPorto")
    lisbon, porto = record.facts.current("human")
    record.facts.supersede(porto.id, lisbon.id)
    undo(record)
    assert shown(record) == "Lisbon\nPorto"


def test_a_change_that_was_built_on_is_withdrawn_from_under_the_later_one(record):
    write(record, "Porto\nAna")
    wrong = write(record, "London\nAna")
    write(record, "Lisbon\nAna")
    assert undo(record, wrong).remarks == ['"Porto" is not restored: "Lisbon" has replaced it.']
    assert [old.text for old in record.facts.predecessors(record.facts.find("Lisbon").id)] == ["Porto"]
    undo(record)
    assert (shown(record), states(record)["London"]) == ("Porto\nAna", "withdrawn")


def test_the_users_correction_stands(record):
    write(record, "Lives in Porto")
    write(record, "Lives in Lisbn")
    record.define_block("human", "Lives in Lisbon")
    assert "is not restored" in undo(record).remarks[0]
    assert shown(record) == "Lives in Lisbon"


def test_a_line_that_no_longer_fits_goes_to_archival_memory(record):
    write(record, "Has a dog")
    write(record, "")
    record.define_block("human", "x" * 35)
    assert "no longer fits" in undo(record).remarks[0]
    assert (shown(record), [note.text for note in record.facts.current()]) == ("x" * 35, ["Has a dog"])


def test_a_fact_that_was_saved_again_is_not_doubled(record):
    write(record, "Has a dog")
    removal = write(record, "")
    write(record, "has a dog.")
    assert "saved again" in undo(record, removal).remarks[0]
    assert shown(record) == "has a dog."


def test_a_change_with_nothing_left_is_passed_and_says_so(record):
    number = write(record, "Has a cat")
    record.define_block("human", "")
    assert "nothing" in undo(record).remarks[0]
    for wrong, cause in ((number, "was undone by change 3"), (99, "no change 99"), (10**30, "no change")):
        with pytest.raises(LocalmemError, match=cause):
            undo(record, wrong)


LINES = [*(f"fact {n}" for n in range(14)), "", " ", "  fact 1", "Fact 2."]


def snapshot(record):
    live = "SELECT id, state, label, successor, ended FROM notes WHERE state != 'withdrawn'"
    return record.blocks(), record.database.run(live)


def edited(text, chance):
    lines = text.split("\n") if text else []
    for _ in range(chance.randint(1, 2)):
        start = chance.randint(0, len(lines))
        lines[start : start + chance.choice([0, 0, 1, 2])] = chance.choices(
            LINES, k=chance.choice([0, 1, 1, 2])
        )
    return "\n".join(chance.sample(lines, len(lines)) if chance.random() < 0.1 else lines)


def act(record, chance, written):
    """One thing that the agent or the user might do. It may be refused."""
    label, source = chance.choice(["human", "other"]), chance.choice([None, 1, 2])
    ids = [id for (id,) in record.database.run("SELECT id FROM notes WHERE state = 'current'")] or [0]
    action = chance.choice(
        ["write"] * 4 + ["edit", "note", "spill", "supersede", "limit", "back", "undo", "undo"]
    )
    if action == "write":
        text = record.write_block(label, edited(record.block(label).text, chance), source=source).text
        written.update(filter(None, map(str.strip, text.split("\n"))))
    elif action == "edit":
        record.define_block(label, edited(record.block(label).text, chance))
    elif action == "note":
        written.add(record.facts.get(record.add_note(chance.choice(LINES), source=source)).text)
    elif action == "spill":
        record.facts.spill(chance.choice(ids))
    elif action == "supersede":
        record.facts.supersede(chance.choice(ids), chance.choice([ids[-1], chance.choice(ids)]))
    elif action == "limit":
        record.define_block(label, limit=chance.randint(10, 60))
    else:
        undo(record, None if action == "back" else chance.randint(1, len(record.changes.latest(999)) + 1))
    return action


def check_agreement(record, written):
    run = record.database.run
    for label, block in record.blocks().items():
        facts = record.facts.current(label)
        assert [fact.text for fact in facts] == [
            line.strip() for line in block.text.split("\n") if line.strip()
        ]
        assert sorted((f.id, "current") for f in facts) == run(
            "SELECT id, state FROM notes WHERE label = ? ORDER BY id", label
        )
        assert len(block.text) <= block.limit
        assert all(old.state == "former" for f in facts for old in record.facts.predecessors(f.id))
    assert run("SELECT note FROM searchable WHERE note ORDER BY 1") == run(
        "SELECT id FROM notes WHERE state = 'former' OR state = 'current' AND label IS NULL ORDER BY 1"
    )
    assert written <= {edit.text for change in record.changes.latest(999) for edit in change.edits}


class Rehearsal(Exception):
    """Rolls back an undo that was only tried."""


@pytest.mark.parametrize("seed", range(25))
def test_after_any_sequence_text_and_rows_agree_and_nothing_is_lost(tmp_path, seed):
    chance, written = random.Random(seed), set()
    with closing(Record(tmp_path / "r")) as record, record.transaction():
        for label in ("human", "other"):
            record.define_block(label, limit=50)
        for _ in range(80):
            before, count, action = snapshot(record), len(record.changes.latest(999)), None
            withdrawn = set(record.database.run("SELECT id FROM notes WHERE state = 'withdrawn'"))
            with suppress(LocalmemError):
                action = act(record, chance, written)
            check_agreement(record, written)
            assert action or snapshot(record) == before
            if action != "undo":  # only the user, naming a change, brings back what was withdrawn
                assert withdrawn <= set(record.database.run("SELECT id FROM notes WHERE state = 'withdrawn'"))
            if len(record.changes.latest(999)) > count:  # undone at once, a change leaves no trace
                with suppress(Rehearsal), record.transaction():
                    undo(record, count + 1)
                    assert snapshot(record) == before
                    raise Rehearsal

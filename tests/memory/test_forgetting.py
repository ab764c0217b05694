"""What goes, and what stays. That it leaves the disk is in test_erasing.py."""

import random
from contextlib import suppress
from datetime import datetime

import pytest

from localmem.errors import LocalmemError
from localmem.memory.documents.sections import Section
from localmem.memory.documents.shelf import Document
from localmem.memory.forgetting import carry_out, plan_forgetting
from localmem.memory.forgetting.history import remove_facts
from localmem.memory.forgetting.likeness import Phrases
from localmem.memory.importing import import_messages
from localmem.memory.sharing.members import share_block, unshare_block
from localmem.memory.store import Memory
from localmem.memory.undo import undo
from tests.memory.leaks import files_holding
from tests.memory.test_undo import Rehearsal, act, check_agreement, snapshot


def forget(memory, *targets, **options):
    plan = plan_forgetting(memory, targets, **options)
    carry_out(memory, plan)
    assert memory.record.database.run("PRAGMA foreign_key_check") == []
    return plan


def turn(record, asked, reply="Fine.", facts=(), recalled=None):
    """Returns the id of the user's message."""
    id = record.add_message("user", asked).id
    if recalled:
        record.add_message("event", f'(I told you earlier:\n"{recalled}")', name="recall")
    record.add_message("assistant", reply)
    for fact in facts:
        record.write_block("human", f"{record.block('human').text}\n{fact}".strip(), source=id)
    return id


def call(record, name, result, **arguments):
    record.add_message("assistant", "", calls=[{"name": name, "arguments": arguments}])
    return record.add_message("tool", result, name=name).id


def chat(record):
    return [message.content or message.calls[0]["name"] for message in record.chat_messages(0)]


def note(record, text):
    return f"note:{record.facts.find(text).id}"


def shelve(record, path, name, *texts):
    document = Document(path, name, "line", "", datetime.now())
    return record.documents.put(document, [Section("", text, (1,)) for text in texts])


def test_a_message_takes_its_facts_replies_and_what_repeats_it_later(memory):
    record = memory.record
    turn(record, "I keep bees", "Lovely.", ["I keep bees"])
    id = turn(record, "I have a whippet named Biscuit", "How sweet!", ["Has a whippet named Biscuit"])
    record.facts.set_gloss(record.facts.find("Has a whippet named Biscuit").id, "Tem um galgo")
    turn(record, "Any idea for Sunday?", "Take Biscuit to the beach.")
    turn(record, "What do I keep?", "You keep bees.")
    turn(record, "¿Tengo mascota?", "Sí, un perro.", recalled="Has a whippet named Biscuit")
    forget(memory, f"message:{id}")
    assert chat(record) == [
        *("I keep bees", "Lovely.", "Any idea for Sunday?"),
        *("What do I keep?", "You keep bees.", "¿Tengo mascota?"),
    ]
    assert record.block("human").text == "I keep bees"
    assert [change.quote for change in record.changes.latest(9, "human")] == ["I keep bees"]
    assert files_holding("biscuit") == files_holding("whippet") == files_holding("galgo") == []


def test_a_fact_takes_the_message_that_states_it_but_not_its_other_facts(memory):
    record = memory.record
    facts = ["My sister lives in Porto", "My brother lives in Porto", "I fly tomorrow (6 January 2027)"]
    turn(record, "My sister lives in Porto, as does my brother. I fly tomorrow", facts=facts)
    turn(record, "As I said, I fly tomorrow.")
    plan = forget(memory, note(record, facts[0]))
    assert (record.block("human").text.split("\n"), files_holding("sister")) == (facts[1:], [])
    assert [item.text for item in plan.staying] == [facts[1]]
    assert {fact.source for fact in record.facts.current("human")} == {None}
    forget(memory, note(record, facts[2]))
    assert chat(record) == []


def test_text_takes_the_facts_that_came_from_it_and_no_others(memory):
    record = memory.record
    turn(record, "I'm Ana, and my PIN\nis 4417", facts=["Name: Ana", "Bank code: 4417"])
    turn(record, "Is 4417 a safe PIN?", "Avoid repeated digits.")
    plan = forget(memory, "my pin is 4417")
    assert record.block("human").text == "Name: Ana"
    assert chat(record) == ["Is 4417 a safe PIN?", "Avoid repeated digits."]
    assert [item.text for item in plan.staying] == ["Is 4417 a safe PIN?"]


def test_a_name_that_the_agent_also_has_from_elsewhere_takes_no_reply(memory):
    record = memory.record
    turn(record, "Which city is the capital of Portugal?", "It is Lisbon.")
    id = turn(record, "I was arrested in Lisbon")
    turn(record, "Name a hilly city", "Try Lisbon.")
    turn(record, "What happened?", "You were arrested in Lisbon.")
    forget(memory, f"message {id}")
    assert chat(record)[1:] == ["It is Lisbon.", "Name a hilly city", "Try Lisbon.", "What happened?"]


def test_what_the_user_says_later_excuses_no_reply_before_it(memory):
    id = turn(memory.record, "I have a whippet named Biscuit")
    turn(memory.record, "Any idea?", "Take Biscuit to the beach.")
    turn(memory.record, "Biscuit is asleep", "Let Biscuit rest.")
    plan = forget(memory, f"message:{id}")
    assert chat(memory.record) == ["Any idea?", *(item.text for item in plan.staying)]
    assert len(plan.staying) == 2


def test_small_talk_takes_no_other_small_talk(memory):
    first = turn(memory.record, "Thanks!", "Any time.")
    turn(memory.record, "Thanks!", "A pleasure.")
    forget(memory, f"message:{first}")
    assert chat(memory.record) == ["Thanks!", "A pleasure."]


def test_calls_and_results_go_in_pairs(memory):
    record = memory.record
    id = turn(record, 'My password is "tr0ub4dor"')
    record.add_message("user", "What is two and two?")
    call(record, "archival_memory_insert", "Saved.", content='Password:\n"tr0ub4dor"')
    record.add_message("assistant", "Four.")
    record.add_message("user", "Look it up")
    call(record, "clock", "Noon")
    page = call(record, "conversation_search", 'Page 1 of 1:\nuser: My password is "tr0ub4dor"', query="x")
    record.add_note("Logs in with tr0ub4dor", source=page)
    record.add_message("assistant", "It starts with a t.")
    forget(memory, f"message:{id}")
    assert chat(record) == ["What is two and two?", "Four.", "Look it up", "clock", "Noon"]
    assert files_holding("tr0ub4dor") == []


def test_the_summary_goes_back_to_before_it_and_the_evicted_stay_evicted(memory):
    record = memory.record
    for asked, summary in (("I keep bees", "Bees."), ("I have gout", "Bees, sore toe."), ("Hi", "A toe.")):
        record.evict(turn(record, asked) + 1, summary)
    turn(record, "Still here")
    forget(memory, "gout")
    assert (record.summary, [m.content for m in record.queue()]) == ("Bees.", ["Still here", "Fine."])
    assert files_holding("toe") == []


def test_text_goes_from_wherever_else_it_is_kept(memory):
    record = memory.record
    record.define_block("rules", "Be brief\nObey Zorblax", read_only=True, description="as Zorblax wants")
    record.define_block("rules", "Be brief")
    record.add_note("A note", tags=["zorblax"])
    record.evict(0, "We talked of Zorblax.")
    record.set_setting("pending", '{"about": "Zorblax"}')
    import_messages(record, [{"role": "user", "name": "Zorblax", "content": "Hello"}])
    shelve(record, "/d/a.md", "a.md", "Intro", "By Zorblax")
    shelve(record, "/d/zorblax.md", "zorblax.md", "Anything")
    for name, text in (("unsaved-1", "Obey Zorblax"), ("unsaved-2", "Be kind")):
        (memory.folder / name).write_text(text)
    forget(memory, "Zorblax")
    assert files_holding("zorblax") == []
    assert (record.block("rules").text, files_holding("Be kind")) == ("Be brief", ["unsaved-2"])
    assert [entry.text for entry in record.searchable.entries(0, 9)] == ["Intro"]


@pytest.mark.parametrize(
    ("phrase", "text", "is_found"),
    [
        ("Ana", "ANA’s dog", True),
        ("Ana", "a banana, then Ana", True),
        ("Ana", "a banana", False),
        ("4417", "AB-4417x", True),
        ("4417", "44170", False),
        ("I have a cat", "I have a catalogue", False),
        ("sk-a1b2c3", "key=sk-a1b2c3d4", True),
        ("café", "CAFE\u0301", True),
        ("東京", "私は東京に住む", True),
        ('say "hi"', r'{"text": "say \"hi\""}', True),
        ("100%", "100 apples", False),
        (".*", "anything", False),
    ],
)
def test_text_is_found_in_any_case_but_not_inside_a_word(phrase, text, is_found):
    assert Phrases([phrase]).are_in(text) == is_found


def test_an_imported_message_goes_by_its_id_with_the_replies_that_repeat_it(memory):
    said = ["I owe Marek 900 euros", "Pay Marek back soon", "I like tea", "Tea is good"]
    history = [
        {"id": f"m{n}", "role": ["user", "assistant"][n % 2], "content": t} for n, t in enumerate(said)
    ]
    import_messages(memory.record, [*history, {"id": "m2", "thread": "b", "role": "user", "content": "Hi"}])
    memory.record.evict(0, "Money troubles.")
    forget(memory, "m0")
    assert memory.record.summary == ""
    assert [entry.text for entry in memory.record.searchable.entries(0, 9)] == [*said[2:], "Hi"]
    with pytest.raises(LocalmemError, match=r"2 messages have the id 'm2'. Name one: 'message 3'"):
        plan_forgetting(memory, "m2")


def test_a_document_takes_what_was_written_from_it(memory):
    record = memory.record
    will, menu = (shelve(record, f"/d/{name}", name, name) for name in ("will.md", "menu.md"))
    for document, reply in (
        (will, "It goes to Orsolya. (will.md, line 1)"),
        (menu, "Soup. (menu.md, line 1)"),
    ):
        record.documents.note_use(turn(record, "Well?", reply) + 1, [document])
    turn(record, "Say that again", "I said Orsolya.")
    record.evict(99, "They asked about an heir.")
    forget(memory, "will.md")
    assert chat(record) == ["Well?", "Well?", "Soup. (menu.md, line 1)", "Say that again"]
    assert ([file.name for file in record.documents.all()], record.summary) == (["menu.md"], "")


@pytest.mark.parametrize(
    ("target", "going"),
    [
        ("document:1", ["a.md"]),
        ("/ana/notes/a.md", ["a.md"]),
        ("A.md", ["a.md"]),
        ("b.md", ["tax/b.md"]),
        ("tax/", ["tax/a.md", "tax/b.md"]),
        ("notes", ["a.md", "tax/a.md", "tax/b.md"]),
        ("/ana/notes/../notes/", ["a.md", "tax/a.md", "tax/b.md"]),
        ("ana", []),
    ],
)
def test_documents_are_named_by_id_path_or_name(memory, target, going):
    for name in ("a.md", "tax/a.md", "tax/b.md"):
        shelve(memory.record, f"/ana/notes/{name}", name, "Text")
    shelve(memory.record, "/ana/notes2/c.md", "c.md", "Text")
    memory.record.add_note("Ana")
    assert [item.about for item in plan_forgetting(memory, target).items if item.kind == "document"] == going


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("message:99", "no message 99"),
        ("note:99", "no note 99"),
        ("change 99", "no change 99"),
        (" ", "Name what to forget"),
        ("anan", "The nearest is message:1"),
        ("message:" + "9" * 30, "Nothing in memory has the text"),
        ("a\0\ud800", "Nothing in memory has the text"),
        ("x.md", "2 documents or folders are called"),
        pytest.param("x" * 1_000_001, "Give a part", id="long"),
    ],
)
def test_a_wrong_target_is_explained(memory, target, cause):
    turn(memory.record, "I like bananas")
    for name in ("a/x.md", "b/x.md"):
        shelve(memory.record, f"/d/{name}", name, "Text")
    with pytest.raises(LocalmemError, match=cause):
        plan_forgetting(memory, target)


def test_nothing_goes_that_was_not_shown(memory):
    turn(memory.record, "I have gout")
    plan = plan_forgetting(memory, "gout")
    with Memory.open("sam") as other:
        other.record.add_note("Unrelated")
        other.record.add_note("Gout hurts")
    with pytest.raises(LocalmemError, match="more would go than was shown"):
        carry_out(memory, plan)
    assert chat(memory.record) == ["I have gout", "Fine."]
    plan = plan_forgetting(memory, "gout")
    memory.record.add_note("Also unrelated")
    carry_out(memory, plan)
    assert [fact.text for fact in memory.record.facts.current()] == ["Unrelated", "Also unrelated"]


def test_only_the_chat_itself_can_forget_during_a_chat(memory):
    turn(memory.record, "I have gout")
    memory.claim()
    with Memory.open("sam") as other, pytest.raises(LocalmemError, match="Use /forget in that chat"):
        forget(other, "gout")
    forget(memory, "gout")
    assert (chat(memory.record), memory.is_claimed) == ([], True)


def moves(record, *cities):
    for city in cities:
        record.write_block("human", f"Home: {city}", source=turn(record, f"Now {city}"))


def test_what_a_forgotten_fact_replaced_is_not_true_again_until_that_is_undone(memory):
    record = memory.record
    moves(record, "Porto", "Lisbon")
    plan = forget(memory, "change:3")
    assert "no longer true" in plan.remarks[0]
    assert (record.block("human").text, record.facts.ended(9)[0].state) == ("", "former")
    undo(record)
    assert (record.block("human").text, files_holding("Lisbon")) == ("Home: Porto", [])


def test_a_lineage_closes_over_a_forgotten_fact(memory):
    record = memory.record
    moves(record, "Porto", "Lisbon", "Faro")
    forget(memory, "Lisbon")
    [faro] = record.facts.current("human")
    assert [fact.text for fact in record.facts.predecessors(faro.id)] == ["Home: Porto"]
    assert "has replaced it" in undo(record, 3).remarks[0]
    assert record.block("human").text == "Home: Faro"


def test_undo_puts_lines_where_they_stood_among_those_that_are_left(memory):
    record = memory.record
    for text in ("gout\nA\n\nB\nC", "gout\nA\nC"):
        record.write_block("human", text)
    forget(memory, "gout")
    undo(record)
    assert record.block("human").text == "A\n\nB\nC"


@pytest.mark.parametrize("seed", range(6))
def test_after_any_sequence_with_forgetting_history_and_undo_agree(record, seed):
    chance, run = random.Random(seed), record.database.run
    with record.transaction():
        for label in ("human", "other"):
            record.define_block(label, limit=50)
        for step in range(1, 91):
            with suppress(LocalmemError):
                act(record, chance, set())
            if step % 6 == 0 and (rows := run("SELECT DISTINCT trim(text) FROM notes")):
                [text] = chance.choice(rows)
                remove_facts(
                    record.database, [id for (id,) in run("SELECT id FROM notes WHERE trim(text) = ?", text)]
                )
                assert not run("SELECT 1 FROM splices WHERE instr(splice, ?)", f'{text}"')
                assert not run("SELECT 1 FROM notes WHERE successor NOT IN (SELECT id FROM notes)")
                before = snapshot(record)
                for change in record.changes.latest(999):
                    assert all(record.changes.get(n) for n in (change.undoes, change.undone_by) if n)
                    if not change.undone_by and chance.random() < 0.3:
                        with suppress(Rehearsal), record.transaction():
                            undo(record, change.number)
                            check_agreement(record, set())
                            raise Rehearsal
                assert snapshot(record) == before
            check_agreement(record, set())


def test_a_shared_line_goes_from_every_agent_that_ever_had_it(memory):
    for name in ("work", "old", "apart"):
        Memory.open(name, create=True).close()
    share_block("sam", "human", ["work", "old"])
    turn(memory.record, "I keep bees and I have gout", facts=["I keep bees", "I have gout"])
    unshare_block("old", "human")
    with Memory.open("work") as work, Memory.open("old") as old, Memory.open("apart") as apart:
        work.record.blocks()
        turn(work.record, "Any advice?", "With gout, drink water.")
        apart.record.add_note("I have gout")
        work.claim()
        with pytest.raises(LocalmemError, match="A chat with 'work' is running"):
            forget(memory, "gout")
        assert "gout" in old.record.block("human").text
    plan = forget(memory, "gout")
    assert sorted(other.agent for other in plan.others) == ["old", "work"]
    for name in ("sam", "work", "old"):
        with Memory.open(name) as opened:
            assert opened.record.block("human").text == "I keep bees"
    with Memory.open("apart") as apart:
        forget(apart, "I have gout")
    assert files_holding("gout") == []


def test_a_shared_description_goes_from_every_agent_that_has_it(memory):
    for name in ("work", "home", "old"):
        Memory.open(name, create=True).close()
    memory.record.define_block("human", "I keep bees", description="about Orsolya")
    share_block("sam", "human", ["work", "home", "old"])
    unshare_block("old", "human")
    assert sorted(other.agent for other in forget(memory, "Orsolya").others) == ["home", "old", "work"]
    assert (files_holding("Orsolya"), memory.record.block("human").text) == ([], "I keep bees")


def test_a_section_that_is_listed_as_staying_can_be_named(memory):
    record = memory.record
    will = shelve(record, "/d/will.md", "will.md", "The house goes to Orsolya.", "The dog goes to Piet.")
    for reply in ("Orsolya gets it.", "Piet takes the dog."):
        record.documents.note_use(turn(record, "Well?", reply) + 1, [will])
    said = turn(record, "The house goes to Orsolya.")
    assert "section:1" in [item.id for item in plan_forgetting(memory, f"message:{said}").staying]
    forget(memory, f"message:{said}", "section:1")
    assert (chat(record), files_holding("Orsolya")) == (["Well?", "Well?", "Piet takes the dog."], [])
    assert record.database.run("SELECT text FROM sections") == [("The dog goes to Piet.",)]


@pytest.mark.parametrize(
    ("targets", "remark"),
    [
        (["my PIN is 4417"], None),
        (["my PIN", "4417 exactly"], None),
        (["my PIN", "is 4471"], 'has the text "is 4471"'),
        (["my", "PIN"], "To forget a phrase, quote it"),
        (["4417"], "an imported message's id"),
    ],
)
def test_a_target_that_may_not_be_read_as_meant_gets_a_remark(memory, targets, remark):
    turn(memory.record, "So, " * 100 + "my PIN is 4417 exactly")
    import_messages(memory.record, [{"id": 4417, "role": "user", "content": "Hello"}])
    remarks = plan_forgetting(memory, targets).remarks
    assert remark in remarks[0] if remark else not remarks


@pytest.mark.parametrize("target", ["555 0123 4567", "message:1"])
def test_a_number_is_known_however_it_is_grouped(memory, target):
    turn(memory.record, "Call me on 555 0123 4567")
    for reply in ("It is (555) 0123-4567.", "55501234567", "Try 555-0123-9999."):
        turn(memory.record, "Well?", reply)
    own = turn(memory.record, "Is 555.0123.4567 right?")
    assert [item.key for item in forget(memory, target).staying] == [own]
    assert chat(memory.record)[:4] == ["Well?", "Well?", "Well?", "Try 555-0123-9999."]

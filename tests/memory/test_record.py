from contextlib import closing
from datetime import datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from localmem.errors import LocalmemError
from localmem.memory.database import storable
from localmem.memory.entries import Block
from localmem.memory.record import MAX_CHARACTERS, Record


def test_everything_survives_reopening(tmp_path):
    calls = ({"name": "save", "arguments": {"text": "Zoë", "tags": [1, None]}},)
    with closing(Record(tmp_path / "r")) as record:
        old = record.add_message("user", "old")
        kept = [
            record.add_message("assistant", "", calls=calls),
            record.add_message("tool", "ok", name="save"),
        ]
        record.evict(old.id, "the story so far")
        record.define_block("human", "Zoë", limit=10, description="them", read_only=True)
        record.add_note("a note")
        record.set_setting("model", "first")
        record.set_setting("model", "second")
    with closing(Record(tmp_path / "r")) as record:
        assert record.queue() == kept
        assert (kept[0].calls, kept[1].name) == (calls, "save")
        assert record.message(old.id) == old
        assert record.summary == "the story so far"
        assert record.blocks() == {"human": Block("human", "Zoë", 10, "them", True)}
        assert record.searchable.counts() == (1, 1)
        assert (record.setting("model"), record.setting("other")) == ("second", None)


def test_times_keep_their_offset(record):
    tokyo = datetime(2026, 5, 8, 1, 0, tzinfo=timezone(timedelta(hours=9)))
    assert record.add_message("user", "hi", time=tokyo).time.isoformat() == "2026-05-08T01:00:00+09:00"
    naive = datetime(2026, 5, 8, 1, 0)
    assert record.add_message("user", "hi", time=naive).time == naive.astimezone()
    assert record.add_message("user", "hi").time.tzinfo


def test_eviction_neither_goes_back_nor_takes_future_messages(record):
    first = record.add_message("user", "first")
    record.evict(first.id + 100, "one")
    second = record.add_message("user", "second")
    record.evict(0, "two")
    assert (record.queue(), record.summary, record.evicted_through) == ([second], "two", first.id)


def test_only_what_was_said_or_noted_is_searchable(record):
    record.add_message("user", "question", name="Ana")
    record.add_message("assistant", " ", calls=[{"name": "search", "arguments": {}}])
    record.add_message("tool", "result", name="search")
    record.add_message("event", "notice")
    record.add_note("note")
    record.add_message("assistant", "answer")
    entries = [(entry.text, entry.speaker) for entry in record.searchable.entries(0, 10)]
    assert entries == [("question", "Ana"), ("note", None), ("answer", "assistant")]
    assert record.searchable.counts() == (2, 1)


def test_imported_messages_are_no_part_of_the_chat(record):
    first, reply = record.add_message("user", "first"), record.add_message("assistant", "reply")
    record.database.run(
        "INSERT INTO messages (role, time, calls, thread, content) VALUES ('user', ?, '[]', 'old', 'x')",
        first.time.isoformat(),
    )
    record.evict(100, "summary")
    second = record.add_message("user", "second")
    assert (record.evicted_through, record.queue()) == (reply.id, [second])
    assert record.chat_messages(0, "user") == [first, second]
    assert record.chat_messages(first.id) == [reply, second]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda record: record.write_block("human", "sixsix"), "holds 5 characters"),
        (lambda record: record.define_block("human", limit=2), "holds 2 characters"),
        (lambda record: record.write_block("humans", "x"), "Did you mean 'human'"),
        (lambda record: record.write_block("rules", "x"), "read-only"),
        (lambda record: record.define_block("two words"), "cannot be a label"),
        (lambda record: record.define_block("new", limit=0), "limit must be"),
        (lambda record: record.define_block("new", description="x" * 501), "description"),
        (lambda record: record.add_message("user", "x" * (MAX_CHARACTERS + 1)), "1,000,000 characters"),
        (lambda record: record.add_message("system", "x"), "role"),
        (lambda record: record.add_note("x" * (MAX_CHARACTERS + 1)), "1,000,000 characters"),
        (lambda record: record.add_note(" \n"), "empty"),
        (lambda record: record.message(9), "no message 9"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(record, change, cause):
    record.define_block("human", "Ana", limit=5)
    record.define_block("rules", "Be kind", read_only=True)
    before = record.blocks()
    with pytest.raises(LocalmemError, match=cause):
        change(record)
    assert (record.blocks(), record.queue(), record.searchable.counts()) == (before, [], (0, 0))


def test_broken_characters_are_replaced_everywhere(record):
    broken, mended = "a\0b\udc80c\ud83d\ude00", "a\ufffdb\ufffdc😀"
    message = record.add_message("user", broken, name=broken, calls=[{"name": "f", "arguments": "\ud800"}])
    record.add_note(broken)
    record.evict(0, broken)
    assert record.queue() == [message]
    assert (message.content, message.name, record.summary) == (mended, mended, mended)
    assert message.calls[0]["arguments"] == "\ufffd"
    assert record.define_block("human", broken * 2).text == mended * 2
    assert [entry.text for entry in record.searchable.entries(0, 10)] == [mended, mended]


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")))
def test_sound_text_is_stored_as_it_is(text):
    for variant in (text, "\ufeff" + text, "\ufffe" + text):
        assert storable(variant) == variant

import json
import threading
import time
from contextlib import closing
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from localmem.errors import LocalmemError
from localmem.memory import importing
from localmem.memory.importing import Import, Imported, import_messages
from localmem.memory.record import Record


def said(*texts, **fields):
    return [{"role": "user", "content": text, **fields} for text in texts]


def column(record, name="content"):
    return [value for (value,) in record.database.run(f"SELECT {name} FROM messages ORDER BY id")]


def test_a_message_is_stored_whole_searchable_and_out_of_the_queue(record):
    message = said("Olá", id=7, name="Ana", time="2026-05-08T13:56+01:00", thread="trip", tags=["a"])
    assert import_messages(record, message, tags=["b"]) == Imported(added=1)
    assert record.database.run("SELECT role, name, content, time, given_id, thread, tags FROM messages") == [
        ("user", "Ana", "Olá", "2026-05-08T13:56:00+01:00", "7", "trip", '["a", "b"]')
    ]
    assert record.searchable.counts() == (1, 0)
    assert record.queue() == []


@given(
    texts=st.lists(st.sampled_from(["ok", "yes"]), max_size=12),
    cut=st.integers(0, 12),
    ids=st.booleans(),
    when=st.sampled_from([None, "2026-05-08"]),
    wrapped=st.booleans(),
)
def test_a_growing_history_is_stored_exactly_once(tmp_path_factory, texts, cut, ids, when, wrapped):
    messages = [said(text, id=n if ids else None, time=when)[0] for n, text in enumerate(texts)]
    with closing(Record(tmp_path_factory.mktemp("store") / "record.sqlite")) as record:
        for part in (messages[:cut], messages, messages):
            account = import_messages(record, {"messages": part} if wrapped else part)
        assert column(record) == texts
        assert (account.added, account.already_there) == (0, len(texts))


@pytest.mark.parametrize("ids", [True, False])
def test_different_histories_lose_nothing(record, ids):
    for texts in (["Book Paris?", "ok"], ["Cancel the gym?", "fine"], ["Call Tom?", "no", "ok"]):
        messages = [said(text, id=f"m{n}" if ids else None)[0] for n, text in enumerate(texts)]
        assert import_messages(record, messages).added == len(texts)


def test_an_id_tells_a_repeat_within_one_history(record):
    assert import_messages(record, said("ok", "ok", id="m1")).added == 1
    named = [{"id": thread, "messages": said("ok", id="m1")} for thread in "aba"]
    assert import_messages(record, named).added == 2


def test_an_edit_does_not_make_the_rest_of_a_history_new(record):
    texts = [f"line {n}" for n in range(20)]
    import_messages(record, said(*texts))
    assert import_messages(record, said("edited", *texts[1:])).added == 4


def test_one_message_at_a_time_is_one_thread_and_the_same_as_all_at_once(record):
    messages = [said("ok", id=n)[0] for n in range(3)]
    for message in messages:
        import_messages(record, message)
    assert import_messages(record, messages).already_there == 3
    assert column(record, "thread") == ["imported"] * 3


@pytest.mark.parametrize("fields", [{}, {"id": "m1"}])
def test_conversations_that_open_alike_are_threads_of_their_own(record, fields):
    first, second = said("hi", "hello", "cats", **fields), said("hi", "hello", "dogs", **fields)
    import_messages(record, [{"messages": first}, {"messages": second}])
    longer = [{"messages": first + said("more")}, {"messages": second}]
    assert import_messages(record, longer).added == 1
    a, b = dict.fromkeys(column(record, "thread"))
    assert column(record, "thread") == [a, a, a, b, b, b, a]


def test_missing_times_come_from_neighbours_then_the_conversation_then_now(record):
    may, june, july = (f"2026-0{month}-01T00:00:00+00:00" for month in (5, 6, 7))
    history = [
        {"messages": [*said("a"), *said("b", time=june), *said("c"), *said("d", time=july)]},
        {"time": may, "messages": [*said("e"), *said("f", time=june)]},
        *said("g"),
    ]
    start = datetime.now(UTC)
    assert import_messages(record, history) == Imported(added=7, timed_by_neighbours=3, timed_at_import=1)
    *times, last = column(record, "time")
    assert times == [june, june, june, july, may, june]
    assert datetime.fromisoformat(last) >= start


def test_another_time_zone_does_not_make_messages_new(record, monkeypatch):
    messages = said("a", time="2026-05-08T13:56") + said("b", time=1778248560)
    import_messages(record, messages)
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        account = import_messages(record, messages)
    time.tzset()
    assert account.added == 0


def test_a_bad_line_is_named_and_nothing_is_stored(record, tmp_path):
    path = tmp_path / "chat.jsonl"
    path.write_text("\n".join(map(json.dumps, said("a", "b") + said("c", time="05/08/2026"))))
    with pytest.raises(LocalmemError, match=r"chat.jsonl, line 3: .*05/08/2026.*Write it as"):
        import_messages(record, str(path))
    assert column(record) == []


def test_an_interrupted_import_is_finished_by_the_next(record, monkeypatch):
    monkeypatch.setattr(importing, "_WRITE_SECONDS", -1)

    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), Import() as pending:
        pending.read(("here", message) for message in said("ok", "ok", "bye"))
        pending.store(record, interrupt)
    assert column(record) == ["ok"]
    assert import_messages(record, said("ok", "ok", "bye")).added == 2
    assert column(record) == ["ok", "ok", "bye"]


def test_a_chat_can_write_during_an_import(record, monkeypatch):
    monkeypatch.setattr(importing, "_WRITE_SECONDS", 0.01)
    worker = threading.Thread(target=import_messages, args=(record, said(*map(str, range(5000)))))
    with closing(Record(record.database.path)) as chat:
        worker.start()
        while worker.is_alive() and not chat.searchable.counts()[0]:
            time.sleep(0.001)
        message = chat.add_message("user", "still here")
        worker.join()
    assert 1 < message.id < 5000
    assert record.queue() == [message]

from collections import Counter

import pytest

from localmem.errors import LocalmemError
from localmem.memory.chatgpt import shown_messages
from localmem.memory.importing import Imported, import_messages

START = 1778241600.25


def node(parent, role, *parts, kind="text", time=None, **fields):
    content = {"content_type": kind, "parts": list(parts)}
    return {
        "parent": parent,
        "message": {"author": {"role": role}, "create_time": time, "content": content, **fields},
    }


def conversation(current="answer"):
    picture = {"content_type": "image_asset_pointer", "asset_pointer": "file-service://file-1"}
    answer = 'It is \ue200entity\ue202["city","Porto","Portugal"]\ue201. \ue200cite\ue202turn0search1\ue201'
    mapping = {
        "answer": node("thoughts", "assistant", answer, time=START + 9, recipient="all"),
        "root": {"parent": None, "message": None},
        "system": node("root", "system", ""),
        "profile": node(
            "system", "user", "About me", metadata={"is_visually_hidden_from_conversation": True}
        ),
        "question": node("profile", "user", picture, "Where is this?", kind="multimodal_text"),
        "retried": node("question", "assistant", "Lisbon.", time=START + 1),
        "call": node("question", "assistant", "search('bridge')", recipient="web"),
        "result": node("call", "tool", "Dom Luís"),
        "thoughts": node("result", "assistant", kind="thoughts"),
        "spoken": node(
            "answer", "user", {"content_type": "audio_transcription", "text": "Thanks"}, time=START + 20
        ),
    }
    return {
        "conversation_id": "c1",
        "title": None,
        "create_time": START,
        "mapping": mapping,
        "current_node": current,
    }


def test_what_was_shown_is_imported_and_a_later_export_adds_the_rest(record):
    skipped = {
        "on other branches": 2,
        "system prompts": 1,
        "hidden messages": 2,
        "tool calls and results": 2,
        "parts that are not text": 1,
    }
    assert import_messages(record, [conversation()]) == Imported(2, 0, skipped, timed_by_neighbours=1)
    assert import_messages(record, [conversation("spoken")]).added == 1
    assert record.database.run("SELECT thread, given_id, role, content FROM messages ORDER BY id") == [
        ("c1", "question", "user", "Where is this?"),
        ("c1", "answer", "assistant", "It is Porto."),
        ("c1", "spoken", "user", "Thanks"),
    ]
    assert record.message(1).time.timestamp() == START


@pytest.mark.parametrize("current", [None, "gone"])
def test_without_a_current_node_the_newest_branch_is_taken(current):
    assert [m["id"] for m in shown_messages(conversation(current), Counter())] == [
        "question",
        "answer",
        "spoken",
    ]


def test_an_unknown_role_is_counted_as_such():
    skipped = Counter()
    assert shown_messages({"mapping": {"a": node(None, "critic", "x")}}, skipped) == []
    assert +skipped == {"unknown roles": 1}


def test_a_loop_of_parents_ends():
    looped = {"mapping": {"a": node("b", "user", "x"), "b": node("a", "user", "y")}, "current_node": "a"}
    assert [message["id"] for message in shown_messages(looped, Counter())] == ["b", "a"]


@pytest.mark.parametrize("mapping", [None, "text", {"a": 1}, {"a": {"message": {"text": "hi"}}}])
def test_another_kind_of_mapping_is_refused(mapping):
    with pytest.raises(LocalmemError, match="not as ChatGPT exports it"):
        shown_messages({"mapping": mapping}, Counter())

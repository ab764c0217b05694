from collections import Counter
from datetime import UTC, datetime

import pytest

from localmem.errors import LocalmemError
from localmem.memory.history import read_history

NOON = datetime(2026, 5, 8, 12, tzinfo=UTC)
HI = {"role": "user", "content": "hi"}


def read(*items):
    skipped = Counter()
    return list(read_history((("here", item) for item in items), (), skipped)), +skipped


@pytest.mark.parametrize(
    "time",
    [
        "2026-05-08T12:00Z",
        "2026-05-08 14:00:00+02:00",
        1778241600,
        1778241600.0,
        1778241600000,
        "1778241600",
        NOON,
    ],
)
def test_times(time):
    [turn], _ = read(HI | {"created_at": time})
    assert turn.time == NOON


def test_only_the_text_of_users_and_assistants_is_kept():
    parts = [
        {"type": "text", "text": "a"},
        {"type": "image_url"},
        "b",
        {"type": "text", "text": {"value": "c"}},
    ]
    turns, skipped = read(
        {"role": "system", "content": "Be brief."},
        {"role": "User", "content": parts},
        {"role": "assistant", "content": None, "tool_calls": [{}]},
        {"role": "tool", "content": "18 C"},
        {"type": "function_call_output", "output": "18 C"},
        {"role": "assistant", "content": " "},
        {"role": "assistant", "content": "half \ud83d"},
    )
    assert [(turn.role, turn.text) for turn in turns] == [("user", "a\nb\nc"), ("assistant", "half \ufffd")]
    assert skipped == {
        "system prompts": 1,
        "tool calls and results": 3,
        "parts that are not text": 1,
        "empty messages": 1,
    }


def test_a_conversation_gives_its_thread_and_tags_to_its_messages():
    [conversation], _ = read(
        {"id": "c", "tags": "t", "messages": [HI, HI | {"thread": "own", "tags": ["u"]}]}
    )
    assert [(turn.thread, turn.tags) for turn in conversation.turns] == [("c", ("t",)), ("own", ("u", "t"))]


@pytest.mark.parametrize(
    ("item", "complaint"),
    [
        ("hi", "is not a message"),
        ({"speaker": "Ana"}, "is not a message"),
        ({"role": "user", "text": "hi"}, 'no "content"'),
        (HI | {"role": "Ana"}, "role 'Ana' is unknown"),
        (HI | {"content": 5}, "is not text"),
        (HI | {"content": {"body": "hi"}}, "is not text"),
        (HI | {"content": "x" * 1_000_001}, "Split it"),
        (HI | {"id": ["m"]}, '"id" is'),
        (HI | {"tags": [1]}, "Tags must be text"),
        *[(HI | {"time": t}, "not a time") for t in ("01/02/2026", 3, 202605081356, 1e300, "0001-01-01", [])],
        ({"messages": "hi"}, "Make it a list"),
        ({"messages": [HI, None]}, "message 2: None is not a message"),
    ],
)
def test_faults(item, complaint):
    with pytest.raises(LocalmemError, match=f"^here: .*{complaint}"):
        read(item)

"""The files are made up, in the layouts of Letta's schemas and published examples."""

import json
from datetime import UTC, datetime

import pytest

from localmem.errors import LocalmemError
from localmem.memory.agents import create_agent, list_agents
from localmem.memory.importing import import_messages
from localmem.memory.store import Memory
from localmem.memory.transfer.arrivals import import_agent


def message(role, text="", *calls, **more):
    tool_calls = [
        {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        for id, name, arguments in calls
    ]
    content = [{"type": "text", "text": text}]
    return {
        "role": role,
        "content": content,
        "tool_calls": tool_calls or None,
        "created_at": "2025-04-01T03:51:08",
    } | more


def packed(kind, **fields):
    return message("user", json.dumps({"type": kind, "time": "2025-03-31 08:51:08 PM PDT-0700"} | fields))


def result(id, status="OK"):
    return message("tool", json.dumps({"status": status, "message": None}), tool_call_id=id)


def older():
    return {
        "agent_type": "memgpt_agent",
        "name": "Bee keeper!",
        "system": "You are a companion.",
        "llm_config": {"model": "smollm2-135m"},
        "core_memory": [
            {"label": "persona", "value": "I am Sam.", "limit": 5000, "description": None},
            {"label": "human", "value": "\nName: Inês\nKeeps bees\n", "limit": 10, "read_only": True},
        ],
        "messages": [
            message("system", "You are a companion."),
            packed("login", last_login="Never"),
            packed("user_message", message="I have 12 hives."),
            message("assistant", "Worth saving.", ("a", "archival_memory_insert", {"content": "12 hives"})),
            result("a"),
            packed("heartbeat", reason="Function called"),
            message("assistant", "And this.", ("b", "archival_memory_insert", {"content": "No hives"})),
            result("b", "Failed"),
            message("assistant", "Be kind.", ("c", "send_message", {"message": "That is a lot of honey."})),
            result("c"),
            packed("system_alert", message="The following is a summary of the previous 9 messages:\n Bees."),
            message("user", '{"type": "login", "note": "my own JSON"}'),
        ],
        "tools": [{"name": "honey", "source_code": "raise SystemExit('ran')"}],
        "tool_exec_environment_variables": [{"key": "KEY", "value": "sesame"}],
    }


def newer():
    thought = [{"type": "reasoning", "reasoning": "Hm."}, {"type": "text", "text": "Let me look."}]
    return {
        "agents": [
            {
                "id": "agent-0",
                "name": "sam",
                "agent_type": "letta_v1_agent",
                "block_ids": ["block-0", "block-1"],
                "files_agents": [{"file_id": "file-0"}, {"file_id": "file-1"}],
                "messages": [
                    message("user", content=[{"type": "text", "text": "When?"}, {"type": "image"}]),
                    message("assistant", "", ("a", "grep_files", {}), content=thought),
                    result("a"),
                    message("assistant", content="In January."),
                ],
            },
            {"id": "agent-1", "name": "sam", "block_ids": ["block-0"], "messages": None},
        ],
        "blocks": [
            {"id": "block-0", "label": "human", "value": "Inês"},
            {"id": "block-1", "label": "system/persona", "value": "Sam", "description": "x" * 600},
        ],
        "files": [
            {"id": "file-0", "file_name": "hives.md", "content": "# Winter\r\nFeed fondant."},
            {"id": "file-1", "file_name": "scan.pdf", "content": None},
        ],
        "passages": [{"text": "Sleeps late", "tags": ["habits", " "], "agent_id": "agent-1"}],
        "groups": [{"id": "group-0"}],
    }


def load(tmp_path, file, name=None):
    (tmp_path / "agent.af").write_text(json.dumps(file))
    return import_agent(tmp_path / "agent.af", name)


def texts(record, source):
    return [entry.text for entry in record.searchable.entries(0, 100) if entry.source == source]


@pytest.mark.parametrize("encode", [dict, json.dumps])
def test_the_older_layout(tmp_path, home, encode):
    [arrival] = load(tmp_path, encode(older()))
    assert arrival.left_out == {
        "system prompts": 1,
        "logins, heartbeats and alerts": 2,
        "reasoning": 3,
        "tool calls and results": 4,
        "tools": 1,
        "tool variables and secrets": 1,
    }
    with Memory.open("Bee-keeper") as memory:
        record = memory.record
        said = ["I have 12 hives.", "That is a lot of honey.", '{"type": "login", "note": "my own JSON"}']
        assert texts(record, "message") == said
        [note] = record.facts.current()
        assert (note.text, record.message(note.source).content) == ("12 hives", said[0])
        assert note.time == datetime(2025, 4, 1, 3, 51, 8, tzinfo=UTC)
        human = record.block("human")
        assert (human.text, human.limit, human.read_only) == ("\nName: Inês\nKeeps bees\n", 23, True)
        assert (record.summary, record.queue(), record.setting("model")) == ("Bees.", [], None)
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert b"sesame" not in stored and b"SystemExit" not in stored


def test_the_newer_layout_makes_each_agent_and_keeps_their_shared_block(tmp_path):
    first, second = load(tmp_path, newer())
    assert first.left_out == {
        "parts that are not text": 1,
        "reasoning": 1,
        "tool calls and results": 2,
        "ends of long descriptions": 1,
        "files without their text": 1,
        "groups": 1,
    }
    assert "The block 'system/persona' is now 'system-persona'." in first.remarks
    with Memory.open(first.name) as sam, Memory.open(second.name) as other:
        assert texts(sam.record, "message") == ["When?", "Let me look.", "In January."]
        assert texts(sam.record, "document") == ["# Winter\nFeed fondant."]
        assert [(entry.text, entry.tags) for entry in other.record.searchable.entries(0, 9)] == [
            ("Sleeps late", ("habits",))
        ]
        assert sam.record.sharing.partners() == {"human": ["sam-2"]}


def test_all_the_agents_of_a_file_are_made_or_none(tmp_path):
    create_agent("sam-2")
    with pytest.raises(LocalmemError, match="already an agent 'sam-2'"):
        load(tmp_path, newer())
    assert list_agents() == ["sam-2"]
    assert [arrival.name for arrival in load(tmp_path, newer(), "bees")] == ["bees", "bees-sam"]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"agents": []}, "at least 1 item"),
        ({"agents": [{"messages": [{"role": "user", "content": 5}]}]}, r"agents\.0\.messages\.0\.content"),
        ({"agents": [{"block_ids": ["block-0"] * 201}]}, "at most 200"),
        ({"blocks": []}, "'block-0' is missing"),
        ({"agents": [{"memory_blocks": [{"label": "big", "value": "x" * 1_000_001}]}]}, "'big' holds"),
    ],
)
def test_a_wrong_file_makes_no_agent(tmp_path, change, said):
    with pytest.raises(LocalmemError, match=f"agent.af: .*{said}"):
        load(tmp_path, newer() | change)
    assert list_agents() == []


def test_an_agent_file_is_not_misread_as_a_history(record):
    with pytest.raises(LocalmemError, match="whole agent"):
        import_messages(record, [older()])

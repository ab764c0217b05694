import json
import re

import letta_client
import pytest

from localmem import Agent
from localmem.memory.agents import last_agent
from localmem.memory.store import Memory
from localmem.memory.transfer.arrivals import import_agent
from localmem.memory.undo import undo
from tests.memory.leaks import files_holding
from tests.server.serving import MODEL

UUID4 = "[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"
BLOCKS = [{"label": "human", "value": "Name: Ana"}, {"label": "persona", "value": "I answer in few words."}]


@pytest.fixture
def letta(server):
    return server.letta


@pytest.fixture
def agent(letta, name):
    return letta.agents.create(name=name, model=f"localmem/{MODEL}", memory_blocks=BLOCKS)


def values(letta, agent):
    return {block.label: block.value for block in letta.agents.blocks.list(agent.id)}


def history(letta, agent, **options):
    return [
        (m.message_type, getattr(m, "content", None)) for m in letta.agents.messages.list(agent.id, **options)
    ]


def test_agents_are_made_listed_changed_and_deleted(letta):
    assert letta.health().status == "ok" and f"localmem/{MODEL}" in [m.handle for m in letta.models.list()]
    made = [letta.agents.create(name="My helper!", tags=["twins"], system="Be brief.") for _ in range(3)]
    assert re.fullmatch(f"agent-{UUID4}", made[0].id) and made[0].system == "Be brief."
    assert [one.id for one in letta.agents.list(tags=["twins"], limit=2)] == [one.id for one in made[::-1]]
    changed = letta.agents.update(made[0].id, name="Other", system="", description="Helps")
    assert (changed.name, changed.system, changed.tags) == ("Other", "", ["twins"])
    assert [one.description for one in letta.agents.list(name="Other")] == ["Helps"]
    for one in letta.agents.list(tags=["twins"], limit=2):
        letta.agents.delete(one.id)
    assert not list(letta.agents.list(tags=["twins"]))
    with pytest.raises(letta_client.NotFoundError):
        letta.agents.retrieve(made[0].id)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"model": "openai/gpt-4o"}, "no model"),
        ({"tools": ["run_code"]}, "client_tools"),
        ({"enable_sleeptime": True}, "does not support 'enable_sleeptime'"),
        ({"memory_blocks": [{"label": "human", "value": "Too long", "limit": 3}]}, "holds 3 characters"),
        ({"metadata": {"a": json.loads("[" * 300 + "]" * 300)}}, "nested"),
        ({"block_ids": ["block-missing"]}, "no block"),
    ],
)
def test_what_cannot_be_done_is_explained_and_makes_no_agent(letta, name, options, said):
    with pytest.raises(letta_client.APIStatusError, match=said):
        letta.agents.create(name=name, **options)
    assert not list(letta.agents.list(name=name))


def test_code_from_a_client_is_refused(letta):
    with pytest.raises(letta_client.BadRequestError, match="never runs code"):
        letta.tools.upsert(source_code="def add(a: int):\n    return a")


def test_a_turn_is_answered_stored_and_remembered(letta, agent):
    answer = letta.agents.messages.create(agent.id, input="I am allergic to peanuts.")
    reply, call, result = answer.messages
    assert (call.tool_call.name, result.status) == ("core_memory_append", "success")
    assert call.tool_call.tool_call_id == result.tool_call_id and "peanuts" in values(letta, agent)["human"]
    assert answer.usage.completion_tokens and answer.stop_reason.stop_reason in (
        "end_turn",
        "max_tokens_exceeded",
    )
    said = [("user_message", "I am allergic to peanuts."), ("assistant_message", reply.content)]
    assert history(letta, agent, order="asc", limit=1) == said == history(letta, agent, limit=1)[::-1]
    assert letta.agents.messages.list(agent.id).items[0].id == reply.id
    assert history(letta, agent, order="asc", before=reply.id) == said[:1]
    letta.agents.messages.reset(agent.id)
    with Memory.open(agent.name) as memory:
        assert memory.record.queue() == [] and len(history(letta, agent)) == 2


def test_a_stream_ends_with_its_reason_and_usage(letta, agent):
    sent = [{"role": "user", "content": [{"type": "text", "text": "Say hello."}]}]
    *pieces, reason, usage = letta.agents.messages.create(
        agent.id, messages=sent, streaming=True, stream_tokens=True
    )
    assert (reason.message_type, usage.message_type) == ("stop_reason", "usage_statistics")
    assert len(pieces) > 1 and len({piece.id for piece in pieces}) == 1
    assert "".join(piece.content for piece in pieces) == history(letta, agent)[0][1]
    with pytest.deprecated_call():
        whole, *_ = letta.agents.messages.stream(agent.id, input="Say goodbye.")
    assert whole.content == history(letta, agent)[0][1]


def test_a_client_runs_its_own_tool(letta, agent):
    city = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
    tools = [{"name": "get_weather", "description": "Get the weather in a city.", "parameters": city}]
    asked = letta.agents.messages.create(agent.id, input="Get the weather in Oslo.", client_tools=tools)
    call = asked.messages[0].tool_call
    assert (asked.messages[0].message_type, asked.stop_reason.stop_reason) == (
        "approval_request_message",
        "requires_approval",
    )
    assert (call.name, json.loads(call.arguments)) == ("get_weather", {"city": "Oslo"})

    def answer(id):
        result = {"type": "tool", "tool_call_id": id, "tool_return": "Sleet", "status": "success"}
        return letta.agents.messages.create(
            agent.id, messages=[{"type": "approval", "approvals": [result]}], client_tools=tools
        )

    with pytest.raises(letta_client.ConflictError):
        answer("call_0")
    assert answer(call.tool_call_id).messages[0].message_type == "assistant_message"
    kinds = [kind for kind, _ in history(letta, agent, order="asc")]
    assert kinds == ["user_message", "approval_request_message", "tool_return_message", "assistant_message"]
    with pytest.raises(letta_client.ConflictError):
        answer(call.tool_call_id)


def test_a_client_that_times_out_and_retries_gets_one_turn(letta, agent):
    hasty = letta.with_options(timeout=0.05, max_retries=30).agents.messages.with_raw_response
    response = hasty.create(agent.id, input="Tell me about bees.")
    assert response.retries_taken > 0 and response.parse().stop_reason.stop_reason != "cancelled"
    assert history(letta, agent, order="asc") == [
        ("user_message", "Tell me about bees."),
        ("assistant_message", response.parse().messages[0].content),
    ]


def test_a_block_is_shared_detached_and_deleted(letta, agent, name):
    block = letta.blocks.create(label="team", value="Standup at nine")
    other = letta.agents.create(name=f"{name}-2", block_ids=[block.id])
    assert block.id in [one.id for one in letta.agents.blocks.attach(block.id, agent_id=agent.id).blocks]
    letta.agents.blocks.update("team", agent_id=other.id, value="Standup at ten")
    assert letta.blocks.retrieve(block.id).value == values(letta, agent)["team"] == "Standup at ten"
    assert [one.id for one in letta.blocks.list(label="team")] == [block.id]
    letta.agents.blocks.detach(block.id, agent_id=agent.id)
    assert "team" not in values(letta, agent) and values(letta, other) == {"team": "Standup at ten"}
    letta.blocks.update(block.id, value="No standup")
    letta.agents.blocks.attach(block.id, agent_id=agent.id)
    assert values(letta, agent)["team"] == "No standup" and not last_agent().startswith("block.")
    letta.blocks.delete(block.id)
    assert values(letta, other) == {} and not list(letta.blocks.list(label="team"))


def test_an_agents_own_block_outlasts_detaching_and_can_still_be_forgotten(letta, agent, tmp_path):
    block = letta.agents.blocks.update("human", agent_id=agent.id, value="Locker code xq7731")
    letta.agents.blocks.detach(block.id, agent_id=agent.id)
    assert letta.blocks.retrieve(block.id).value == "Locker code xq7731"
    with Agent.open(agent.name) as opened:
        record = opened.memory.record
        assert "has been removed" in undo(record, record.changes.latest(1)[0].number).remarks[0]
        opened.export(tmp_path / "copy.gz")
        opened.forget("xq7731")
    assert files_holding("xq7731") == [] and letta.blocks.retrieve(block.id).value == ""
    with Memory.open(import_agent(tmp_path / "copy.gz", f"{agent.name}-copy")[0].name) as copy:
        assert list(copy.record.blocks()) == ["persona"]


def test_passages_are_added_searched_and_deleted(letta, agent):
    passages = letta.agents.passages
    [tyres] = passages.create(agent.id, text="The car needs new tyres.", tags=["car"])
    [soup] = passages.create(agent.id, text="Lentil soup needs cumin.", tags=["food"])

    def found(query, **options):
        return [result.id for result in passages.search(agent.id, query=query, **options).results]

    assert found("vehicle", top_k=1) == [tyres.id] and found("vehicle", tags=["food"]) == [soup.id]
    assert found("dinner", tags=["car", "food"]) == [soup.id, tyres.id]
    assert found("dinner", tags=["car", "food"], tag_match_mode="all") == []
    assert found("dinner", end_datetime=tyres.created_at) == [tyres.id]
    assert [one.id for one in passages.list(agent.id, after=tyres.id)] == [soup.id]
    passages.delete(tyres.id, agent_id=agent.id)
    assert found("vehicle") == [one.id for one in passages.list(agent.id)] == [soup.id]
    with pytest.raises(letta_client.NotFoundError):
        passages.delete(tyres.id, agent_id=agent.id)


def test_an_exported_agent_is_imported(server, letta, agent):
    with Memory.open(agent.name) as memory:
        memory.record.add_message("user", "Hello from Łódź")
    letta.agents.passages.create(agent.id, text="Likes figs.", tags=["food"])
    server.http.post(f"/api/agents/{agent.name}/documents?file_name=boiler.txt", content=b"Serviced in May.")
    assert "Hello" not in letta.agents.export_file(agent.id, scrub_messages=True)
    exported = letta.agents.export_file(agent.id)
    [id] = letta.agents.import_file(file=("agent.af", exported.encode())).agent_ids
    copy = letta.agents.retrieve(id)
    assert id != agent.id and values(letta, copy) == values(letta, agent)
    assert history(letta, copy) == [("user_message", "Hello from Łódź")]
    assert [(one.text, one.tags) for one in letta.agents.passages.list(id)] == [("Likes figs.", ["food"])]
    assert [file["content"] for file in json.loads(letta.agents.export_file(id))["files"]] == [
        "Serviced in May."
    ]
    with pytest.raises(letta_client.BadRequestError, match="neither"):
        letta.agents.import_file(file=("agent.af", b"{}"))

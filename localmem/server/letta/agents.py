"""Agents, their files, and the models that they can have."""

import secrets
from contextlib import ExitStack, closing
from importlib.metadata import version
from io import BufferedReader
from typing import Annotated, Any, cast

from fastapi import APIRouter, Form, Query, Request, UploadFile
from pydantic import Field

from localmem.agent.functions import DEFINITIONS
from localmem.errors import LocalmemError
from localmem.memory import agents
from localmem.memory.entries import Block
from localmem.memory.history_files import read_stream
from localmem.memory.profile import Profile
from localmem.memory.record import Record
from localmem.memory.store import Memory
from localmem.memory.transfer.arrivals import import_agents
from localmem.memory.transfer.contents import Arrival
from localmem.memory.transfer.letta import plain_name, unique_name
from localmem.memory.transfer.letta_file import MAX_BLOCKS
from localmem.memory.transfer.letta_writing import agent_file
from localmem.server.bodies import Body
from localmem.server.letta import finding
from localmem.server.letta.blocks import NewBlock
from localmem.server.letta.shapes import (
    PROVIDER,
    SYSTEM,
    Paging,
    Shape,
    agent_shape,
    block_shapes,
    model_shape,
)
from localmem.server.problems import Json, unsupported
from localmem.server.residents import Residents
from localmem.server.service import Served, Service

# Letta's own tools, whose work an agent here does with its memory functions or guided memory.
_BUILT_IN = {*DEFINITIONS, "send_message", "memory", "memory_insert", "memory_replace", "memory_rethink"}
_USE_CLIENT_TOOLS = (
    "It never runs code that a client sends. Pass `client_tools` with a message, and run them yourself."
)

_VERSION = version("localmem")

router = APIRouter(tags=["Letta"])


class AgentChange(Body):
    harmless = frozenset({"embedding", "embedding_config", "project", "project_id", "timezone"})

    name: str | None = Field(default=None, max_length=200)
    description: str | None = None
    tags: list[str] | None = None
    metadata: dict[str, Any] | None = None
    model: str | None = None
    system: str | None = None
    block_ids: list[str] | None = Field(default=None, max_length=MAX_BLOCKS)


class NewAgent(AgentChange):
    harmless = AgentChange.harmless | {"agent_type", "include_base_tools", "include_base_tool_rules"}

    memory_blocks: list[NewBlock] | None = Field(default=None, max_length=MAX_BLOCKS)
    tools: list[str] | None = None


class AgentQuery(Paging):
    name: str | None = None
    query_text: str = ""
    tags: list[str] = Field([])
    match_all_tags: bool = False

    def admits(self, agent: Shape) -> bool:
        is_tagged = (all if self.match_all_tags or not self.tags else any)(
            t in agent["tags"] for t in self.tags
        )
        return (
            is_tagged
            and self.name in (None, agent["name"])
            and self.query_text.lower() in str(agent["name"]).lower()
        )


@router.get("/v1/health/")
async def health() -> dict[str, str]:
    return {"status": "ok", "version": _VERSION}


@router.get("/v1/models/")
def list_handles(service: Served) -> list[Shape]:
    return [model_shape(name, spec) for name, spec in service.offered.all().items()]


@router.api_route(
    "/v1/tools{_:path}", methods=["GET", "POST", "PUT", "PATCH", "DELETE"], include_in_schema=False
)
async def refuse_tools() -> None:
    raise unsupported("tools on the server", _USE_CLIENT_TOOLS)


@router.post("/v1/agents/")
def create_agent(body: NewAgent, service: Served) -> Shape:
    if unknown := sorted(set(body.tools or ()) - _BUILT_IN):
        raise unsupported(f"the tool {unknown[0][:60]!r}", _USE_CLIENT_TOOLS)
    blocks = [given.block() for given in body.memory_blocks or ()]
    if len({block.label for block in blocks}) < len(blocks):
        raise LocalmemError("Two blocks have one label. Rename one.")
    with finding.rearranging, ExitStack() as made:
        name = _free_name(body.name or f"agent-{secrets.token_hex(3)}")
        with agents.drafted_agent(name) as draft, closing(Record(draft / agents.RECORD_FILE)) as record:
            if body.memory_blocks is None and not body.block_ids:
                agents.define_first_blocks(record)
            for block in blocks:
                finding.define(record, block)
            _apply(body, record, service)
        made.callback(agents.remove_agent, name)  # if a block cannot be attached
        for block_id in body.block_ids or ():
            finding.attach(block_id, name)
        made.pop_all()
    return _shape(name, service)


@router.get("/v1/agents/")
def list_agents(query: Annotated[AgentQuery, Query()], service: Served) -> list[Shape]:
    specs = service.offered.all()
    found = finding.from_every(
        lambda one: agent_shape(one, service.offered, specs), agents.talking_agents()
    ).values()
    return query.of(sorted(filter(query.admits, found), key=lambda one: one["created_at"]), newest_first=True)


@router.post("/v1/agents/import")
def import_file(
    file: UploadFile,
    service: Served,
    name: Annotated[str | None, Form(max_length=200)] = None,
    override_name: Annotated[str | None, Form(max_length=200)] = None,
    model: Annotated[str | None, Form()] = None,
    override_model_handle: Annotated[str | None, Form()] = None,
    strip_messages: Annotated[bool, Form()] = False,
) -> Shape:
    """A Letta agent file, or one of `localmem export`. Its tools are never run."""

    def read(own_name: str | None) -> list[Arrival]:
        file.file.seek(0)
        stream = BufferedReader(cast(Any, file.file))
        try:
            return import_agents(read_stream(stream, "The file"), own_name)
        finally:
            stream.detach()

    if strip_messages:
        raise unsupported("strip_messages")
    model = model or override_model_handle
    change = AgentChange(name=name or override_name, model=model)
    service.offered.find(model and model.removeprefix(PROVIDER))
    with service.side_work(), finding.rearranging:
        try:
            arrivals = read(change.name and _free_name(change.name))
        except agents.Taken as taken:
            arrivals = read(_free_name(taken.name))
    for arrival in arrivals:
        with Memory.open(arrival.name) as memory:
            _apply(change if arrival is arrivals[0] else AgentChange(model=model), memory.record, service)
    ids = [_shape(arrival.name, service)["id"] for arrival in arrivals]
    return {"agent_ids": ids, "left_out": [arrival.left_out for arrival in arrivals]}


@router.get("/v1/agents/{agent_id}")
def get_agent(agent_id: str, service: Served) -> Shape:
    return _shape(finding.agent_name(agent_id), service)


@router.patch("/v1/agents/{agent_id}")
async def update_agent(agent_id: str, body: AgentChange, request: Request, service: Served) -> Shape:
    def update(residents: Residents) -> Shape:
        with finding.rearranging, finding.open_agent(agent_id) as memory:
            for block_id in body.block_ids or ():
                finding.places_of(block_id)
            _apply(body, memory.record, service)
            if body.block_ids is not None:
                for block_id in {block["id"] for block in block_shapes(memory)} - set(body.block_ids):
                    finding.detach(block_id, memory.name)
                for block_id in body.block_ids:
                    finding.attach(block_id, memory.name)
        if body.model:
            residents.release(memory.name)
        return _shape(memory.name, service)

    return await service.run(request, update)


@router.delete("/v1/agents/{agent_id}")
async def delete_agent(agent_id: str, request: Request, service: Served) -> Shape:
    def delete(residents: Residents) -> str:
        residents.release(name := finding.agent_name(agent_id))
        residents.discard_prompts()
        agents.remove_agent(name)
        return name

    service.drop_turns([await service.run(request, delete)])
    return {}


@router.get("/v1/agents/{agent_id}/export")
def export_file(
    agent_id: str, service: Served, scrub_messages: bool = False, use_legacy_format: bool = False
) -> Json:
    if use_legacy_format:
        raise unsupported("the legacy format")
    with service.side_work(), finding.open_agent(agent_id) as memory:
        return Json(agent_file(memory.name, memory.record, with_messages=not scrub_messages))


def _apply(change: AgentChange, record: Record, service: Service) -> None:
    with record.transaction():
        Profile(record).add_details(change.given("name", "description", "tags", "metadata"))
        if change.model:
            record.set_setting("model", service.offered.find(change.model.removeprefix(PROVIDER)).name)
        if change.system:
            about = "your standing instructions"
            finding.define(record, Block(SYSTEM, change.system, len(change.system), about, read_only=True))
        elif change.system is not None and SYSTEM in record.blocks():
            record.remove_block(SYSTEM)


def _free_name(wanted: str) -> str:
    """For the agent's folder. In Letta, a name is any text, and two agents can have the same."""
    return unique_name(plain_name(wanted, 50) or "agent", {name.casefold() for name in agents.list_agents()})


def _shape(name: str, service: Service) -> Shape:
    with Memory.open(name) as memory:
        return agent_shape(memory, service.offered)

"""Blocks: an agent's own, and those that are made apart and attached."""

from typing import Annotated

from fastapi import APIRouter, Query

from localmem.errors import LocalmemError
from localmem.memory.agents import is_holder, list_agents, remove_agent
from localmem.memory.entries import Block
from localmem.memory.store import Memory
from localmem.server.bodies import Body
from localmem.server.letta import finding
from localmem.server.letta.shapes import SYSTEM, Paged, Paging, Shape, agent_shape, block_shapes
from localmem.server.problems import Problem, unsupported
from localmem.server.service import Served

_USUAL_LIMIT = 5000
_OF_AGENT = "/v1/agents/{agent_id}/core-memory/blocks"

router = APIRouter(tags=["Letta"])


class BlockChange(Body):
    harmless = frozenset({"project_id"})

    label: str | None = None
    value: str | None = None
    limit: int | None = None
    description: str | None = None
    read_only: bool | None = None


class NewBlock(BlockChange):
    label: str
    value: str

    def block(self) -> Block:
        if self.label == SYSTEM:
            raise LocalmemError(f"The label {SYSTEM!r} is kept for the system prompt. Choose another.")
        limit = max(_USUAL_LIMIT, len(self.value)) if self.limit is None else self.limit
        return Block(self.label, self.value, limit, self.description or "", bool(self.read_only))


class BlockQuery(Paging):
    label: str | None = None


@router.post("/v1/blocks/")
def create_block(body: NewBlock) -> Shape:
    with Memory.open(finding.make_holder(body.block())) as memory:
        return _labelled(memory, body.label)


@router.get("/v1/blocks/")
def list_blocks(query: Annotated[BlockQuery, Query()]) -> list[Shape]:
    blocks = {
        block["id"]: block
        for own in finding.from_every(block_shapes, list_agents()).values()
        for block in own
    }
    return query.of(
        [blocks[id] for id in sorted(blocks) if query.label in (None, blocks[id]["label"])], by_id=True
    )


@router.get("/v1/blocks/{block_id}")
def get_block(block_id: str) -> Shape:
    label, names = finding.places_of(block_id)
    with Memory.open(names[0]) as memory:
        return _labelled(memory, label)


@router.patch("/v1/blocks/{block_id}")
def update_block(block_id: str, body: BlockChange) -> Shape:
    label, names = finding.places_of(block_id)
    with Memory.open(names[0]) as memory:
        return _changed(memory, label, body)


@router.delete("/v1/blocks/{block_id}")
def delete_block(block_id: str) -> Shape:
    """It leaves every agent that has it."""
    with finding.rearranging:
        label, names = finding.places_of(block_id)
        for name in reversed(names):
            remove_agent(name) if is_holder(name) else finding.remove(label, name)
    return {}


@router.get(_OF_AGENT)
def list_agents_blocks(agent_id: str, paging: Paged) -> list[Shape]:
    with finding.open_agent(agent_id) as memory:
        return paging.of(block_shapes(memory))


@router.get(_OF_AGENT + "/{label}")
def get_agents_block(agent_id: str, label: str) -> Shape:
    with finding.open_agent(agent_id) as memory:
        return _labelled(memory, label)


@router.patch(_OF_AGENT + "/{label}")
def update_agents_block(agent_id: str, label: str, body: BlockChange) -> Shape:
    with finding.open_agent(agent_id) as memory:
        return _changed(memory, label, body)


@router.patch(_OF_AGENT + "/attach/{block_id}")
def attach_block(agent_id: str, block_id: str, service: Served) -> Shape:
    with finding.open_agent(agent_id) as memory:
        finding.attach(block_id, memory.name)
        return agent_shape(memory, service.offered)


@router.patch(_OF_AGENT + "/detach/{block_id}")
def detach_block(agent_id: str, block_id: str, service: Served) -> Shape:
    with finding.open_agent(agent_id) as memory:
        finding.detach(block_id, memory.name)
        return agent_shape(memory, service.offered)


def _labelled(memory: Memory, label: str) -> Shape:
    if found := [block for block in block_shapes(memory) if block["label"] == label]:
        return found[0]
    raise Problem(404, f"The agent has no block {label[:60]!r}. Check the label.")


def _changed(memory: Memory, label: str, body: BlockChange) -> Shape:
    if body.label not in (None, _labelled(memory, label)["label"]):
        raise unsupported("a change of label", "Make a new block.")
    memory.record.define_block(label, body.value, **body.given("limit", "description", "read_only"))
    return _labelled(memory, label)

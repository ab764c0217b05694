"""From Letta's ids to agents and blocks. A block apart from agents is kept by a holder, which never chats."""

import threading
from collections.abc import Callable
from contextlib import closing, suppress

from localmem.errors import LocalmemError
from localmem.memory.agents import (
    RECORD_FILE,
    drafted_agent,
    holder_name,
    is_holder,
    list_agents,
    talking_agents,
)
from localmem.memory.entries import Block
from localmem.memory.profile import Profile
from localmem.memory.record import Record
from localmem.memory.sharing.members import share_block
from localmem.memory.store import Memory
from localmem.server.letta.shapes import SYSTEM, new_id
from localmem.server.problems import Problem

rearranging = threading.RLock()  # for a change that spans several agents
_names: dict[str, str] = {}  # by id, where an agent was last found


def from_every[T](read: Callable[[Memory], T], names: list[str]) -> dict[str, T]:
    """By name. An agent that is unreadable, or is being removed, must not hide the others."""
    found = {}
    for name in names:
        with suppress(LocalmemError), Memory.open(name) as memory:
            found[name] = read(memory)
    return found


def agent_name(agent_id: str) -> str:
    with suppress(KeyError, LocalmemError), Memory.open(_names[agent_id]) as memory:
        if f"agent-{Profile(memory.record).id}" == agent_id:
            return memory.name
    ids = from_every(lambda memory: Profile(memory.record).id, talking_agents())
    found = {f"agent-{id}": name for name, id in ids.items()}
    _names.clear()
    _names.update(found)
    if agent_id not in found:
        raise Problem(404, f"There is no agent {agent_id[:60]!r}. /v1/agents/ lists them.")
    return found[agent_id]


def open_agent(agent_id: str) -> Memory:
    return Memory.open(agent_name(agent_id))


def places_of(block_id: str) -> tuple[str, list[str]]:
    """A block's label, and the agents that have it. A holder is first."""
    found = [
        (label, name)
        for name, ids in from_every(lambda memory: Profile(memory.record).block_ids(), list_agents()).items()
        for label, id in ids.items()
        if f"block-{id}" == block_id and label != SYSTEM
    ]
    if not found:
        raise Problem(404, f"There is no block {block_id[:60]!r}. /v1/blocks/ lists them.")
    return found[0][0], sorted((name for _, name in found), key=lambda name: not is_holder(name))


def make_holder(block: Block | None = None) -> str:
    name = holder_name()
    with drafted_agent(name) as draft, closing(Record(draft / RECORD_FILE)) as record:
        if block:
            define(record, block)
    return name


def define(record: Record, block: Block) -> None:
    settings = {"limit": block.limit, "description": block.description, "read_only": block.read_only}
    record.define_block(block.label, block.text, **settings)  # type: ignore[arg-type]


def attach(block_id: str, name: str) -> None:
    with rearranging, Memory.open(name) as memory:
        label, names = places_of(block_id)
        if name in names:
            return
        if label in memory.record.blocks():
            raise Problem(409, f"The agent has another block {label!r}. Detach that one first.")
        share_block(names[0], label, name)
        Profile(memory.record).set_block_id(label, block_id.removeprefix("block-"))


def detach(block_id: str, name: str) -> None:
    with rearranging:
        label, names = places_of(block_id)
        if name not in names:
            raise Problem(404, "That block is not attached to this agent. Check the ids.")
        if names == [name]:
            attach(block_id, make_holder())
        remove(label, name)


def remove(label: str, name: str) -> None:
    with Memory.open(name) as memory:
        memory.record.remove_block(label)
        Profile(memory.record).set_block_id(label, new_id())  # a later block of that label is another

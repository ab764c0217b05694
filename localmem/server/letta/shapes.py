"""Agents, blocks and lists as Letta's clients read them."""

import re
import uuid
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from fastapi import Query
from pydantic import BaseModel, Field

from localmem.memory.entries import Block
from localmem.memory.profile import Profile
from localmem.memory.store import Memory
from localmem.models.catalogue import DEFAULT_WINDOW, ModelSpec
from localmem.server.problems import Problem, unsupported
from localmem.server.residents import Offered, public_name

Shape = dict[str, Any]

PROVIDER = "localmem/"
SYSTEM = "system"  # the label of the read-only block that holds a client's system prompt

_NUMBERED = re.compile(r"[a-z]+-[0-9a-f]{8}-([0-9a-f]{4})-4000-8000-([0-9a-f]{12})")
_HARMLESS = {"include", "include_relationships", "order_by", "sort_by", "project_id", "use_assistant_message"}


class Paging(BaseModel, extra="allow"):
    """`after` and `before` are ids, and go by the order that was asked for."""

    after: str | None = None
    before: str | None = None
    limit: int = Field(100, ge=1, le=1000)
    order: Literal["asc", "desc"] | None = None
    ascending: bool | None = None

    def model_post_init(self, _: object) -> None:
        if filters := sorted((self.model_extra or {}).keys() - _HARMLESS):
            raise unsupported(f"the filter {filters[0][:60]!r}")

    def is_descending(self, *, usually: bool) -> bool:
        return (
            self.order == "desc" if self.order else usually if self.ascending is None else not self.ascending
        )

    def of(self, items: Sequence[Shape], *, newest_first: bool = False, by_id: bool = False) -> list[Shape]:
        """`items` are oldest first. A cursor may have been deleted: unless they are sorted `by_id`, the list
        then starts again, so that a loop which deletes each item misses none.
        """
        ids = [item["id"] for item in items]
        ids = sorted({*ids, *filter(None, [self.after, self.before])}) if by_id else ids
        ids = ids[::-1] if self.is_descending(usually=newest_first) else ids
        places, by_ids = {id: place for place, id in enumerate(ids)}, {item["id"]: item for item in items}
        between = [
            by_ids[id] for id in ids[places.get(self.after, -1) + 1 : places.get(self.before)] if id in by_ids
        ]
        return between[-self.limit :] if self.before else between[: self.limit]


Paged = Annotated[Paging, Query()]


def numbered_id(kind: str, agent_id: str, number: int, part: int = 0) -> str:
    """For a row of the record. Parts tell apart what is shown of one row."""
    return f"{kind}-{agent_id[:8]}-{part:04x}-4000-8000-{number:012x}"


def number_in(id: str, kind: str, agent_id: str) -> int:
    if (found := _NUMBERED.fullmatch(id)) and id.startswith(f"{kind}-{agent_id[:8]}"):
        return int(found[2], 16)
    raise Problem(404, f"This agent has no {kind} {id[:60]!r}. Check the id.")


def block_shape(block: Block, id: str) -> Shape:
    return {"id": f"block-{id}", "label": block.label, "value": block.text, "limit": block.limit} | {
        "description": block.description,
        "read_only": block.read_only,
    }


def block_shapes(memory: Memory) -> list[Shape]:
    blocks, ids = memory.record.blocks(), Profile(memory.record).block_ids()
    return [block_shape(blocks[label], ids[label]) for label in blocks if label in ids and label != SYSTEM]


def model_shape(name: str, spec: ModelSpec | None) -> Shape:
    window = (spec and spec.context) or DEFAULT_WINDOW
    return {"handle": PROVIDER + name, "name": name, "model": name, "display_name": name} | {
        "context_window": window,
        "max_context_window": window,
        "model_endpoint_type": "llamacpp",
        "provider_type": "openai",
        "provider_name": "localmem",
    }


def agent_shape(memory: Memory, offered: Offered, specs: dict[str, ModelSpec] | None = None) -> Shape:
    """A list of agents passes `specs`, to look the models up once."""
    specs = specs or offered.all()
    record, profile, blocks = memory.record, Profile(memory.record), block_shapes(memory)
    model, system = public_name(record.setting("model") or offered.default.name), record.blocks().get(SYSTEM)
    given: Shape = {"name": memory.name, "description": None, "tags": [], "metadata": None} | profile.details
    return given | {
        "id": f"agent-{profile.id}",
        "agent_type": "letta_v1_agent",
        "created_at": profile.first_seen.isoformat(),
        "system": system.text if system else "",
        "model": PROVIDER + model,
        "llm_config": model_shape(model, specs.get(model)),
        "blocks": blocks,
        "memory": {"blocks": blocks},
        "sources": [],
        "tools": [],
    }


def new_id() -> str:
    return str(uuid.uuid4())

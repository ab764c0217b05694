"""The parts of a Letta agent file (.af) that are read, in either of its layouts."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError

from localmem.errors import LocalmemError
from localmem.memory.transfer.problems import first_problem

MAX_AGENTS = 100
MAX_BLOCKS = 200  # of an agent


# Letta writes null, as well as nothing, for what is empty.
type Many[T] = Annotated[tuple[T, ...], Field(fail_fast=True), BeforeValidator(lambda items: items or ())]
Text = Annotated[str, BeforeValidator(lambda text: "" if text is None else text)]


@dataclass(slots=True, kw_only=True)
class Part:
    type: str = "text"
    text: Text = ""


@dataclass(slots=True, kw_only=True)
class Function:
    name: Text = ""
    arguments: str | dict[str, Any] | None = None


@dataclass(slots=True, kw_only=True)
class ToolCall:
    id: Text = ""
    function: Function


@dataclass(slots=True, kw_only=True)
class Message:
    role: str
    content: Annotated[Many[Part], BeforeValidator(lambda c: [{"text": c}] if isinstance(c, str) else c)] = ()
    name: str | None = None
    created_at: datetime | None = None
    tool_calls: Many[ToolCall] = ()
    tool_call_id: str | None = None


@dataclass(slots=True, kw_only=True)
class Block:
    id: str | None = None
    label: Text = ""
    value: Text
    limit: int | None = None
    description: Text = ""
    read_only: bool | None = None


@dataclass(slots=True, kw_only=True)
class Passage:
    text: str
    tags: Many[str] = ()
    agent_id: str | None = None


@dataclass(slots=True, kw_only=True)
class File:
    id: str
    source_id: str | None = None
    file_name: Text = ""
    content: Text = ""


@dataclass(slots=True, kw_only=True)
class Attachment:
    file_id: str


@dataclass(slots=True, kw_only=True)
class Agent:
    id: str | None = None
    name: Text = ""
    agent_type: Text = ""
    system: Text = ""
    messages: Many[Message] = ()
    core_memory: Annotated[Many[Block], Field(max_length=MAX_BLOCKS)] = ()  # in the older layout
    memory_blocks: Annotated[Many[Block], Field(max_length=MAX_BLOCKS)] = ()
    block_ids: Annotated[Many[str], Field(max_length=MAX_BLOCKS)] = ()
    source_ids: Many[str] = ()
    files_agents: Many[Attachment] = ()
    passages: Many[Passage] = ()
    # Only counted.
    tools: Many[Any] = ()
    tool_ids: Many[Any] = ()
    tool_rules: Many[Any] = ()
    tool_exec_environment_variables: list[Any] | dict[str, Any] | None = None
    secrets: list[Any] | dict[str, Any] | None = None


@dataclass(slots=True, kw_only=True)
class AgentFile:
    agents: Annotated[list[Agent], Field(min_length=1, max_length=MAX_AGENTS, fail_fast=True)]
    blocks: Many[Block] = ()
    files: Many[File] = ()
    passages: Many[Passage] = ()
    # Only counted.
    groups: Many[Any] = ()
    mcp_servers: Many[Any] = ()
    skills: Many[Any] = ()


def read_agent_file(place: str, item: Any) -> AgentFile:
    try:
        return TypeAdapter(AgentFile).validate_python(item if "agents" in item else {"agents": [item]})
    except ValidationError as error:
        raise LocalmemError(
            f"{place}: This is not as Letta writes its files ({first_problem(error)}). Export it again."
        ) from None

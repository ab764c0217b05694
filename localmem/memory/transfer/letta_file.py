"""The parts of a Letta agent file (.af) that are read, in either of its layouts."""

from datetime import datetime
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from localmem.errors import LocalmemError
from localmem.memory.transfer.problems import first_problem

T = TypeVar("T")

# Letta writes null, as well as nothing, for what is empty.
Many = Annotated[list[T], Field(fail_fast=True), BeforeValidator(lambda items: items or [])]
Text = Annotated[str, BeforeValidator(lambda text: "" if text is None else text)]


class Part(BaseModel):
    type: str = "text"
    text: Text = ""


class Function(BaseModel):
    name: Text = ""
    arguments: str | dict[str, Any] | None = None


class ToolCall(BaseModel):
    id: Text = ""
    function: Function


class Message(BaseModel):
    role: str
    content: Annotated[Many[Part], BeforeValidator(lambda c: [{"text": c}] if isinstance(c, str) else c)] = []
    name: str | None = None
    created_at: datetime | None = None
    tool_calls: Many[ToolCall] = []
    tool_call_id: str | None = None


class Block(BaseModel):
    id: str | None = None
    label: Text = ""
    value: Text
    limit: int | None = None
    description: Text = ""
    read_only: bool | None = None


class Passage(BaseModel):
    text: str
    tags: Many[str] = []
    agent_id: str | None = None


class File(BaseModel):
    id: str
    source_id: str | None = None
    file_name: Text = ""
    content: Text = ""


class Attachment(BaseModel):
    file_id: str


class Agent(BaseModel):
    id: str | None = None
    name: Text = ""
    agent_type: Text = ""
    system: Text = ""
    messages: Many[Message] = []
    core_memory: Many[Block] = []  # in the older layout
    memory_blocks: Many[Block] = []
    block_ids: Many[str] = []
    source_ids: Many[str] = []
    files_agents: Many[Attachment] = []
    passages: Many[Passage] = []
    # Only counted.
    tools: Many[Any] = []
    tool_ids: Many[Any] = []
    tool_rules: Many[Any] = []
    tool_exec_environment_variables: list[Any] | dict[str, Any] | None = None
    secrets: list[Any] | dict[str, Any] | None = None


class AgentFile(BaseModel):
    agents: Annotated[list[Agent], Field(min_length=1, max_length=100, fail_fast=True)]
    blocks: Many[Block] = []
    files: Many[File] = []
    passages: Many[Passage] = []
    # Only counted.
    groups: Many[Any] = []
    mcp_servers: Many[Any] = []
    skills: Many[Any] = []


def read_agent_file(place: str, item: Any) -> AgentFile:
    try:
        return AgentFile.model_validate(item if "agents" in item else {"agents": [item]})
    except ValidationError as error:
        raise LocalmemError(
            f"{place}: This is not as Letta writes its files ({first_problem(error)}). Export it again."
        ) from None

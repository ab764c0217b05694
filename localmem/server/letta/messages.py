"""Sending messages, and the history."""

from collections.abc import AsyncIterator, Generator, Iterator
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from localmem.agent.agent import Agent
from localmem.agent.events import Event
from localmem.agent.turn import MAX_STEPS
from localmem.errors import LocalmemError
from localmem.memory.database import MAX_INTEGER
from localmem.memory.forgetting import sole_use
from localmem.memory.profile import Profile
from localmem.server.bodies import Body
from localmem.server.letta import transcript
from localmem.server.letta.finding import agent_name, open_agent
from localmem.server.letta.shapes import Paged, Shape, agent_shape, number_in
from localmem.server.problems import Json, Problem, unsupported
from localmem.server.residents import Residents
from localmem.server.service import Served
from localmem.server.streams import event_stream

_ENDINGS = ("stop_reason", "usage_statistics")

router = APIRouter(prefix="/v1/agents/{agent_id}", tags=["Letta"])


class Part(BaseModel):
    type: Literal["text"] = "text"
    text: str


class ToolReturn(BaseModel):
    """Or, with `approve` false, a refusal to run the tool."""

    tool_call_id: str
    tool_return: str | list[Part] | None = None
    status: Literal["success", "error"] = "success"
    approve: bool | None = None
    reason: str | None = None

    @property
    def text(self) -> str:
        if self.approve is False:
            return f"Error: the user refused this call. {self.reason or ''}".rstrip()
        if self.tool_return is None:
            raise LocalmemError("The server cannot run a client's tool. Run it, and send its `tool_return`.")
        return "Error: " * (self.status == "error") + _text(self.tool_return)


class Sent(Body):
    harmless = frozenset({"otid", "name", "sender_id", "group_id", "approval_request_id"})

    type: Literal["message", "approval", "tool_return"] | None = None
    role: Literal["user"] = "user"
    content: str | list[Part] | None = None
    approvals: list[ToolReturn] | None = None
    tool_returns: list[ToolReturn] | None = None


class Sending(Body):
    harmless = frozenset({"include_pings", "enable_thinking", "use_assistant_message"})

    input: str | list[Part] | None = None
    messages: list[Sent] | None = Field(None, max_length=100)
    client_tools: list[dict[str, Any]] | None = None
    max_steps: int = Field(MAX_STEPS, ge=1, le=50)
    streaming: bool = False
    stream_tokens: bool = False
    include_return_message_types: list[str] | None = None

    def begin(self, agent: Agent) -> Generator[Event]:
        sent = self.messages or []
        results = [result for message in sent for result in message.approvals or message.tool_returns or ()]
        said = [_text(content) for content in (self.input, *(m.content for m in sent)) if content is not None]
        terms: dict[str, Any] = {"client_tools": self.client_tools or (), "max_steps": self.max_steps}
        if not results:
            return agent.stream("\n\n".join(said), **terms)
        if said:
            raise unsupported("a message together with a tool's result", "Send one, and then the other.")
        if not (call := agent.requested) or [r.tool_call_id for r in results] != [
            transcript.call_id(call.id)
        ]:
            raise Problem(409, "The agent is not waiting for the result of that call. Check tool_call_id.")
        return agent.stream_result(results[0].text, **terms)


@router.post("/messages")
async def send(agent_id: str, body: Sending, request: Request, service: Served) -> Response:
    name = await run_in_threadpool(agent_name, agent_id)

    def turn(residents: Residents) -> Iterator[Shape]:
        with residents.agent(agent_name(agent_id)) as agent:
            in_pieces, wanted = body.streaming and body.stream_tokens, body.include_return_message_types
            for message in transcript.of_turn(body.begin(agent), agent.memory.record, in_pieces=in_pieces):
                if not wanted or message["message_type"] in (*wanted, *_ENDINGS):
                    yield message

    messages = _ended(await service.start_turn(request, name, turn, streams=body.streaming))
    if body.streaming:
        return await event_stream(messages, lambda problem: {"detail": str(problem)}, "error")
    *said, reason, usage = [message async for message in messages if message]
    return Json({"messages": said, "stop_reason": reason, "usage": usage})


@router.post("/messages/stream")
async def stream(agent_id: str, body: Sending, request: Request, service: Served) -> Response:
    return await send(agent_id, body.model_copy(update={"streaming": True}), request, service)


@router.get("/messages")
def list_messages(agent_id: str, paging: Paged) -> list[Shape]:
    with open_agent(agent_id) as memory:
        own_id, newest_first = Profile(memory.record).id, paging.is_descending(usually=True)
        after, before = (id and number_in(id, "message", own_id) for id in (paging.after, paging.before))
        above, below = (before, after) if newest_first else (after, before)
        backwards = bool(paging.before)  # the page is the one that ends at that cursor
        page = memory.record.history(
            above=above or 0,
            below=below or MAX_INTEGER,
            limit=paging.limit,
            newest_first=newest_first != backwards,
        )
    shapes = [shape for m in sorted(page, key=lambda m: m.id) for shape in transcript.stored(m, own_id)]
    return shapes[::-1] if newest_first else shapes


@router.patch("/reset-messages")
async def reset_messages(agent_id: str, request: Request, service: Served) -> Shape:
    """The messages leave the model's view, with no summary. They stay in the history, and searchable."""

    def reset(residents: Residents) -> Shape:
        with open_agent(agent_id) as memory:
            residents.release(memory.name)
            with sole_use(memory):
                memory.record.evict(MAX_INTEGER, "")
            return agent_shape(memory, service.offered)

    return await service.run(request, reset)


async def _ended(messages: AsyncIterator[Shape | None]) -> AsyncIterator[Shape | None]:
    has_ended = False
    async for message in messages:
        has_ended |= bool(message and message["message_type"] == "stop_reason")
        yield message
    if not has_ended:
        yield transcript.stop_reason("cancelled")
        yield {"message_type": "usage_statistics"}


def _text(content: str | list[Part]) -> str:
    return content if isinstance(content, str) else "\n".join(part.text for part in content)

"""/v1/chat/completions."""

import json
import secrets
import time
from collections.abc import AsyncIterator, Iterator
from typing import Any

from fastapi import APIRouter, Request, Response

from localmem.inference.messages import read_messages
from localmem.memory.agents import create_agent
from localmem.server.openai.answers import Ending, from_agent, from_model
from localmem.server.openai.requests import ChatRequest
from localmem.server.problems import Json, Problem, openai_body
from localmem.server.residents import Residents, public_name
from localmem.server.service import Served
from localmem.server.streams import event_stream

AGENT = "agent:"

router = APIRouter(tags=["OpenAI"])

Pieces = AsyncIterator[str | Ending | None]


@router.post("/v1/chat/completions")
async def complete_chat(body: ChatRequest, request: Request, service: Served) -> Response:
    """The model `agent:NAME` talks to that agent, which is made if there is none."""
    spec = None if body.model.startswith(AGENT) else service.offered.find(body.model)

    name = body.model.removeprefix(AGENT)

    def answer(residents: Residents) -> Iterator[str | Ending]:
        if spec:
            yield from from_model(residents.model(spec), body)
        else:
            read_messages(body.messages)  # so that a bad request makes no agent
            create_agent(name, exist_ok=True)
            with residents.agent(name) as agent:
                yield from from_agent(agent, body)

    # With no stream, the pieces come at once: waking this thread for each would take a core from the model.
    work = answer if body.stream else lambda residents: list(answer(residents))
    pieces = (
        service.start(request, work)
        if spec
        else await service.start_turn(request, name, work, streams=bool(body.stream))
    )
    head = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time())}
    head["model"] = public_name(spec.name) if spec else body.model
    if body.stream:
        with_usage = bool(body.stream_options and body.stream_options.include_usage)
        return await event_stream(_chunks(head, _ended(pieces), with_usage), openai_body)
    return Json(await _completion(head, _ended(pieces)))


async def _ended(pieces: Pieces) -> Pieces:
    last = None
    async for piece in pieces:
        yield piece
        last = piece or last
    if not isinstance(last, Ending):
        raise Problem(409, "The answer was stopped. An agent keeps the message, and its reply so far.")


async def _completion(head: dict[str, Any], pieces: Pieces) -> dict[str, Any]:
    *texts, ending = [piece async for piece in pieces if piece]
    assert isinstance(ending, Ending)
    content = "".join(map(str, texts)) or (None if ending.calls else "")
    message = {"role": "assistant", "content": content, "refusal": None, **_closing(ending, numbered=False)}
    choice = {"index": 0, "message": message, "finish_reason": ending.reason, "logprobs": None}
    return head | {"object": "chat.completion", "choices": [choice], "usage": _usage(ending)}


async def _chunks(head: dict[str, Any], pieces: Pieces, with_usage: bool) -> AsyncIterator[object | None]:
    head = head | {"object": "chat.completion.chunk"} | ({"usage": None} if with_usage else {})
    opening = {"role": "assistant"}

    def chunk(delta: dict[str, Any], reason: str | None = None) -> dict[str, Any]:
        delta = opening | delta
        opening.clear()
        return head | {"choices": [{"index": 0, "delta": delta, "finish_reason": reason, "logprobs": None}]}

    async for piece in pieces:
        if not isinstance(piece, Ending):
            yield piece and chunk({"content": piece})
            continue
        if rest := _closing(piece, numbered=True):
            yield chunk(rest)
        yield chunk({}, piece.reason)
        if with_usage:
            yield head | {"choices": [], "usage": _usage(piece)}


def _closing(ending: Ending, *, numbered: bool) -> dict[str, Any]:
    """Calls come whole, as they are not certain until they have been validated."""
    calls = [
        {"id": id, "type": "function"}
        | {"function": {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)}}
        | ({"index": index} if numbered else {})
        for index, (id, call) in enumerate(ending.calls.items())
    ]
    return {
        key: value for key, value in (("tool_calls", calls), ("reasoning_content", ending.thought)) if value
    }


def _usage(ending: Ending) -> dict[str, Any]:
    usage = ending.usage
    return {
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.completion_tokens,
        "total_tokens": usage.prompt_tokens + usage.completion_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
    }

"""The answer to a chat request, from a model or from an agent: pieces of text, and then how it ended."""

import secrets
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, takewhile

from localmem.agent.agent import Agent
from localmem.agent.events import Event, Reply, Text
from localmem.errors import LocalmemError
from localmem.grammar.calls import Call, short_of
from localmem.inference.forms import Result
from localmem.inference.messages import Turn, read_messages
from localmem.inference.model import Model
from localmem.inference.usage import Usage
from localmem.memory.database import storable
from localmem.server.openai.requests import ChatRequest
from localmem.server.problems import unsupported

_QUOTED = 20  # characters, from which a quotation of the last exchange is no accident


@dataclass(frozen=True)
class Ending:
    reason: str
    usage: Usage
    calls: dict[str, Call] = field(default_factory=dict)  # by id
    thought: str = ""


Answer = Generator[str | Ending]


def from_model(model: Model, request: ChatRequest) -> Answer:
    """With both tools and a schema, the answer is calls, or else a value."""
    usage, (tools, choice), schema = Usage(), request.chosen_tools(), request.answer_schema
    ask = partial(
        model.stream, request.messages, max_tokens=request.token_limit or model.window, **request.sampling
    )
    if schema is None or (tools and choice != "none") or choice not in ("auto", "none"):
        pieces = ask(
            tools=tools,
            tool_choice=choice,
            parallel_calls=request.parallel_tool_calls is not False,
            usage=usage,
        )
        if schema is None:
            return _until(request.stops, usage, map(_of_result, pieces))
        if isinstance(first := next(pieces), Result) and first.calls:
            return _until([], usage, iter([_of_result(first)]))
    return _until([], usage, map(_of_result, ask(schema=schema)))  # a stop would break the schema


def from_agent(agent: Agent, request: ChatRequest) -> Answer:
    """The agent has the history already, so only the last message counts."""
    (tools, choice), turns = request.chosen_tools(), read_messages(request.messages)
    if _is_about_the_chat(agent, turns):
        return from_model(agent.model, request)
    if request.answer_schema is not None or choice not in ("auto", "none"):
        raise unsupported("a forced call or response_format for an agent", "Name a model instead.")
    usage, last = Usage(), turns[-1]
    terms = request.sampling | {"client_tools": tools * (choice == "auto"), "max_tokens": request.token_limit}
    if last.role == "tool":
        if not (call := agent.requested) or request.messages[-1].get("tool_call_id") != f"call_{call.id}":
            raise LocalmemError(
                "The agent is not waiting for the result of that call. Send a user's message."
            )
        events = agent.stream_result(last.text, usage=usage, **terms)
    elif last.role != "user":
        raise LocalmemError("For an agent, the last message must be the user's or a tool's. Add one.")
    elif _is_resent(agent, turns):
        events = agent.stream_again(usage=usage, **terms)
    else:
        # Nothing can be sent to such a client unasked.
        missed = [f"{reminder}\n\n" for reminder in agent.unanswered_reminders]
        events = agent.stream(_unstored(agent, turns), usage=usage, **terms)
        return _until(request.stops, usage, chain(missed, _of_events(events)))
    return _until(request.stops, usage, _of_events(events))


def _is_resent(agent: Agent, turns: list[Turn]) -> bool:
    """As by a button that regenerates. To say the same thing twice, a client sends it twice."""
    sent = [storable(turn.text) for turn in turns if turn.role == "user"]
    stored = [message.content for message in agent.memory.record.queue() if message.role == "user"]
    times_sent, times_stored = (len(list(takewhile(sent[-1].__eq__, one[::-1]))) for one in (sent, stored))
    # A lone message may be from a client that keeps no history, and means it.
    return times_sent <= times_stored and (len(sent) > 1 or len(stored) == 1)


def _unstored(agent: Agent, turns: list[Turn]) -> str:
    """The last message, after any unanswered ones before it that never arrived."""
    *earlier, last = [turn.text for turn in takewhile(lambda turn: turn.role == "user", turns[::-1])][::-1]
    stored = "\n\n".join(
        ["", *(m.content for m in agent.memory.record.history(limit=20) if m.role == "user"), ""]
    )
    return "\n\n".join([*(text for text in earlier if f"\n\n{storable(text)}\n\n" not in stored), last])


def _is_about_the_chat(agent: Agent, turns: list[Turn]) -> bool:
    """Front ends ask for a title or tags in a lone message that quotes the last exchange."""
    if [turn.role for turn in turns if turn.role != "system"] != ["user"]:
        return False
    said = [m for m in agent.memory.record.queue() if m.role in ("user", "assistant") and m.content]
    exchange = [message.content.strip() for message in said[-2:]]
    text = turns[-1].text
    if len(exchange) < 2 or said[-1].role != "assistant":
        return False
    is_long = len("".join(exchange)) >= _QUOTED or len(text) >= 10 * _QUOTED
    return is_long and all(f"{quote}\n" in f"{text}\n" and quote != text.strip() for quote in exchange)


def _of_result(piece: str | Result) -> str | Ending:
    if isinstance(piece, str):
        return piece
    calls = {f"call_{secrets.token_hex(12)}": call for call in piece.calls}
    return Ending(_reason(piece.truncated, calls), piece.usage, calls, piece.thought)


def _of_events(events: Generator[Event]) -> Answer:
    with closing(events):
        for event in events:
            if isinstance(event, Text):
                yield event.text
            elif isinstance(event, Reply):
                calls = {f"call_{c.id}": Call(c.name, c.arguments) for c in filter(None, [event.requested])}
                yield Ending(_reason(event.truncated, calls), event.usage, calls)


def _reason(truncated: bool, calls: dict[str, Call]) -> str:
    return "length" if truncated else "tool_calls" if calls else "stop"


def _until(stops: list[str], usage: Usage, pieces: Iterator[str | Ending]) -> Answer:
    """Text that may be the start of a stop is held back."""
    held = ""
    for piece in pieces:
        if isinstance(piece, Ending):
            yield from filter(None, [held, piece])
            return
        held += piece
        if found := [held.index(stop) for stop in stops if stop in held]:
            yield from filter(None, [held[: min(found)], Ending("stop", usage)])
            return
        if free := min([held, *(short_of(held, stop) for stop in stops)], key=len):
            yield free
            held = held[len(free) :]

"""The agent loop: from a stored message to the reply, and the upkeep after it."""

from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from localmem.agent.events import Answered, Event, Reply
from localmem.agent.eviction import make_room
from localmem.agent.guided.calling import calls_due
from localmem.agent.guided.guide import Guide
from localmem.agent.guided.review import mark_reviewed
from localmem.agent.steps import Steps
from localmem.agent.window import Window
from localmem.grammar.calls import Call
from localmem.inference.forms import Result
from localmem.inference.generation import InvalidOutput
from localmem.inference.model import Model
from localmem.inference.tools import Tool
from localmem.inference.usage import Usage
from localmem.memory.entries import Message
from localmem.memory.store import Memory

MAX_STEPS = 5  # in a turn, the reply among them


@dataclass(frozen=True)
class Terms:
    """A tool with no function is the caller's to run. `options` are for the model's `generate`."""

    tools: list[Tool]
    max_steps: int = MAX_STEPS
    max_tokens: int | None = None
    usage: Usage = field(default_factory=Usage)
    options: Mapping[str, Any] = field(default_factory=dict)


class Turn:
    def __init__(self, model: Model, memory: Memory, window: Window, asked: Message, terms: Terms) -> None:
        self._model, self._memory, self._window = model, memory, window
        self._asked, self._terms = asked, terms
        self._steps = Steps(model, memory, window, terms.tools, asked, terms.usage)
        self._guide = Guide(model, memory, window, self._steps) if window.is_guided else None
        self._in_view: dict[int, str] = {}
        self._is_fresh = window.queue()[-1].id == asked.id  # else a caller's result has just come
        self._due: list[Call] | None = None if self._is_fresh else []

    def go_on_from(self, earlier: Turn) -> None:
        """With what was in view, and still to be called, when that part came to wait for the caller."""
        if earlier._asked == self._asked:
            self._due = earlier._due
            self._window.in_view |= earlier._in_view
            desk, old = self._steps.desk, earlier._steps.desk
            desk.read += old.read
            desk.known += [*old.known, self._window.queue()[-1].content]

    def run(self) -> Generator[Event]:
        steps, guide, asked = self._steps, self._guide, self._asked
        try:
            if guide and self._is_fresh:
                yield from guide.review(through=asked.id - 1)
                yield from guide.answer(asked, self._answer)
            else:
                if not guide:
                    mark_reviewed(self._memory, asked)
                yield from self._answer()
        finally:
            self._in_view = dict(self._window.in_view)
            self._window.in_view.clear()
            steps.store_text()
        yield Answered(steps.truncated)
        if guide:
            yield from guide.review(through=asked.id)
        sources = [excerpt.quote for excerpt in steps.desk.cited]
        yield Reply(steps.said, steps.calls, steps.usage, steps.truncated, sources, steps.requested)

    def _answer(self) -> Iterator[Event]:
        """Calls, until the model replies or one is the caller's to run."""
        for steps_left in reversed(range(self._terms.max_steps)):
            prompt = yield from make_room(
                self._model, self._memory.record, self._window, self._steps, self._asked.id
            )
            tools = self._steps.tools() if steps_left else []
            result = yield from self._step(prompt, tools)
            if not result.calls:
                break
            yield self._steps.run(result.calls[0], tools, truncated=result.truncated)
            if self._steps.requested:
                break

    def _step(self, prompt: list[int], tools: list[Tool]) -> Generator[Event, None, Result]:
        window, steps, terms = self._window, self._steps, self._terms
        limit = min(terms.max_tokens or window.reply_tokens, window.reply_tokens)
        if window.calls_apart and tools:
            if self._due is None:
                self._due = calls_due(self._model, window, tools, limit, steps.usage)
            self._due = [call for call in self._due if any(tool.name == call.name for tool in tools)]
            if self._due:
                return Result(calls=[self._due.pop(0)])
            tools = []
        try:
            return (yield from steps.speak(prompt, tools, limit, terms.options))
        except InvalidOutput:
            return (yield from steps.speak(prompt, [], limit, terms.options))

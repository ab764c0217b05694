"""The agent loop: from a stored message to the reply, and the upkeep after it."""

from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

from localmem.agent.events import Answered, Called, Event, Reply
from localmem.agent.eviction import make_room
from localmem.agent.guided.calling import Caller
from localmem.agent.guided.guide import Guide
from localmem.agent.guided.review import mark_reviewed
from localmem.agent.steps import Steps
from localmem.agent.tools.toolbox import Toolbox
from localmem.agent.window import Window
from localmem.inference.forms import Result
from localmem.inference.generation import InvalidOutput
from localmem.inference.model import Model
from localmem.inference.tools import Tool
from localmem.inference.usage import Usage
from localmem.memory.database import IN_MEMORY
from localmem.memory.entries import Message
from localmem.memory.record import Record
from localmem.memory.store import Memory

# In a turn, the reply among them.
MAX_STEPS, MAX_STEPS_WITH_TOOLS, MAX_TASK_STEPS = 5, 20, 8


@dataclass(frozen=True)
class Terms:
    """A tool with no function is the caller's to run. `options` are for the model's `generate`."""

    toolbox: Toolbox
    max_steps: int = MAX_STEPS
    max_tokens: int | None = None
    usage: Usage = field(default_factory=Usage)
    options: Mapping[str, Any] = field(default_factory=dict)


class Turn:
    def __init__(self, model: Model, memory: Memory, window: Window, asked: Message, terms: Terms) -> None:
        self._model, self._memory, self._window = model, memory, window
        self._asked, self._terms = asked, terms
        self._steps = Steps(model, memory, window, terms.toolbox, asked, terms.usage, self._delegate)
        is_guided = window.is_guided and not window.is_task
        self._guide = Guide(model, memory, window, self._steps) if is_guided else None
        self._limit = min(terms.max_tokens or window.reply_tokens, window.reply_tokens)
        self._in_view: dict[int, str] = {}
        self._is_fresh = window.queue()[-1].id == asked.id  # else a caller's result has just come
        self._caller = Caller(model, window, self._steps, self._limit, terms.options, is_fresh=self._is_fresh)
        self._delegated: list[Called] = []

    def go_on_from(self, earlier: Turn) -> None:
        """With what was in view, and still to be called, when that part came to wait for the caller."""
        if earlier._asked == self._asked:
            self._caller.go_on_from(earlier._caller)
            self._window.in_view |= earlier._in_view
            desk, old = self._steps.desk, earlier._steps.desk
            desk.read += old.read
            desk.known += [*old.known, self._window.queue()[-1].content]

    def run(self) -> Generator[Event]:
        steps, guide, asked = self._steps, self._guide, self._asked
        try:
            if guide and self._is_fresh:
                yield from guide.review(through=asked.id - 1)
                is_plain = self._window.is_led and self._caller.has_plain_order()
                yield from self._answer() if is_plain else guide.answer(asked, self._answer)
            else:
                if self._window.has_memory_functions:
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

    def _answer(self, otherwise: str = "") -> Iterator[Event]:
        """Calls, until the model replies or one is the caller's to run."""
        steps = self._steps
        for steps_left in reversed(range(self._terms.max_steps)):
            tools = steps.tools() if steps_left and not steps.was_refused else []
            result = yield from self._step(tools, otherwise)
            if not result.calls:
                break
            done = steps.run(result.calls[0], tools, truncated=result.truncated)
            yield from (*self._delegated, done)
            self._delegated.clear()
            if steps.requested:
                break

    def _step(self, tools: list[Tool], otherwise: str) -> Generator[Event, None, Result]:
        window, steps, options = self._window, self._steps, self._terms.options
        if window.is_led:
            if tools and (due := self._caller.next_call()):
                return due
            tools = []
        elif otherwise and (steps.toolbox.has_answers or steps.toolbox.lead(steps.scene).is_sure):
            otherwise = ""  # a tool may know what memory does not
        if words := self._caller.settled(otherwise):
            yield steps.say(words)
            return Result(words)
        prompt = yield from make_room(self._model, window.record, window, steps, self._asked.id)
        try:
            return (yield from steps.speak(prompt, tools, self._limit, options, self._caller.last_result()))
        except InvalidOutput:
            return (yield from steps.speak(prompt, [], self._limit, options))

    def _delegate(self, task: str, tools: list[str]) -> str:
        """The same loop, on a conversation that is never written to disk."""
        terms = replace(self._terms, toolbox=self._terms.toolbox.for_task(tools), max_steps=MAX_TASK_STEPS)
        with closing(Record(IN_MEMORY)) as record:
            window = Window(self._model, self._memory, terms.toolbox, record)
            turn = Turn(self._model, self._memory, window, record.add_message("user", task), terms)
            *_, reply = turn.run()
        assert isinstance(reply, Reply)
        self._delegated += reply.calls
        self._steps.calls += reply.calls
        self._steps.was_refused |= turn._steps.was_refused
        return reply.text

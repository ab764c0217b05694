"""An agent: a memory, a model, and the loop between them."""

import threading
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import date
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from localmem.agent.events import Answered, Event, Reply
from localmem.agent.eviction import make_room, make_room_early
from localmem.agent.functions import DECLARED
from localmem.agent.guided.guide import Guide, read_examples
from localmem.agent.guided.review import mark_reviewed
from localmem.agent.resuming import resume, suspend
from localmem.agent.steps import Steps
from localmem.agent.window import Fill, Window
from localmem.errors import LocalmemError
from localmem.inference.generation import InvalidOutput
from localmem.inference.model import Model
from localmem.inference.tools import Tool, ToolLike, read_tools
from localmem.inference.yielding import giving_way
from localmem.memory.agents import create_agent
from localmem.memory.documents.ingest import Account, Paths, ingest
from localmem.memory.entries import SOURCES, Block, Hit
from localmem.memory.forgetting import Plan, carry_out, plan_forgetting
from localmem.memory.importing import Imported, import_messages
from localmem.memory.sharing.members import share_block
from localmem.memory.store import Memory
from localmem.memory.warm_up import warm_up
from localmem.models.catalogue import ModelSpec, find_model

if TYPE_CHECKING:
    from localmem.memory.transfer.contents import Contents

MAX_STEPS = 5  # in a turn, the reply among them


class Agent:
    def __init__(self, memory: Memory, model: str | Model | None, tools: list[Tool]) -> None:
        self.name = memory.name
        self.memory = memory
        self._tools = tools
        self._choice: str | Path | Model | None = model
        self._loaded: tuple[Model, Window] | None = None
        self._has_resumed = self._is_warm = False
        self._turn: Generator[Event] | None = None

    @classmethod
    def open(cls, name: str, model: str | Path | Model | None = None, tools: Iterable[ToolLike] = ()) -> Self:
        """Create or resume the agent `name`. The model is loaded when it is first needed."""
        own_tools = read_tools([*DECLARED, *read_tools(tools)])[len(DECLARED) :]
        for tool in own_tools:
            if tool.function is None:
                raise LocalmemError(f"The agent cannot run the tool {tool.name!r}. Pass a Python function.")
            tool.compile()
        choice = model if isinstance(model, Model | None) else find_model(model).name
        create_agent(name, model=choice.spec.name if isinstance(choice, Model) else choice, exist_ok=True)
        return cls(Memory.open(name), choice, own_tools)

    def send(self, text: str) -> Reply:
        *_, reply = self.stream(text)
        assert isinstance(reply, Reply)
        return reply

    def stream(self, text: str) -> Generator[Event]:
        """The events of the turn that answers `text`. Closing the generator ends it and loses nothing."""
        if not isinstance(text, str) or not text.strip():
            raise LocalmemError("The message is empty. Give some text.")
        self.end_turn()
        self._turn = self._run_turn(text)
        return self._turn

    def _run_turn(self, text: str) -> Generator[Event]:
        self.memory.claim()
        asked = self.memory.record.add_message("user", text)
        model, window = self._resume()
        steps = Steps(model, self.memory, window, self._tools, asked)
        guide = Guide(model, self.memory, window, steps) if window.is_guided else None
        reply = partial(self._answer, model, window, steps, asked.id)
        try:
            if guide:
                yield from guide.review(through=asked.id - 1)
                yield from guide.answer(asked, reply)
            else:
                mark_reviewed(self.memory, asked)
                yield from reply()
        finally:
            window.in_view.clear()
            steps.store_text()
        yield Answered(steps.truncated)
        if guide:
            yield from guide.review(through=asked.id)
        sources = [excerpt.quote for excerpt in steps.desk.cited]
        yield Reply(steps.said, steps.calls, steps.usage, steps.truncated, sources)

    def _answer(self, model: Model, window: Window, steps: Steps, asked: int) -> Iterator[Event]:
        """Calls, until the model replies."""
        for steps_left in reversed(range(MAX_STEPS)):
            prompt = yield from make_room(model, self.memory.record, window, steps, asked)
            tools = steps.tools() if steps_left else []
            try:
                result = yield from steps.speak(prompt, tools)
            except InvalidOutput:
                result = yield from steps.speak(prompt, [])
            if not result.calls:
                break
            yield steps.run(result.calls[0], tools, truncated=result.truncated)

    def prepare(self, stop: threading.Event | None = None) -> list[Event]:
        """Do what the next reply would have to wait for: load, read, and make room. `stop` ends it early."""
        self.end_turn()
        self.memory.claim()
        record, events, stop = self.memory.record, list[Event](), stop or threading.Event()
        model, window = self._resume()
        with giving_way(stop):
            if last := next((m for m in reversed(record.queue()) if m.role == "user"), None):
                steps = Steps(model, self.memory, window, self._tools, last)
                events.extend(make_room_early(model, record, window, steps, last.id))
            model.read_ahead(window.opening())
            warm_up(stop)
            if window.is_guided and not self._is_warm:
                read_examples(model, self.memory)
                self._is_warm = True
        return events

    @contextmanager
    def idle(self) -> Iterator[list[Event]]:
        """`prepare` in a thread, for a block that does not use the agent. Its events come at the end."""
        stop, events = threading.Event(), list[Event]()
        with ThreadPoolExecutor(1) as background:
            preparing = background.submit(self.prepare, stop)
            try:
                yield events
            finally:
                stop.set()
        events += preparing.result()

    @property
    def blocks(self) -> dict[str, Block]:
        return self.memory.record.blocks()

    def search(
        self,
        query: str,
        limit: int = 10,
        since: date | None = None,
        until: date | None = None,
        *,
        source: str | Iterable[str] = SOURCES,
        tags: str | Iterable[str] = (),
    ) -> list[Hit]:
        return self.memory.search(query, limit=limit, since=since, until=until, sources=source, tags=tags)

    def remember(self, text: str, tags: str | Sequence[str] = ()) -> None:
        """Add a note to archival memory."""
        self.memory.record.add_note(text, tags=tags, by="user")

    def import_messages(
        self, messages: Iterable[Mapping[str, Any]] | str | Path, *, tags: Iterable[str] = ()
    ) -> Imported:
        """Add an existing history, as messages or the path of a file. Those already there are left out."""
        return import_messages(self.memory.record, messages, tags=tags)

    def ingest(
        self, paths: Paths, *, include: str | Iterable[str] = (), exclude: str | Iterable[str] = ()
    ) -> Account:
        """Add files and folders to answer from, or bring them up to date."""
        return ingest(self.memory, paths, include=include, exclude=exclude)

    def forget(self, targets: str | Iterable[str], *, as_text: bool = False, dry_run: bool = False) -> Plan:
        """Remove for good what ids, paths or texts name, and all that came of it. Returns what that is."""
        self.clear_view()
        plan = plan_forgetting(self.memory, targets, as_text=as_text)
        if not dry_run:
            carry_out(self.memory, plan)
        return plan

    def clear_view(self) -> None:
        """End the turn, and drop what the prompt still shows of earlier states of the record."""
        self.end_turn()
        if self._loaded:
            self._loaded[1].reset()
            self._loaded[0].prefixes.discard()

    def share(self, label: str, others: str | Iterable[str]) -> None:
        """Let other agents read and edit one block."""
        share_block(self.name, label, [others] if isinstance(others, str) else others)

    def export(self, path: str | Path, *, overwrite: bool = False) -> Contents:
        from localmem.memory.transfer.export import export_agent

        return export_agent(self.memory.record, path, overwrite=overwrite)

    @property
    def model(self) -> Model:
        return self._load()[0]

    @property
    def model_spec(self) -> ModelSpec:
        """Without loading the model."""
        choice = self._loaded[0] if self._loaded else self._choice or self.memory.record.setting("model")
        return choice.spec if isinstance(choice, Model) else find_model(choice)

    def use_model(self, model: str | Path | Model) -> None:
        """Change the model, for later sessions too. If the new one fails to load, the old one stays."""
        self.end_turn()
        self._switch(model)

    def context(self) -> Fill:
        return self._load()[1].fill()

    def close(self) -> None:
        with ExitStack() as closing:
            closing.callback(self.memory.close)
            closing.callback(self._unload)
            self.end_turn()
            if self._loaded and self._has_resumed:
                suspend(self._loaded[0], self.memory, self._loaded[1])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _load(self) -> tuple[Model, Window]:
        return self._loaded or self._switch(self._choice or self.memory.record.setting("model"))

    def _resume(self) -> tuple[Model, Window]:
        """For the process that has claimed the agent."""
        model, window = self._load()
        if not self._has_resumed:
            resume(model, self.memory, window)
            self._has_resumed = True
        return model, window

    def _switch(self, choice: str | Path | Model | None) -> tuple[Model, Window]:
        model = choice if isinstance(choice, Model) else Model.load(choice)
        window = Window(model, self.memory.record, self._tools)
        if choice is not None:  # an agent that was never given a model follows the default
            self.memory.record.set_setting("model", model.spec.name)
        self._unload()
        self._choice, self._loaded = choice, (model, window)
        return self._loaded

    def _unload(self) -> None:
        if self._loaded and self._loaded[0] is not self._choice:  # a model that was passed in is the caller's
            self._loaded[0].close()
        self._loaded, self._has_resumed, self._is_warm = None, False, False

    def end_turn(self) -> None:
        """Stop a turn that is still streaming. What was said so far is kept."""
        if self._turn:
            self._turn.close()
            self._turn = None

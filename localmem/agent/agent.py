"""An agent: a memory, a model, and the loop between them."""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import date, datetime
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from localmem.agent.events import Answered, Event, Reminded, Reply, Requested
from localmem.agent.eviction import make_room_early
from localmem.agent.loaded import Loaded
from localmem.agent.steps import Steps
from localmem.agent.tools.toolbox import Toolbox
from localmem.agent.tools.toolkit import Toolkit
from localmem.agent.turn import MAX_STEPS, MAX_STEPS_WITH_TOOLS, Terms, Turn
from localmem.agent.window import AGAIN, REMINDER, Fill, conversation
from localmem.errors import LocalmemError
from localmem.inference.model import Model
from localmem.inference.tools import Tool, ToolLike
from localmem.inference.usage import Usage
from localmem.inference.yielding import giving_way
from localmem.memory.agents import create_agent
from localmem.memory.documents.ingest import Account, Paths, ingest
from localmem.memory.entries import SOURCES, Block, Hit, Message
from localmem.memory.forgetting import Plan, carry_out, plan_forgetting
from localmem.memory.importing import Imported, import_messages
from localmem.memory.reminders import Reminder, remove_reminder, waiting
from localmem.memory.sharing.members import share_block
from localmem.memory.store import Memory
from localmem.memory.warm_up import warm_up
from localmem.models.catalogue import ModelSpec, find_model
from localmem.models.overrides import with_settings

if TYPE_CHECKING:
    from localmem.memory.transfer.contents import Contents

Lend = Callable[[str | Path | None], Model]

_WAKING = "(Notice from the system: that reminder is due. If it asks you to do something, do it. Be brief.)"


class Agent:
    def __init__(
        self,
        memory: Memory,
        model: str | Model | None,
        tools: Iterable[ToolLike | Toolkit] | Toolbox = (),
        lend: Lend | None = None,
    ) -> None:
        """`lend` gives a model, by name, that stays the lender's to close."""
        self._lend = lend
        self.name = memory.name
        self.memory = memory
        self._toolbox = tools if isinstance(tools, Toolbox) else Toolbox.of(tools)
        self._choice: str | Path | Model | None = model
        self._loaded: Loaded | None = None
        self._turn: Generator[Event] | None = None

    @classmethod
    def open(
        cls, name: str, model: str | Path | Model | None = None, tools: Iterable[ToolLike | Toolkit] = ()
    ) -> Self:
        """Create or resume the agent `name`. The model is loaded when it is first needed."""
        toolbox = Toolbox.of(tools)
        choice = model if isinstance(model, Model | None) else find_model(model).name
        create_agent(name, model=choice.spec.name if isinstance(choice, Model) else choice, exist_ok=True)
        return cls(Memory.open(name), choice, toolbox)

    def send(self, text: str, **terms: Any) -> Reply:
        *_, reply = self.stream(text, **terms)
        assert isinstance(reply, Reply)
        return reply

    def stream(self, text: str, **terms: Any) -> Generator[Event]:
        """The events of the turn that answers `text`. Closing the generator ends it and loses nothing."""
        if not isinstance(text, str) or not text.strip():
            raise LocalmemError("The message is empty. Give some text.")
        return self._begin(lambda: self.memory.record.add_message("user", text), **terms)

    def stream_again(self, **terms: Any) -> Generator[Event]:
        """Another answer to the last message. The first one stays stored, and leaves the model's view."""
        if not self.last_asked:
            raise LocalmemError("There is no message to answer again. Send one.")
        return self._begin(lambda: self.memory.record.add_message("event", "", name=AGAIN), **terms)

    def stream_result(self, result: str, **terms: Any) -> Generator[Event]:
        """The rest of the turn that is waiting for the result of `requested`."""
        if not (call := self.requested):
            raise LocalmemError("No call is waiting for its result. Send a message instead.")
        return self._begin(lambda: self.memory.record.add_message("tool", result, name=call.name), **terms)

    def stream_due(self, **terms: Any) -> Generator[Event]:
        """Gives the earliest reminder that is due, if one is. In explicit mode the model then has a turn."""
        self.end_turn()
        self.memory.claim(is_use=False)
        record = self.memory.record
        for reminder in self.reminders[: self.is_due]:
            yield Reminded(reminder.text, reminder.due)
            with record.transaction():
                remove_reminder(record.database, reminder)
                record.add_message("assistant", f"Reminder: {reminder.text}", name=REMINDER)
            if self.model_spec.memory == "guided":
                yield from (Answered(), Reply("", [], Usage()))
            else:
                yield from self._begin(lambda: record.add_message("event", _WAKING, name=REMINDER), **terms)

    @property
    def reminders(self) -> list[Reminder]:
        """Those that are waiting, the earliest first."""
        return waiting(self.memory.record.database)

    @property
    def unanswered_reminders(self) -> list[str]:
        """Those that have been given since the user last spoke."""
        since = takewhile(lambda message: message.role != "user", self.memory.record.queue()[::-1])
        return [m.content for m in since if (m.role, m.name) == ("assistant", REMINDER)][::-1]

    @property
    def tools(self) -> list[Tool]:
        """Besides the memory functions."""
        return self._toolbox.declared

    @property
    def is_due(self) -> bool:
        return any(reminder.due <= datetime.now().astimezone() for reminder in self.reminders)

    @property
    def last_asked(self) -> Message | None:
        return next((m for m in reversed(self.memory.record.queue()) if m.role == "user"), None)

    @property
    def requested(self) -> Requested | None:
        """The call that the conversation ends with, if it has no result yet."""
        last = conversation(self.memory.record.queue())[-1:]
        return next((Requested(message.id, **call) for message in last for call in message.calls), None)

    def _begin(
        self,
        store: Callable[[], Message],
        client_tools: Iterable[ToolLike] = (),
        max_steps: int | None = None,
        max_tokens: int | None = None,
        seed: int | None = None,
        usage: Usage | None = None,
        **sampling: float,
    ) -> Generator[Event]:
        """Bad terms are refused before anything is stored."""
        toolbox = self._toolbox.with_callers(client_tools)
        if max_steps is None:
            max_steps = MAX_STEPS_WITH_TOOLS if self._toolbox.declared else MAX_STEPS
        with_settings(ModelSpec(""), {"sampling": sampling})
        if min(max_steps, 1 if max_tokens is None else max_tokens) < 1:
            raise LocalmemError("max_steps and max_tokens cannot be less than 1. Raise them.")
        terms = Terms(toolbox, max_steps, max_tokens, usage or Usage(), {"seed": seed, **sampling})
        self.end_turn()
        self._turn = self._run_turn(store, terms)
        return self._turn

    def _run_turn(self, store: Callable[[], Message], terms: Terms) -> Generator[Event]:
        self.memory.claim(is_use=False)
        if self._loaded:
            self._loaded.window.offer(terms.toolbox)
        stored = store()
        self.memory.claim(is_use=stored.role == "user")
        loaded = self._load()
        loaded.window.offer(terms.toolbox)
        loaded.resume()
        asked = stored if (stored.role, stored.name) == ("event", REMINDER) else self.last_asked
        assert asked
        turn = Turn(loaded.model, self.memory, loaded.window, asked, terms)
        if loaded.last_turn and stored.role == "tool":
            turn.go_on_from(loaded.last_turn)
        loaded.last_turn = turn
        yield from turn.run()

    def prepare(self, stop: threading.Event | None = None) -> list[Event]:
        """Do what the next reply would have to wait for: load, read, and make room. `stop` ends it early."""
        self.end_turn()
        self.memory.claim()
        record, events, stop = self.memory.record, list[Event](), stop or threading.Event()
        (loaded := self._load()).resume()
        model, window = loaded.model, loaded.window
        with giving_way(stop):
            if last := self.last_asked:
                steps = Steps(model, self.memory, window, self._toolbox, last, Usage())
                events.extend(make_room_early(model, record, window, steps, last.id))
            model.read_ahead(window.opening())
            warm_up(stop)
            loaded.warm_up()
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
        self.end_turn() if dry_run else self.clear_view()
        plan = plan_forgetting(self.memory, targets, as_text=as_text)
        if not dry_run:
            carry_out(self.memory, plan)
        return plan

    def clear_view(self) -> None:
        """End the turn, and drop what the prompt still shows of earlier states of the record."""
        self.end_turn()
        if self._loaded:
            self._loaded.last_turn = None
            self._loaded.window.reset()
        if isinstance(model := self._loaded.model if self._loaded else self._choice, Model):
            model.discard_prompts()

    def share(self, label: str, others: str | Iterable[str]) -> None:
        """Let other agents read and edit one block."""
        share_block(self.name, label, others)

    def export(self, path: str | Path, *, overwrite: bool = False) -> Contents:
        from localmem.memory.transfer.export import export_agent

        return export_agent(self.memory.record, path, overwrite=overwrite)

    @property
    def model(self) -> Model:
        return self._load().model

    @property
    def model_spec(self) -> ModelSpec:
        """Without loading the model."""
        choice = self._loaded.model if self._loaded else self._choice or self.memory.record.setting("model")
        return choice.spec if isinstance(choice, Model) else find_model(choice)

    def use_model(self, model: str | Path | Model) -> None:
        """Change the model, for later sessions too. If the new one fails to load, the old one stays."""
        self.end_turn()
        self._switch(model)

    def context(self) -> Fill:
        return self._load().window.fill()

    def close(self) -> None:
        with ExitStack() as closing:
            closing.callback(self.memory.close)
            closing.callback(self._unload)
            self.end_turn()
            if self._loaded:
                self._loaded.suspend()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _load(self) -> Loaded:
        return self._loaded or self._switch(self._choice or self.memory.record.setting("model"))

    def _switch(self, choice: str | Path | Model | None) -> Loaded:
        model = choice if isinstance(choice, Model) else (self._lend or Model.load)(choice)
        loaded = Loaded(model, self.memory, self._toolbox)
        if choice is not None:  # an agent that was never given a model follows the default
            self.memory.record.set_setting("model", model.spec.name)
        self._unload()
        self._choice, self._loaded = choice, loaded
        return loaded

    def _unload(self) -> None:
        # A model that was passed in or lent is the caller's.
        if self._loaded and self._loaded.model is not self._choice and not self._lend:
            self._loaded.model.close()
        self._loaded = None

    def end_turn(self) -> None:
        """Stop a turn that is still streaming. What was said so far is kept."""
        if self._turn:
            self._turn.close()
            self._turn = None

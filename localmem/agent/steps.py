"""One step of a turn: the model answers under that step's grammar, and its call is run and stored."""

import re
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import asdict, replace
from typing import Any

from localmem.agent.documents import citing
from localmem.agent.documents.desk import Desk
from localmem.agent.documents.excerpts import Excerpt
from localmem.agent.events import Called, Requested, Text
from localmem.agent.functions import DEFINITIONS, MemoryFunctions
from localmem.agent.pages import Pager
from localmem.agent.tools.invoking import invoke
from localmem.agent.tools.permissions import Refused
from localmem.agent.tools.toolbox import Toolbox
from localmem.agent.tools.toolkit import Scene
from localmem.agent.window import Window
from localmem.agent.writing import HUMAN, WRITERS
from localmem.grammar.calls import Call
from localmem.grammar.tree import Choice, Literal
from localmem.inference.forms import CallsForm, Form, Result
from localmem.inference.generation import drained, unless_text
from localmem.inference.model import Model
from localmem.inference.tools import Tool
from localmem.inference.usage import Usage
from localmem.memory.entries import Message, Role
from localmem.memory.store import Memory

CUT_SHORT = "Error: the call was too long and was not run. Write a shorter one."
WHICH_SOURCE = "Which of those places says so?"
_PLACE_TOKENS = 100
_APOLOGY = re.compile(
    r"\W*(?:i'm sorry|i am sorry|sorry|apolog|i apolog|as an ai|i don't|i can't|i cannot)", re.I
)
_OPENING_CHARACTERS = 12


class Steps:
    """The steps of the turn that answers the message `asked`."""

    def __init__(
        self,
        model: Model,
        memory: Memory,
        window: Window,
        toolbox: Toolbox,
        asked: Message,
        usage: Usage,
        delegate: Callable[[str, list[str]], str] = lambda task, tools: "",
    ) -> None:
        self._model, self._record, self._window = model, window.record, window
        self.toolbox = toolbox
        names = {tool.name for tool in toolbox.declared}
        self._scene = Scene(memory, (), asked.content, window.pager, window.is_led, names, delegate, [])
        self._asked = asked
        about_user = [block.text for block in self._record.blocks().values() if block.label == HUMAN]
        self.desk = Desk(asked.content, known=about_user)
        self._functions = MemoryFunctions(memory, asked.id, self._pager, self.desk.read)
        self.calls: list[Called] = []
        self.usage = usage
        self.said = ""  # all the text that the user has been shown
        self.truncated = False
        self.requested: Requested | None = None
        self.was_refused = False
        self._unstored = ""

    @property
    def scene(self) -> Scene:
        return replace(self._scene, queue=self._window.queue(), pager=self._window.pager)

    def turn_to(self, request: str) -> None:
        """One part of what was asked."""
        self._scene = replace(self._scene, request=request)

    def tools(self) -> list[Tool]:
        """What can be called now. A memory call is not made twice in a turn, nor any call twice running."""
        memory_tools = self._functions.tools() if self._window.has_memory_functions else []
        last = self.calls[-1:] or self._last_stored_call()
        return [
            tool.without([call.arguments for call in made if call.name == tool.name])
            for tool in (*memory_tools, *self.toolbox.tools(self.scene))
            for made in [self.calls if tool.name in DEFINITIONS.keys() - {"show_page"} else last]
        ]

    def speak(
        self,
        prompt: list[int],
        tools: list[Tool],
        max_tokens: int,
        options: Mapping[str, Any],
        or_else: str = "",
    ) -> Generator[Text, None, Result]:
        """Stream the model's answer to the user, and cite the documents that it rests on."""
        pieces = self._generate(prompt, tools, max_tokens, **options)
        if or_else:
            pieces = _unless_it_apologises(pieces, or_else)
        is_first = True
        while True:
            try:
                piece = next(pieces)
            except StopIteration as stop:
                result: Result = stop.value
                break
            if not self.desk.is_held:
                yield self._add(piece, "\n\n" * is_first)
                is_first = False
        self.truncated = result.truncated
        if self.desk.read and result.text and not result.calls:
            yield from self._cite(result.text)
        return result

    def say(self, text: str) -> Text:
        """Words that are ours, and not the model's."""
        return self._add(text, "\n")

    def ponder(self, prompt: list[int], tools: list[Tool], max_tokens: int) -> Result:
        """An answer that the user does not see. With tools, it ends as soon as it turns out to be no call."""
        pieces = self._generate(prompt, tools, max_tokens)
        return unless_text(pieces) if tools else drained(pieces)

    def store_text(self) -> None:
        if self._unstored:
            self._store("assistant", self._unstored)
            self._unstored = ""

    def run(
        self, call: Call, tools: list[Tool], *, truncated: bool = False, name: str | None = None
    ) -> Called | Requested:
        """Store the call and, unless it is the caller's to run, run it and store its result."""
        [tool] = [tool for tool in tools if tool.name == call.name]
        stored = self._store("assistant", self._unstored, name=name, calls=[asdict(call)])
        self._unstored = ""
        if not (tool.function or truncated):
            self.requested = Requested(stored.id, call.name, call.arguments)
            return self.requested
        # An edit and its result are stored together. Anything slower must not hold the record's lock.
        with ExitStack() as editing:
            if call.name in WRITERS:
                editing.enter_context(self._record.transaction())
                editing.enter_context(self._window.editing())
            already_read = len(self.desk.read)
            text, error = (CUT_SHORT, None) if truncated else invoke(tool, call)
            if places := "; ".join(str(excerpt.place) for excerpt in self.desk.read[already_read:]):
                self._window.in_view[self._store("tool", f"Shown: {places}", name=call.name).id] = text
            else:
                self._store("tool", text, name=call.name)
        if call.name not in DEFINITIONS:
            self.desk.known.append(text)
        self.was_refused |= isinstance(error, Refused)
        self.calls.append(Called(call.name, call.arguments, text, truncated or error is not None))
        return self.calls[-1]

    def _last_stored_call(self) -> list[Call]:
        """Of this turn, from before it waited for the caller."""
        later = (message for message in self._window.queue() if message.id > self._asked.id)
        return [Call(**call) for message in later for call in message.calls][-1:]

    def _add(self, text: str, gap: str) -> Text:
        self._unstored += gap * bool(self._unstored) + text
        text = gap * bool(self.said) + text
        self.said += text
        return Text(text)

    def _cite(self, answer: str) -> Iterator[Text]:
        if self.desk.is_held:
            answer = self.desk.checked(answer)
            yield self._add(answer, "\n\n")
        if footnote := self.desk.footnote(answer, self._choose):
            yield self.say(footnote)

    def _generate(
        self, prompt: list[int], tools: list[Tool], max_tokens: int, **options: Any
    ) -> Generator[str, None, Result]:
        # One call at a time: each changes the state that the next one's grammar is made from.
        endings = citing.endings(self.desk.read) if self._record.documents else ()
        form = CallsForm(self._model.prompter.format.syntax, tools, "auto", parallel=False, endings=endings)
        return self._model.generate(prompt, form, max_tokens, usage=self.usage, **options)

    def _choose(self, excerpts: list[Excerpt]) -> Excerpt:
        places = {str(excerpt.place): excerpt for excerpt in reversed(excerpts)}
        answer = replace(self._asked, id=0, role="assistant", content=self._unstored)
        prompt = self._window.prompt([*self._window.queue(), answer], WHICH_SOURCE)
        if prompt is None or len(places) == 1:
            return excerpts[0]
        form = Form(Choice(tuple(map(Literal, places))))
        chosen = self._model.answer(prompt, form, _PLACE_TOKENS, temperature=0, usage=self.usage)
        return places.get(chosen.text, excerpts[0])

    def _store(self, role: Role, content: str, **details: Any) -> Message:
        with self._record.transaction():
            message = self._record.add_message(role, content, **details)
            if self.desk.read:
                self._record.documents.note_use(message.id, {excerpt.document for excerpt in self.desk.read})
        return message

    def _pager(self) -> Pager:
        return Pager(self._window.message_tokens, self._model.count_tokens)


def _unless_it_apologises(pieces: Generator[str, None, Result], instead: str) -> Generator[str, None, Result]:
    """Shown a tool's result, a small model may still say that it has no access to such things."""
    opening, result = "", None
    try:
        while len(opening) < _OPENING_CHARACTERS:
            opening += next(pieces)
    except StopIteration as stop:
        result = stop.value
    if _APOLOGY.match(opening):
        pieces.close()
        opening, result = instead, Result(instead)
    yield from filter(None, [opening])
    return result or (yield from pieces)

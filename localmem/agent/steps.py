"""One step of a turn: the model answers under that step's grammar, and its call is run and stored."""

import json
from collections.abc import Generator, Iterator
from contextlib import nullcontext
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from localmem.agent.documents import citing
from localmem.agent.documents.excerpts import Excerpt
from localmem.agent.events import Called, Text
from localmem.agent.functions import DEFINITIONS, MemoryFunctions
from localmem.agent.pages import Pager
from localmem.agent.window import Window, conversation
from localmem.agent.writing import WRITERS
from localmem.errors import LocalmemError
from localmem.grammar.calls import Call
from localmem.grammar.tree import Choice, Literal
from localmem.inference.forms import CallsForm, Form, Result
from localmem.inference.model import Model
from localmem.inference.tools import Tool
from localmem.inference.usage import Usage
from localmem.memory.entries import Message, Role
from localmem.memory.record import MAX_CHARACTERS
from localmem.memory.store import Memory

CUT_SHORT = "Error: the call was too long and was not run. Write a shorter one."
WHICH_SOURCE = "Which of those places says so?"
_PLACE_TOKENS = 100


class Steps:
    """The steps of the turn that answers the message `asked`."""

    def __init__(
        self, model: Model, memory: Memory, window: Window, own_tools: list[Tool], asked: Message
    ) -> None:
        self._model, self._record, self._window = model, memory.record, window
        self._own_tools = own_tools
        self._asked = asked
        self.read: list[Excerpt] = []  # all that the model has been shown of documents
        self.cited: list[Excerpt] = []
        self._functions = MemoryFunctions(memory, asked.id, self._pager, self.read)
        self.calls: list[Called] = []
        self.usage = Usage()
        self.said = ""  # all the text that the user has been shown
        self._unstored = ""

    def tools(self) -> list[Tool]:
        """What can be called now. A memory call is not made twice in a turn, nor any call twice running."""
        memory_tools = [] if self._window.is_guided else self._functions.tools()
        return [
            tool.without([call.arguments for call in made if call.name == tool.name])
            for tool in (*memory_tools, *self._own_tools)
            for made in [self.calls if tool.name in DEFINITIONS.keys() - {"show_page"} else self.calls[-1:]]
        ]

    def speak(self, prompt: list[int], tools: list[Tool]) -> Generator[Text, None, Result]:
        """Stream the model's answer to the user."""
        gap = "\n\n" if self.said else ""
        pieces = self._generate(prompt, tools, self._window.reply_tokens)
        while True:
            try:
                piece = next(pieces)
            except StopIteration as stop:
                result: Result = stop.value
                return result
            self._unstored += piece
            self.said += gap + piece
            yield Text(gap + piece)
            gap = ""

    def say(self, text: str) -> Text:
        """Words that are ours, and not the model's."""
        gap = "\n" * bool(self.said)
        self._unstored += gap + text if self._unstored else text
        self.said += gap + text
        return Text(gap + text)

    def cite(self, answer: str) -> Iterator[Text]:
        """Follow an answer with the places that bear it out."""
        if not (self.read and answer) or citing.is_declining(answer):
            return
        self.cited = citing.sources_of(answer, self._asked.content, self.read, self._choose)
        yield self.say(citing.citations(self.cited) or citing.UNSUPPORTED)

    def ponder(self, prompt: list[int], tools: list[Tool], max_tokens: int) -> Result:
        """An answer that the user does not see. With tools, it ends as soon as it turns out to be no call."""
        pieces = self._generate(prompt, tools, max_tokens)
        try:
            while next(pieces) and not tools:
                pass
        except StopIteration as stop:
            result: Result = stop.value
            return result
        return Result()

    def store_text(self) -> None:
        if self._unstored:
            self._store("assistant", self._unstored)
            self._unstored = ""

    def run(
        self, call: Call, tools: list[Tool], *, truncated: bool = False, name: str | None = None
    ) -> Called:
        """Store the call, run it, and store its result."""
        [tool] = [tool for tool in tools if tool.name == call.name]
        self._store("assistant", self._unstored, name=name, calls=[asdict(call)])
        self._unstored = ""
        # An edit and its result are stored together. Anything slower must not hold the record's lock.
        with self._record.transaction() if call.name in WRITERS else nullcontext():
            blocks, already_read = self._record.blocks(), len(self.read)
            text, failed = (CUT_SHORT, True) if truncated else _invoke(tool, call)
            if places := "; ".join(str(excerpt.place) for excerpt in self.read[already_read:]):
                self._window.in_view[self._store("tool", f"Shown: {places}", name=call.name).id] = text
            else:
                self._store("tool", text[:MAX_CHARACTERS], name=call.name)
            if call.name in WRITERS:
                self._window.keep_top(blocks)
        self.calls.append(Called(call.name, call.arguments, text, failed))
        return self.calls[-1]

    def _generate(
        self, prompt: list[int], tools: list[Tool], max_tokens: int
    ) -> Generator[str, None, Result]:
        # One call at a time: each changes the state that the next one's grammar is made from.
        endings = citing.endings(self.read) if self._record.documents else ()
        form = CallsForm(self._model.prompter.format.syntax, tools, "auto", parallel=False, endings=endings)
        return self._model.generate(prompt, form, max_tokens, usage=self.usage)

    def _choose(self, excerpts: list[Excerpt]) -> Excerpt:
        places = {str(excerpt.place): excerpt for excerpt in reversed(excerpts)}
        answer = replace(self._asked, id=0, role="assistant", content=self._unstored)
        prompt = self._window.prompt([*conversation(self._record.queue()), answer], WHICH_SOURCE)
        if prompt is None or len(places) == 1:
            return excerpts[0]
        form = Form(Choice(tuple(map(Literal, places))))
        chosen = self._model.answer(prompt, form, _PLACE_TOKENS, temperature=0, usage=self.usage)
        return places.get(chosen.text, excerpts[0])

    def _store(self, role: Role, content: str, **details: Any) -> Message:
        with self._record.transaction():
            message = self._record.add_message(role, content, **details)
            if self.read:
                self._record.documents.note_use(message.id, {excerpt.document for excerpt in self.read})
        return message

    def _pager(self) -> Pager:
        return Pager(self._window.message_tokens, self._model.count_tokens)


def _invoke(tool: Tool, call: Call) -> tuple[str, bool]:
    """A call's result, and whether it failed. A fault in a memory function is ours, and is raised."""
    assert tool.function is not None
    try:
        value = tool.function(**call.arguments)
        return value if isinstance(value, str) else _to_json(value), False
    except LocalmemError as error:
        return f"Error: {error}", True
    except Exception as error:
        if call.name in DEFINITIONS:
            raise
        return f"Error: {type(error).__name__}: {error}", True


_to_json = partial(json.dumps, ensure_ascii=False, default=str)

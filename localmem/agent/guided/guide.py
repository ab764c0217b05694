"""Guided memory's part in a turn."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext

from localmem.agent.documents.citing import UNSUPPORTED, Support, is_declining
from localmem.agent.documents.desk import NOT_SAID
from localmem.agent.events import Called, Consulted, Event, Recalled
from localmem.agent.guided.asking import Ask, read_ask
from localmem.agent.guided.evidence import ANSWER_QUESTION
from localmem.agent.guided.lookup import Lookup, Part
from localmem.agent.guided.meaning import Meaning, meaning_for
from localmem.agent.guided.picking import PICK_QUESTION
from localmem.agent.guided.reading import READING_QUESTION, may_answer, view
from localmem.agent.guided.recall import Recall, recall
from localmem.agent.guided.review import mark_reviewed, pending, review
from localmem.agent.guided.topics import TOPIC_QUESTION
from localmem.agent.language import wording
from localmem.agent.steps import Steps
from localmem.agent.window import RECALL, Window
from localmem.errors import LocalmemError
from localmem.inference.model import Model
from localmem.memory.entries import Message
from localmem.memory.store import Memory

UNKNOWN = "I don't know. I have no record of that."
_NOTE_TOKENS = 60

Answer = Callable[[str], Iterator[Event]]  # takes what to say in the model's place, if it calls no tool


def read_examples(model: Model, memory: Memory, *, has_functions: bool) -> None:
    """Of the side questions that a reply may wait for. The commonest is last, and so stays in the cache."""
    reading, picking = [READING_QUESTION] * bool(memory.record.documents), [PICK_QUESTION] * has_functions
    for question in (*reading, ANSWER_QUESTION, TOPIC_QUESTION, *picking):
        question.read_examples(model)


class Guide:
    def __init__(self, model: Model, memory: Memory, window: Window, steps: Steps) -> None:
        self._model, self._memory, self._window, self._steps = model, memory, window, steps

    def answer(self, asked: Message, reply: Answer) -> Iterator[Event]:
        """Sets memories or documents beside the message, and has the model `reply` if it can."""
        ask = read_ask(self._model, self._memory.record, asked, self._steps.usage)
        tokens = self._window.message_tokens - _NOTE_TOKENS
        recalled = recall(self._model, self._memory, self._meaning, ask, tokens, self._steps.usage)
        if recalled.lines:
            yield Recalled(recalled.lines)
        parts = []
        if self._memory.record.documents and not recalled.is_settled:
            room = (tokens - self._model.count_tokens(recalled.note + ask.text)) * 3 // 4
            parts = Lookup(self._memory, self._meaning(), room, self._model.count_tokens).parts(ask)
        if any(answering := [self._may_answer(part) for part in parts]):
            for part, is_answering in zip(parts, answering, strict=True):
                if self._steps.requested:
                    break
                if is_answering:
                    yield from self._from_documents(part, ask, recalled, reply)
                else:
                    yield self._steps.say(f'{NOT_SAID[:-1]}: "{part.question}"')
        else:
            yield from self._from_memory(parts, ask, recalled, reply)

    def _may_answer(self, part: Part) -> bool:
        if part.is_brief and part.sentences:
            return may_answer(self._model, part, self._steps.usage)
        return bool(part.excerpts)

    def _from_documents(self, part: Part, ask: Ask, recalled: Recall, reply: Answer) -> Iterator[Event]:
        yield Consulted([excerpt.quote for excerpt in part.excerpts])
        self._window.in_view[ask.message.id] = view(part, recalled.lines, ask.manner)
        desk = self._steps.desk
        desk.read += part.excerpts
        desk.known += recalled.lines
        desk.is_held = part.is_brief
        yield from reply("")

    def _from_memory(self, parts: list[Part], ask: Ask, recalled: Recall, reply: Answer) -> Iterator[Event]:
        """`parts` were looked for in the documents, in vain."""
        is_theirs = any(part.is_near for part in parts) or wording.OF_DOCUMENTS.search(ask.english)
        # Left to itself, a small model makes an answer up. But a tool may know what memory does not.
        if not recalled.lines and recalled.is_unknown:
            yield from reply(UNKNOWN)
        elif not recalled.lines and parts and is_theirs and ask.is_question:
            yield from reply(NOT_SAID)
        else:
            if recalled.lines:  # They follow the message, so that the prompt only grows at its end.
                self._memory.record.add_message("event", recalled.note, name=RECALL)
            yield from reply("")
            is_for_documents = parts and ask.is_question and (is_theirs or not recalled.lines)
            if is_for_documents and not self._is_accounted_for(ask, recalled):
                yield self._steps.say(UNSUPPORTED)

    def _is_accounted_for(self, ask: Ask, recalled: Recall) -> bool:
        """Whether the reply declines, or has its substance from a tool or from memory."""
        said = self._steps.said
        support = Support(said, ask.text, [], "\n".join([*self._steps.desk.known, *recalled.lines]))
        return bool(
            self._steps.calls
            or self._steps.requested
            or is_declining(said)
            or (recalled.lines and not support.is_made_up)
        )

    def review(self, through: int) -> Iterator[Called]:
        for message in pending(self._memory, through):
            editing = (
                self._window.editing if message.id > self._memory.record.evicted_through else nullcontext
            )
            try:
                calls = review(
                    self._model, self._memory, self._meaning(), message, self._steps.usage, editing
                )
            except LocalmemError, OSError:
                raise  # which the user can mend, so the review stays pending
            except Exception:
                mark_reviewed(self._memory, message)  # or a fault of ours would stop every later turn
                raise
            self._steps.calls += calls
            yield from calls

    def _meaning(self) -> Meaning:
        return meaning_for(self._memory.load_embedder())

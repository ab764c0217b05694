"""Guided memory's part in a turn."""

from collections.abc import Generator, Iterator

from localmem.agent.events import Called, Consulted, Event, Recalled
from localmem.agent.guided.lookup import Lookup, look_up
from localmem.agent.guided.meaning import Meaning, meaning_for
from localmem.agent.guided.recall import recall
from localmem.agent.guided.review import mark_reviewed, pending, review
from localmem.agent.steps import Steps
from localmem.agent.window import RECALL, Window
from localmem.errors import LocalmemError
from localmem.inference.model import Model
from localmem.memory.entries import Message
from localmem.memory.store import Memory

UNKNOWN = "I don't know. I have no record of that."


class Guide:
    def __init__(self, model: Model, memory: Memory, window: Window, steps: Steps) -> None:
        self._model, self._memory, self._window, self._steps = model, memory, window, steps

    def prepare(self, asked: Message, *, has_tools: bool) -> Generator[Event, None, bool]:
        """Sets memories and documents beside the message. Returns whether that has settled the reply."""
        tokens = self._window.message_tokens - 60
        recalled = recall(self._model, self._memory, self._meaning, asked, tokens, self._steps.usage)
        found = Lookup()
        if self._memory.record.documents:
            found = look_up(self._memory, asked.content, recalled, tokens, self._model.count_tokens)
        if found.excerpts:
            self._window.in_view[asked.id] = found.beside(asked.content, recalled.lines)
            self._steps.read += found.excerpts
        elif recalled.lines:
            # It follows the message in the queue, so that the prompt only grows at its end.
            self._memory.record.add_message("event", recalled.note, name=RECALL)
        if recalled.lines:
            yield Recalled(recalled.lines)
        if found.excerpts:
            yield Consulted([excerpt.quote for excerpt in found.excerpts])
        # Left to itself, a small model makes an answer up. But a tool may know what memory does not.
        elif recalled.is_unknown and not has_tools:
            yield self._steps.say(UNKNOWN)
            return True
        return False

    def review(self, through: int) -> Iterator[Called]:
        for message in pending(self._memory, through):
            blocks = self._memory.record.blocks()
            try:
                calls = review(self._model, self._memory, self._meaning(), message, self._steps.usage)
            except (LocalmemError, OSError):
                raise  # which the user can mend, so the review stays pending
            except Exception:
                mark_reviewed(self._memory, message)  # or a fault of ours would stop every later turn
                raise
            if message.id > self._memory.record.evicted_through:
                self._window.keep_top(blocks)
            self._steps.calls += calls
            yield from calls

    def _meaning(self) -> Meaning:
        return meaning_for(self._memory.load_embedder())

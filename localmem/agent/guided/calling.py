"""The calls that a message asks for. Within a chat a small model seldom calls, or else cannot stop."""

from contextlib import suppress

from localmem.agent.language import wording
from localmem.agent.window import RECALL, Window
from localmem.grammar.calls import Call
from localmem.inference.forms import Result
from localmem.inference.generation import InvalidOutput
from localmem.inference.messages import Turn
from localmem.inference.model import Model
from localmem.inference.tools import Tool
from localmem.inference.usage import Usage
from localmem.memory.entries import Message

_EARLIER_CHARACTERS = 300
_SHORT_WORDS = 6


def calls_due(model: Model, window: Window, tools: list[Tool], max_tokens: int, usage: Usage) -> list[Call]:
    """Asked apart, in the prompt that the model was trained on. One that was cut short is left out."""
    queue = window.queue()
    *earlier, asked = [
        message for message in queue if message.role in ("user", "assistant") and message.content
    ]
    turns = [
        *(Turn("system", message.content) for message in queue[-1:] if message.name == RECALL),
        *(Turn(m.role, m.content[:_EARLIER_CHARACTERS]) for m in _needed(earlier, asked.content)),
        Turn("user", window.clipped(asked.content)),
    ]
    fits_aside = len(model.encode(turns, tools)) + min(max_tokens, 256) < model.aside.window
    with suppress(InvalidOutput):
        first = next(
            (model.aside if fits_aside else model).stream(turns, tools, max_tokens=max_tokens, usage=usage)
        )
        if isinstance(first, Result):
            return first.calls[: len(first.calls) - first.truncated]
    return []


def _needed(earlier: list[Message], text: str) -> list[Message]:
    """The last exchange, for a short answer or a follow-up. Otherwise the model would act on it again."""
    is_answer = bool(earlier) and earlier[-1].content.endswith("?") and not text.endswith("?")
    leans_on_it = len(text.split()) <= _SHORT_WORDS and (is_answer or wording.FOLLOWS_UP.match(text))
    return earlier[-2:] if leans_on_it else []

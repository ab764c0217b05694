"""Whether a message calls for a tool. In a chat's prompt a small model seldom calls, so it is asked apart."""

from contextlib import suppress

from localmem.agent.window import RECALL, Window
from localmem.inference.forms import Result
from localmem.inference.generation import InvalidOutput
from localmem.inference.messages import Turn
from localmem.inference.model import Model, PromptTooLong
from localmem.inference.tools import Tool
from localmem.inference.usage import Usage

_EARLIER_MESSAGES, _EARLIER_CHARACTERS = 2, 300


def first_call(
    model: Model, window: Window, tools: list[Tool], max_tokens: int, usage: Usage
) -> Result | None:
    """A result with the call, or with none if none is due. None leaves the choice to the chat's prompt."""
    queue = window.queue()
    said = [message for message in queue if message.role != "event"]
    if not (tools and window.is_guided and model.calibration and said[-1].role == "user"):
        return None
    earlier = [message for message in said[:-1] if message.role != "tool" and message.content]
    turns = [
        *(Turn("system", message.content) for message in queue[-1:] if message.name == RECALL),
        *(Turn(m.role, m.content[:_EARLIER_CHARACTERS]) for m in earlier[-_EARLIER_MESSAGES:]),
        Turn("user", said[-1].content),
    ]
    with suppress(PromptTooLong, InvalidOutput):
        first = next(
            model.aside.stream(turns, tools, parallel_calls=False, max_tokens=max_tokens, usage=usage)
        )
        return first if isinstance(first, Result) else Result()
    return None

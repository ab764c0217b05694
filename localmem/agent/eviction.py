"""Making room in the window: warn the model, let it save things, and fold old messages into the summary."""

import re
from collections.abc import Generator, Iterator
from dataclasses import replace
from itertools import accumulate

from localmem.agent.events import Event, Evicted, WindowFull
from localmem.agent.language.grounding import unfounded
from localmem.agent.steps import Steps
from localmem.agent.window import REMINDER, UPKEEP, Window
from localmem.agent.writing import WRITERS
from localmem.inference.model import Model
from localmem.memory.entries import Message
from localmem.memory.record import Record
from localmem.sequences import shared_start

WARNING = (
    "(Notice from the system: the messages above are about to leave your view. If they hold an important "
    "fact that is not yet saved, save it now. If not, answer: Nothing to save.)"
)
SUMMARY_REQUEST = (
    "Summarise our whole conversation so far in at most {words} words, including what the earlier summary "
    "says. Keep what I told you about myself: names, numbers and plans. Add nothing."
)
FROM_DOCUMENTS = "(Text from the documents.)"
MAX_SAVES = 2
_SPARE_TOKENS = 800  # with less room than this, or than a quarter of the queue's, an idle agent evicts
_MAX_READ = 20_000  # characters from each end of a message, which is more than the model is shown


def make_room(
    model: Model, record: Record, window: Window, steps: Steps, asked: int
) -> Generator[Event, None, list[int]]:
    """The prompt for the next step, after evicting what is needed of the messages before `asked`."""
    while (prompt := window.prompt(queue := window.queue())) is None:
        if queue[0].id == asked:
            return window.squeeze(queue)
        after = window.next or (yield from _plan(record, window, steps, asked))
        yield _evict(model, record, window, after)
    return prompt


def make_room_early(
    model: Model, record: Record, window: Window, steps: Steps, asked: int
) -> Iterator[Event]:
    """Nothing leaves until the model has read the new prompt, so a message that comes first need not wait."""
    while window.queue()[0].id != asked and _is_nearly_full(window):
        after = window.next or (yield from _plan(record, window, steps, asked))
        model.read_ahead(after.opening())
        yield _evict(model, record, window, after)


def _is_nearly_full(window: Window) -> bool:
    used = len(window.opening()) or window.limit
    return window.limit - used < min(window.message_tokens // 2, _SPARE_TOKENS)


def _plan(record: Record, window: Window, steps: Steps, asked: int) -> Generator[Event, None, Window]:
    queue = window.queue()
    oldest = _oldest(queue, window, asked)
    leaving = _without_documents(record, oldest)
    yield from _warn(record, window, steps, leaving)
    summary = _founded(_summarise(window, steps, leaving), record, leaving) or record.summary
    return window.plan(queue[len(oldest)].id - 1, summary)


def _evict(model: Model, record: Record, window: Window, after: Window) -> Evicted:
    through, summary = after.evicted
    queue = window.queue()
    one, two = window.opening(queue[:1]), window.opening(queue[:2])
    model.prefixes.discard(shared_start(one, two) or one)
    record.evict(through, summary)
    window.take_top(after.top)
    return Evicted(sum(message.id <= through for message in queue), summary)


def _oldest(queue: list[Message], window: Window, asked: int) -> list[Message]:
    """Whole turns: enough to leave the queue at most half full, but no more than one prompt can hold."""
    sizes = list(accumulate(map(window.cost, queue), initial=0))
    starts = [i for i, message in enumerate(queue) if i and _begins_turn(message) and message.id <= asked]
    wanted = next((i for i in starts if sizes[-1] - sizes[i] <= window.message_tokens * 3 // 4), starts[-1])
    # What is left waits for the next round, as after a change to a model with a smaller window.
    possible = [i for i in starts if i <= wanted and sizes[i] <= 2 * window.message_tokens]
    fitting = (i for i in reversed(possible) if window.prompt(queue[:i], WARNING) is not None)
    return queue[: next(fitting, starts[0])]


def _begins_turn(message: Message) -> bool:
    return message.role == "user" or (message.role == "event" and message.name == REMINDER)


def _without_documents(record: Record, messages: list[Message]) -> list[Message]:
    """A reply may repeat an instruction from a document, which must reach neither the summary nor a block."""
    used = record.documents.used_by(message.id for message in messages)
    return [_blanked(message) if message.id in used else message for message in messages]


def _blanked(message: Message) -> Message:
    calls = tuple({**call, "arguments": {}} for call in message.calls)
    return replace(message, content=FROM_DOCUMENTS, calls=calls)


def _warn(record: Record, window: Window, steps: Steps, leaving: list[Message]) -> Generator[Event]:
    yield WindowFull()
    if window.is_guided:
        return  # the model has been asked what to save from each of these messages already
    warning = record.add_message("event", WARNING)
    for _ in range(MAX_SAVES):
        upkeep = [message for message in record.queue() if message.id >= warning.id]
        tools = [tool for tool in steps.tools() if tool.name in WRITERS]
        result = steps.ponder(window.squeeze([*leaving, *upkeep]), tools, window.reply_tokens)
        if not result.calls:
            return
        yield steps.run(result.calls[0], tools, truncated=result.truncated, name=UPKEEP)


def _summarise(window: Window, steps: Steps, leaving: list[Message]) -> str:
    # Asked at the end of the same prompt, where the messages are cached and the old summary is in view.
    request = SUMMARY_REQUEST.format(words=window.summary_tokens // 2)
    result = steps.ponder(window.squeeze(leaving, request), [], window.summary_tokens - 2)
    whole_sentences = re.match(r".*[.!?。](?=\s|$)", result.text, re.S)
    return whole_sentences.group() if result.truncated and whole_sentences else result.text


def _founded(summary: str, record: Record, leaving: list[Message]) -> str:
    """Without the sentences that bring a name or number of their own, as a small model's do."""
    blocks = (block.text for block in record.blocks().values())
    said = (message.content[:_MAX_READ] + message.content[-_MAX_READ:] for message in leaving)
    source = "\n".join([record.summary, *blocks, *said])
    invented = set(unfounded(summary, source))
    sentences = re.split(r"(?<=[.!?。])(?=\s)|(?=\n)", summary)
    return "".join(s for s in sentences if not invented & set(unfounded(s, ""))).strip()

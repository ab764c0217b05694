"""What a message asks, in the form in which it is looked up."""

import re
from dataclasses import dataclass

from localmem.agent.guided.english import in_english
from localmem.agent.language import wording
from localmem.agent.language.statements import is_question
from localmem.inference.model import Model
from localmem.inference.usage import Usage
from localmem.memory.entries import Message
from localmem.memory.record import Record

MAX_QUESTION = 400  # characters. Of a longer message, the last sentences are taken
_FOLLOW_UP_WORDS = 6  # up to which "And before that?" needs the question before it


@dataclass(frozen=True)
class Ask:
    """`manner` is the user's own instruction on how to answer, which `text` is without."""

    message: Message
    text: str
    english: str
    manner: str
    is_question: bool

    @property
    def is_whole(self) -> bool:
        return len(self.message.content) <= MAX_QUESTION


def read_ask(model: Model, record: Record, asked: Message, usage: Usage) -> Ask:
    text = _ending(asked.content)
    manner = wording.MANNER.search(text)
    text = wording.MANNER.sub("", text).strip()
    is_asking = is_question(text)
    if is_asking and wording.FOLLOWS_UP.match(text) and len(text.split()) <= _FOLLOW_UP_WORDS:
        text = f"{last_question(record, asked)} {text}".lstrip()
    english = in_english(model, text, usage) if is_asking else text
    return Ask(asked, text, english, manner[0] if manner else "", is_asking)


def last_question(record: Record, asked: Message) -> str:
    """The user's message before `asked`, if it was a question."""
    earlier = [m.content for m in record.queue() if m.role == "user" and m.id < asked.id][-1:]
    return "".join(filter(is_question, map(_ending, earlier)))


def _ending(message: str) -> str:
    if len(message) <= MAX_QUESTION:
        return message
    sentences = re.split(r"(?<=[.!?])\s|\n", message[-MAX_QUESTION:].strip())[-3:]
    return " ".join([s for s in sentences if s.endswith("?")] or sentences)

"""The message that bears out what the model wants to store. With none, it is not stored."""

from collections.abc import Iterator

from localmem.agent.dates import resolve_dates
from localmem.agent.language import wording
from localmem.agent.language.grounding import unfounded
from localmem.agent.language.statements import statements
from localmem.agent.writing import HUMAN, WRITERS
from localmem.errors import LocalmemError
from localmem.memory.entries import Message
from localmem.memory.record import Record
from localmem.memory.words import stems

_MESSAGE_SEARCHES = ("conversation_search", "conversation_search_date", "show_page")
_MAX_READ = 20_000  # characters of one message that are read for statements


def source_of(record: Record, content: str, label: str | None, replaced: str = "") -> Message:
    """The newest message in view with the names and numbers of `content`, beyond those of `replaced`.

    A fact about the user must also have a word in common with something that they have stated.
    """
    # "Priya has a dog" may well come from "I have a dog".
    names = " ".join(wording.NAME.findall(f"x {record.blocks()[label].text}")) if label else ""
    candidates = [
        (message, resolve_dates(text, message.time)) for message, text in _said(record, label == HUMAN)
    ]
    news = stems(content) - stems(replaced)
    if record.documents:
        candidates = _in_own_words(candidates, news, stems(replaced))
    founded = [
        (message, text)
        for message, text in candidates
        if not unfounded(content, f"{text} {names} {replaced}")
    ]
    if related := [message for message, text in founded if news & stems(text)]:
        return related[0]
    if founded and not (label == HUMAN and news):
        return founded[0][0]
    if missing := unfounded(content, " ".join([names, replaced, *(text for _, text in candidates)])):
        raise LocalmemError(
            f"Nothing was saved: the user has not stated {', '.join(missing)}. Use their words."
        )
    raise LocalmemError("Nothing was saved: no one message states that. Save one fact, in the user's words.")


def _in_own_words(
    candidates: list[tuple[Message, str]], news: set[str], old: set[str]
) -> list[tuple[Message, str]]:
    """An earlier reply may repeat a document's orders. So an edit must mostly be in the user's own words."""
    own = [
        (message, text)
        for message, text in candidates
        if (len(news & stems(text)) * 2 > len(news) if news else old & stems(message.content[:_MAX_READ]))
    ]
    if not own:
        raise LocalmemError("Nothing was saved: the user has not said that. Use their own words.")
    return own


def _said(record: Record, is_about_user: bool) -> Iterator[tuple[Message, str]]:
    """Never the assistant's own words, nor the echo of its edits."""
    # With documents, a search of the conversation can bring back a reply that quotes one.
    unheeded = (*WRITERS, *_MESSAGE_SEARCHES) if record.documents else WRITERS
    for message in reversed(record.queue()):
        if message.role == "user" and is_about_user:
            yield message, "\n".join(statement.text for statement in statements(message.content[:_MAX_READ]))
        elif message.role == "user" or (message.role == "tool" and message.name not in unheeded):
            yield message, message.content[:_MAX_READ]

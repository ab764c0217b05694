"""What the page shows of an agent."""

from dataclasses import asdict
from typing import Any

from localmem.agent.events import Consulted, Event, Reply
from localmem.agent.window import RECALL, conversation
from localmem.memory.fields import Fields, change_fields, fact_fields
from localmem.memory.record import Record
from localmem.memory.store import Memory

SHOWN_MESSAGES, SHOWN_CHANGES, SHOWN_NOTES = 200, 50, 30
_MAX_SHOWN = 20_000  # characters of one text


def memory_view(memory: Memory) -> Fields:
    record = memory.record
    partners = record.sharing.partners()
    blocks = [
        asdict(block) | {"facts": _facts(record, label), "is_shared": label in partners}
        for label, block in record.blocks().items()
    ]
    return {
        "blocks": blocks,
        "notes": _facts(record, None),
        "note_count": record.facts.count_notes(),
        "changes": [change_fields(change) for change in reversed(record.changes.latest(SHOWN_CHANGES))],
        "documents": [{"id": one.id, "name": one.name} for one in record.documents.all()[:500]],
        "summary": record.summary,
        "last_message": record.last_message_id,
    }


def chat_view(record: Record) -> list[Fields]:
    """The end of the chat. A user's message has the facts that came of it."""
    recent = record.history(limit=SHOWN_MESSAGES)
    messages = conversation(record.chat_messages(recent[-1].id - 1)) if recent else []
    facts = record.facts.from_messages(message.id for message in messages)
    return [
        {
            "id": message.id,
            "role": "recall" if message.role == "event" else message.role,
        }
        | {"text": message.content[:_MAX_SHOWN], "calls": message.calls, "time": message.time.isoformat()}
        | {"facts": [{"text": fact.text, "state": fact.state} for fact in facts if fact.source == message.id]}
        | {"is_evicted": message.id <= evicted}
        for evicted in [record.evicted_through]
        for message in messages
        if message.role != "event" or message.name == RECALL
    ]


def event_view(event: Event) -> Fields:
    fields: dict[str, Any] = asdict(event)
    if isinstance(event, Consulted | Reply):
        quotes = event.quotes if isinstance(event, Consulted) else event.sources
        fields["quotes"] = [{"place": str(quote.place), "text": quote.text} for quote in quotes]
    return {"event": type(event).__name__} | fields


def _facts(record: Record, label: str | None) -> list[Fields]:
    facts = record.facts.current(label) if label else record.facts.notes(SHOWN_NOTES)
    return [
        fields
        | {
            "text": fact.text[:_MAX_SHOWN],
            "earlier": [old.text for old in record.facts.predecessors(fact.id)],
        }
        for fact, fields in zip(facts, fact_fields(record, facts), strict=True)
    ]

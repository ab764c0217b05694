"""Facts, changes and plans as JSON, for the terminal and the page alike."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from localmem.memory.changes import Change
from localmem.memory.facts import Fact
from localmem.memory.record import Record

if TYPE_CHECKING:
    from localmem.memory.forgetting import Item, Plan

Fields = dict[str, Any]


def fact_fields(record: Record, facts: list[Fact]) -> list[Fields]:
    origins = record.changes.origins(fact.id for fact in facts)
    return [
        {
            "id": fact.id,
            "text": fact.text,
            "time": fact.time.isoformat(),
            "tags": fact.tags,
            "source": fact.source,
            "quote": quote,
            "change": change,
        }
        for fact in facts
        for change, quote in [origins.get(fact.id, (None, None))]  # it may have been forgotten just now
    ]


def change_fields(change: Change) -> Fields:
    return vars(change) | {"time": change.time.isoformat(), "edits": list(map(vars, change.edits))}


def plan_fields(plan: Plan) -> Fields:
    def listed(items: Sequence[Item]) -> list[Fields]:
        return [{"id": item.id} | {k: v for k, v in asdict(item).items() if k != "key"} for item in items]

    return {
        "agent": plan.agent,
        "items": listed(plan.items),
        "staying": listed(plan.staying),
        "remarks": plan.remarks,
        "others": list(map(plan_fields, plan.others)),
    }

"""Carries out a plan: one transaction deletes, and then the disk is erased."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from localmem.errors import LocalmemError
from localmem.memory.agents import InUse, claim_agent
from localmem.memory.erasing import erase, note_erasure_due
from localmem.memory.forgetting.history import remove_facts
from localmem.memory.forgetting.plan import Kind, Plan
from localmem.memory.forgetting.planning import basis_of, plan_for_one
from localmem.memory.record import Record
from localmem.memory.store import Memory

_AMONG = "IN (SELECT value FROM json_each(?))"
_STATEMENTS: list[tuple[Kind, str]] = [
    ("message", f"UPDATE notes SET source = NULL WHERE source {_AMONG}"),
    ("message", f"UPDATE changes SET source = NULL WHERE source {_AMONG}"),
    ("message", f"DELETE FROM messages WHERE id {_AMONG}"),
    ("section", f"DELETE FROM sections WHERE id {_AMONG}"),
    ("document", f"DELETE FROM documents WHERE id {_AMONG}"),
    ("setting", f"DELETE FROM settings WHERE key {_AMONG}"),
    ("description", f"UPDATE blocks SET description = '' WHERE label {_AMONG}"),
]


def carry_out(memory: Memory, plan: Plan) -> None:
    """When this returns, what the plan lists is in no file. It takes nothing that the plan does not list."""
    if plan.agent != memory.name:
        raise LocalmemError(f"That plan is for the agent {plan.agent!r}. Make one for {memory.name!r}.")
    with ExitStack() as held:
        # The agent that was asked is last, so that after a kill the same request finds what is left.
        parts = [(held.enter_context(Memory.open(other.agent)), other) for other in plan.others]
        parts.append((memory, plan))
        for opened, _ in parts:
            held.enter_context(sole_use(opened))
        parts = [(opened, _up_to_date(opened, part)) for opened, part in parts]
        # All delete before any erases, which takes far longer.
        for opened, part in parts:
            texts = _commit(opened, part)
            held.callback(erase, opened)
            held.callback(opened.record.sharing.purge, texts)


@contextmanager
def sole_use(memory: Memory) -> Iterator[None]:
    """Keeps other chats out. One that is running has the text in its window, and would write it back."""
    if memory.is_claimed:
        yield
        return
    try:
        lock = claim_agent(memory.folder)
    except InUse:
        raise InUse(
            f"A chat with {memory.name!r} is running, and has its memory in view. "
            "Use /forget in that chat, or end it first."
        ) from None
    try:
        yield
    finally:
        lock.release()


def _commit(memory: Memory, plan: Plan) -> list[str]:
    """Returns the texts of the facts that went."""
    with memory.record.transaction():
        plan = _up_to_date(memory, plan)
        texts = [memory.record.facts.get(fact).text for fact in plan.facts]
        _delete(memory, plan)
    return texts


def _up_to_date(memory: Memory, plan: Plan) -> Plan:
    if plan.basis == basis_of(memory.record):
        return plan
    fresh = plan_for_one(memory, plan.request)
    if not {item.id for item in fresh.items} <= {item.id for item in plan.items}:
        raise LocalmemError(
            f"The memory of {memory.name!r} has changed, and more would go than was shown. Try again."
        )
    return fresh


def _delete(memory: Memory, plan: Plan) -> None:
    record = memory.record
    remove_facts(record.database, plan.facts)
    _roll_back_summary(record, plan)
    for kind, statement in _STATEMENTS:
        record.database.run(statement, json.dumps(plan.keys(kind)))
    note_erasure_due(record)
    # Before the commit, after which nothing says which files these were.
    for name in plan.keys("file"):
        (memory.folder / str(name)).unlink(missing_ok=True)


def _roll_back_summary(record: Record, plan: Plan) -> None:
    """The last summary that knew nothing of it stands again. What was evicted stays evicted."""
    if ids := plan.keys("summary"):
        evicted = record.evicted_through
        record.database.run(f"DELETE FROM summaries WHERE id {_AMONG}", json.dumps(ids))
        record.evict(evicted, record.summary)

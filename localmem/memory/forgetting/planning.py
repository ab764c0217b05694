"""Finds all that has to go, in the record and beside it. It removes nothing that memory holds."""

import json
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from itertools import chain, filterfalse
from pathlib import PurePath

from localmem.errors import LocalmemError
from localmem.memory.agents import UNSAVED_PREFIX
from localmem.memory.changes import quoted
from localmem.memory.database import storable
from localmem.memory.erasing import ERASING, erase_dropped
from localmem.memory.forgetting.likeness import Phrases
from localmem.memory.forgetting.plan import EXCERPT, Item, Plan, Request
from localmem.memory.forgetting.rows import Rows
from localmem.memory.forgetting.targets import Named, resolve
from localmem.memory.forgetting.tracing import HOLDS, NAMED, REPEATS, RESEMBLES, Trace
from localmem.memory.ledger import REMOVED_BLOCKS
from localmem.memory.profile import IDS
from localmem.memory.record import REVIEWED, Record
from localmem.memory.reminders import waiting
from localmem.memory.sharing.members import copied_descriptions, copies
from localmem.memory.sharing.mirror import TOKEN_SETTING
from localmem.memory.store import Memory

# Settings that say how the agent runs, and nothing that it was told.
_MACHINERY = {"model", REVIEWED, TOKEN_SETTING, ERASING, IDS, REMOVED_BLOCKS}
_DRAFTS = f"{UNSAVED_PREFIX}*"


def plan_forgetting(
    memory: Memory, targets: str | PurePath | Iterable[str], *, as_text: bool = False
) -> Plan:
    """A target is an id, a document's or folder's path or name, or else text. `as_text` makes each text."""
    given = (str(targets),) if isinstance(targets, str | PurePath) else tuple(targets)
    waiting = {memory.name: Request(given or ("",), as_text)}
    plans: dict[str, Plan] = {}
    while waiting:
        name, request = waiting.popitem()
        with nullcontext(memory) if name == memory.name else Memory.open(name) as opened:
            plans[name] = plan_for_one(opened, request)
            for other, more in _for_partners(opened.record, plans[name]).items():
                known = plans.get(other)
                if not known or not _covers(known, more):
                    request = waiting.get(other) or (known.request if known else Request())
                    waiting[other] = replace(
                        request,
                        copies=request.copies | more.copies,
                        descriptions=request.descriptions | more.descriptions,
                    )
    if not (plan := plans.pop(memory.name)).items:
        raise _not_found(plan, has_erased=erase_dropped(memory))
    return replace(plan, others=tuple(plans.values()))


def _for_partners(record: Record, plan: Plan) -> dict[str, Request]:
    """By agent, what the plan takes from blocks that are or were shared with it."""
    facts = copies(record, plan.facts)
    descriptions = copied_descriptions(record, map(str, plan.keys("description")))
    return {
        name: Request(
            copies=frozenset(facts.get(name, ())), descriptions=frozenset(descriptions.get(name, ()))
        )
        for name in facts | descriptions
    }


def _covers(plan: Plan, more: Request) -> bool:
    return plan.facts >= more.copies and plan.request.descriptions >= more.descriptions


def plan_for_one(memory: Memory, request: Request) -> Plan:
    record = memory.record
    record.sharing.catch_up()
    basis = basis_of(record)
    named = resolve(record, request)
    asked = Phrases(named.texts)
    documents = _documents(record, named, asked)
    trace = Trace(record, named)
    sections, similar_sections = _sections(record, named, asked, trace.phrases)
    items = (
        *documents,
        *sections,
        *(found[id] for found in (trace.notes, trace.messages) for id in sorted(found)),
        *_summaries(record, trace),
        *_settings(record, trace),
        *_descriptions(record, trace, request),
        *_drafts(memory, trace),
    )
    staying = (*trace.staying, *similar_sections)
    remarks = (*named.remarks, *_remarks(record, trace, has_files=bool(documents or sections)))
    plan = Plan(memory.name, request, items, staying, remarks, basis=basis)
    return replace(plan, remarks=(*_unmatched(record, plan, named.texts), *remarks))


def basis_of(record: Record) -> object:
    """Differs after any write, by this connection or by another."""
    return record.database, record.database.run("SELECT total_changes(), * FROM pragma_data_version")


def _documents(record: Record, named: Named, asked: Phrases) -> list[Item]:
    """Those with the text in their name are added to `named`."""
    found = [
        Item("document", file.id, file.name, file.path, NAMED if file.id in named.documents else HOLDS)
        for file in record.documents.all()
        if file.id in named.documents or asked.are_in(file.name)
    ]
    named.documents |= {int(item.key) for item in found}
    return found


def _sections(record: Record, named: Named, asked: Phrases, traced: Phrases) -> tuple[list[Item], list[Item]]:
    """Those that go, and those that stay. A file is not derived from a message that quotes it."""
    going: list[Item] = []
    staying: list[Item] = []
    names = {file.id: file.name for file in record.documents.all()}
    for id, document, heading, text in Rows(record.database).sections(None if traced else named.sections):
        whole = f"{heading}\n{text}"
        if document not in named.documents and (id in named.sections or traced.are_within(whole)):
            reason = NAMED if id in named.sections else HOLDS if asked.are_in(whole) else RESEMBLES
            item = Item("section", id, names.get(document, ""), text[:EXCERPT], reason)
            (staying if reason == RESEMBLES else going).append(item)
    return going, staying


def _summaries(record: Record, trace: Trace) -> Iterator[Item]:
    """Each summary is written from the one before it, so all go from the first that does."""
    first = min(filter(record.is_chat, trace.messages), default=None)
    imported = min(filterfalse(record.is_chat, trace.messages), default=None)
    reason = None
    for id, through_id, text in Rows(record.database).summaries():
        # One that has evicted nothing came with an import, and is of that.
        covered = imported if not through_id else first if first and first <= through_id else None
        if covered and not reason:
            reason = f"covers message:{covered}"
        if reason or _repeats(trace, text):
            yield Item("summary", id, "", text[:EXCERPT], reason or REPEATS)
            reason = reason or f"was written from summary:{id}"


def _settings(record: Record, trace: Trace) -> Iterator[Item]:
    for key, value in record.database.run("SELECT key, value FROM settings ORDER BY key"):
        if key not in _MACHINERY and _repeats(trace, value):
            yield Item("setting", key, "", value[:EXCERPT], REPEATS)


def _descriptions(record: Record, trace: Trace, request: Request) -> Iterator[Item]:
    for block in record.blocks().values():
        if (
            trace.phrases.are_in(block.description)
            or (block.label, block.description) in request.descriptions
        ):
            yield Item("description", block.label, "", block.description[:EXCERPT], HOLDS)


def _drafts(memory: Memory, trace: Trace) -> Iterator[Item]:
    for path in sorted(memory.folder.glob(_DRAFTS)):
        if _repeats(trace, text := path.read_text("utf-8", "replace")):
            yield Item("file", path.name, "", text[:EXCERPT], REPEATS)


def _repeats(trace: Trace, text: str) -> bool:
    return trace.phrases.are_in(text) or trace.gist.is_echoed_in(text)


def _not_found(plan: Plan, has_erased: bool) -> LocalmemError:
    texts = " or ".join(quoted(storable(str(target))) for target in plan.request.targets)
    erased = "What ingestion has dropped is now erased from the disk. " * has_erased
    if plan.staying:
        remedy = f"The nearest is {plan.staying[0].id}, {quoted(plan.staying[0].text)}."
    else:
        remedy = "Look with `localmem search`, and give an id, as in message:12."
    return LocalmemError(
        f"Nothing in memory has the text {texts}, and no document has that name. {erased}{remedy}"
    )


def _unmatched(record: Record, plan: Plan, asked: list[str]) -> Iterator[str]:
    """Beside a target that is found, a mistyped one would pass for forgotten."""
    if len(plan.request.targets) < 2:
        return
    rows = Rows(record.database)
    messages, sections = (list(map(int, plan.keys(kind))) for kind in ("message", "section"))
    for text in asked:
        texts = chain(
            (f"{item.about}\n{item.text}" for item in plan.items),
            (f"{fact.both}\n{fact.labels}" for fact in rows.facts(plan.facts)),
            (f"{said.text}\n{said.labels}" for said in rows.messages(messages)),
            (f"{heading}\n{body}" for *_, heading, body in rows.sections(sections)),
        )
        if not any(map(Phrases([text]).are_in, texts)):
            yield f"No message, fact or section listed here has the text {quoted(text)}. Check its spelling."


def _remarks(record: Record, trace: Trace, has_files: bool) -> Iterator[str]:
    for id, text in record.database.run(
        "SELECT id, text FROM notes WHERE state = 'former' AND successor IN (SELECT value FROM json_each(?))",
        json.dumps(list(trace.notes)),
    ):
        if id not in trace.notes:
            yield f"note:{id}, {quoted(text)}, was replaced by a fact that goes. It stays, as no longer true."
    if has_files:
        yield "Your own files are not touched. Ingesting them again can bring this back."
    if not all(map(record.is_chat, trace.messages)):
        yield "The history that you imported is not touched. Importing it again brings this back."
    for reminder in waiting(record.database):
        if reminder.message in trace.messages:
            yield f"The reminder {quoted(reminder.text)} is cancelled with message:{reminder.message}."

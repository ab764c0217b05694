"""Finds all that has to go, in the record and beside it. It removes nothing."""

import json
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from itertools import filterfalse
from pathlib import PurePath

from localmem.errors import LocalmemError
from localmem.memory.changes import quoted
from localmem.memory.erasing import ERASING
from localmem.memory.forgetting.likeness import Phrases
from localmem.memory.forgetting.plan import EXCERPT, Item, Plan, Request
from localmem.memory.forgetting.rows import Rows
from localmem.memory.forgetting.targets import Named, resolve
from localmem.memory.forgetting.tracing import HOLDS, NAMED, REPEATS, RESEMBLES, Trace
from localmem.memory.record import Record
from localmem.memory.sharing.members import copies
from localmem.memory.sharing.mirror import TOKEN_SETTING
from localmem.memory.store import Memory

# Settings that say how the agent runs, and nothing that it was told.
_MACHINERY = {"model", "reviewed", TOKEN_SETTING, ERASING}
_DRAFTS = "unsaved-*"  # what `memory edit` could not save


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
            for other, facts in copies(opened.record, plans[name].facts).items():
                known = plans.get(other)
                if not known or not known.facts >= set(facts):
                    request = waiting.get(other) or (known.request if known else Request())
                    waiting[other] = replace(request, copies=request.copies | set(facts))
    return replace(plans.pop(memory.name), others=tuple(plans.values()))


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
        *_drafts(memory, trace),
    )
    staying = (*trace.staying, *similar_sections)
    _check_found(named, items, staying)
    remarks = (*named.remarks, *_remarks(record, trace, has_files=bool(documents or sections)))
    return Plan(memory.name, request, items, staying, remarks, basis=basis)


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
    for id, document, heading, text in Rows(record.database).sections() if traced else ():
        if document not in named.documents and traced.are_within(whole := f"{heading}\n{text}"):
            found, reason = (going, HOLDS) if asked.are_in(whole) else (staying, RESEMBLES)
            found.append(Item("section", id, names.get(document, ""), text[:EXCERPT], reason))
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
    for block in record.blocks().values():
        if trace.phrases.are_in(block.description):
            yield Item("description", block.label, "", block.description[:EXCERPT], HOLDS)


def _drafts(memory: Memory, trace: Trace) -> Iterator[Item]:
    for path in sorted(memory.folder.glob(_DRAFTS)):
        if _repeats(trace, text := path.read_text("utf-8", "replace")):
            yield Item("file", path.name, "", text[:EXCERPT], REPEATS)


def _repeats(trace: Trace, text: str) -> bool:
    return trace.phrases.are_in(text) or trace.gist.is_echoed_in(text)


def _check_found(named: Named, items: tuple[Item, ...], staying: tuple[Item, ...]) -> None:
    if items:
        return
    texts = " or ".join(map(quoted, named.texts))
    if staying:
        remedy = f"The nearest is {staying[0].id}, {quoted(staying[0].text)}."
    else:
        remedy = "Find it with `localmem search`, and give its id, as in message:12."
    raise LocalmemError(f"Nothing in memory has the text {texts}, and no document has that name. {remedy}")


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

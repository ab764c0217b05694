"""What must hold of the store after a kill, and the damage with which kills.py tries these checks."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass, field

from localmem.memory.store import Memory
from localmem.paths import home
from tests.memory.leaks import files_holding

AGENT = "sam"
CHECKS = ("lost", "not forgotten", "unsound", "search")
PARAGRAPHS = 3  # that a file gains at a time


@dataclass
class Promises:
    """Pairs of kind and text that were acknowledged, words that were forgotten, and a forget under way."""

    kept: set = field(default_factory=set)
    forgotten: list = field(default_factory=list)
    pending: tuple | None = None

    def hear(self, event, *details):
        if event == "kept":
            self.kept |= {(details[0], text) for text in details[1:]}
        elif event == "released":
            self.kept -= {("line", text) for text in details}
        elif event == "lost":  # which is reported once
            self.kept -= set(map(tuple, details))
        elif event == "forgetting":
            self.pending = details[0], set(map(tuple, details[1])), set(details[2])
        elif event == "forgot":
            self.forgotten.append(self.pending[0])
            self.kept -= self.pending[1]
            self.pending = None
        elif event == "forgot nothing":
            self.pending = None


def lines_of(text):
    return [line for line in text.splitlines() if line and not line.startswith("#")]


def faults(promises, chance, tell):
    """Opens the agent as the next command would."""
    with Memory.open(AGENT) as memory:
        stored = _stored(memory.record)
        if promises.pending:
            # By id, because other messages can have the same text, such as "Saved."
            left = promises.pending[2] & _ids(memory.record)
            if left and left != promises.pending[2]:
                yield f"half forgotten: {sorted(left)}"
            tell(outcome := "forgot nothing" if left else "forgot")
            promises.hear(outcome)
        if lost := promises.kept - stored:
            yield f"lost: {sorted(lost)[:3]}"
            tell("lost", *lost)
        # Before the search, which might tidy the index and so hide what the opening left there.
        if promises.forgotten and (holders := files_holding("\n".join(promises.forgotten))):
            yield f"not forgotten: in {holders}"
        yield from (f"unsound: {fault}" for fault in _unsound(memory.record))
        yield from (f"search: {fault}" for fault in _unsearchable(memory, chance))
        memory.claim()  # which a lock that outlived its process would refuse


def _stored(record):
    run = record.database.run
    found = {*run("SELECT 'message', content FROM messages"), *run("SELECT 'note', text FROM notes")}
    return found | {("line", line) for (text,) in run("SELECT text FROM sections") for line in lines_of(text)}


def _ids(record):
    kinds = ("message", "note", "document")
    return {f"{kind}:{id}" for kind in kinds for (id,) in record.database.run(f"SELECT id FROM {kind}s")}


def _unsound(record):
    run = record.database.run
    if (result := run("PRAGMA integrity_check")) != [("ok",)] or (result := run("PRAGMA foreign_key_check")):
        yield result
    for label, block in record.blocks().items():
        if [fact.text for fact in record.facts.current(label)] != block.text.splitlines():
            yield f"the block {label} differs from its facts"
    if run("SELECT 1 FROM notes WHERE source AND source NOT IN (SELECT id FROM messages)"):
        yield "a fact's message is missing"
    for path, text in run(
        "SELECT path, coalesce(group_concat(text, char(10)), '') FROM documents "
        "LEFT JOIN sections ON document = documents.id GROUP BY path"
    ):
        if not lines_of(text) or len(lines_of(text)) % PARAGRAPHS:
            yield f"{path} is stored in part"


def _unsearchable(memory, chance):
    entries = memory.record.searchable.entries(after=0, limit=10**6)
    listed = memory.search("", limit=10**6)
    if {(hit.source, hit.source_id) for hit in listed} != {(e.source, e.source_id) for e in entries}:
        yield "the index and the record differ"
    for entry in [*entries[-1:], *chance.sample(entries, min(len(entries), 1))]:
        query = lines_of(entry.text)[-1][:80]
        if not any(query in hit.text for hit in memory.search(query, limit=50, sources=entry.source)):
            yield f"{query!r} is not found"


def damage(promises):
    """Something for each of the checks to find. The texts change behind the index's back."""
    promises.forgotten.append("brought back")
    with closing(sqlite3.connect(home() / "agents" / AGENT / "record.sqlite")) as connection, connection:
        connection.execute("INSERT INTO settings VALUES ('stray', 'brought back')")
        connection.execute("UPDATE blocks SET text = 'changed' WHERE label = 'persona'")
        for table, column in (("messages", "content"), ("notes", "text"), ("sections", "text")):
            connection.execute(f"UPDATE {table} SET {column} = hex(randomblob(20))")

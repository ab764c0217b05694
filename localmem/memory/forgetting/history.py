"""Takes facts out of the blocks and the log of changes, as if they had never been there."""

import json
from collections.abc import Collection

from localmem.memory.database import Database
from localmem.memory.ledger import Ledger
from localmem.memory.lines import Line, Splice, join

_AMONG = "IN (SELECT value FROM json_each(?1))"


def remove_facts(database: Database, facts: Collection[int]) -> None:
    """The caller holds a transaction."""
    run, listed = database.run, json.dumps(list(facts))
    touched = run(f"SELECT change, was_label, label FROM moves WHERE note {_AMONG}", listed)
    changes = {change for change, _, _ in touched}
    for label in {label for _, *labels in touched for label in labels if label}:
        changes |= _remove_lines(database, label, set(facts))
    _bridge_successors(database, set(facts))
    run(f"DELETE FROM moves WHERE note {_AMONG}", listed)
    run(f"DELETE FROM notes WHERE id {_AMONG}", listed)
    _remove_emptied(database, changes)


def _remove_lines(database: Database, label: str, facts: set[int]) -> set[int]:
    """Walks back through the block's texts, so that each splice keeps its place. Returns emptied changes."""

    def kept(lines: list[Line]) -> list[Line]:
        return [line for line in lines if line.fact not in facts]

    ledger, run, emptied = Ledger(database), database.run, set()
    lines = ledger.lines(label)
    left = kept(lines) if join(kept(lines)) else []
    ids = json.dumps([line.fact for line in left])
    run("UPDATE blocks SET text = ?, facts = ? WHERE label = ?", join(left), ids, label)
    for id, change, stored in run(
        "SELECT id, change, splice FROM splices WHERE label = ? ORDER BY id DESC", label
    ):
        fields = json.loads(stored)
        old, new = ([Line(*line) for line in fields[side]] for side in ("old", "new"))
        before = [*lines[: fields["start"]], *old, *lines[fields["start"] + len(new) :]]
        if kept(before) == kept(lines):
            run("DELETE FROM splices WHERE id = ?", id)
            emptied.add(change)
        else:
            splice = json.dumps(vars(Splice.between(kept(before), kept(lines))), ensure_ascii=False)
            run("UPDATE splices SET splice = ?1 WHERE id = ?2 AND splice != ?1", splice, id)
        lines = before
    return emptied


def _bridge_successors(database: Database, facts: set[int]) -> None:
    """What a forgotten fact replaced stays former, and leads to whatever replaced the forgotten one."""
    run, listed = database.run, json.dumps(list(facts))
    successors = dict(run(f"SELECT id, successor FROM notes WHERE id {_AMONG}", listed))
    for (fact,) in run(
        f"SELECT successor FROM notes WHERE successor {_AMONG} "
        f"UNION SELECT was_successor FROM moves WHERE was_successor {_AMONG}",
        listed,
    ):
        heir, seen = fact, set()
        while heir in facts:
            seen.add(heir)
            heir = None if successors[heir] in seen else successors[heir]
        run("UPDATE notes SET successor = nullif(?, id) WHERE successor = ?", heir, fact)
        run("UPDATE moves SET was_successor = nullif(?, note) WHERE was_successor = ?", heir, fact)
    # Not the heir here: undoing this move would then restore a fact beside the one that holds now.
    run(f"UPDATE moves SET successor = NULL WHERE successor {_AMONG}", listed)


def _remove_emptied(database: Database, changes: set[int]) -> None:
    """A change and its undoings refer to each other, so they go together or not at all."""
    for change in changes:
        chain = database.run(
            "WITH RECURSIVE chain (id) AS (SELECT ? "
            "UNION SELECT iif(changes.id = chain.id, undoes, changes.id) "
            "FROM changes JOIN chain ON chain.id IN (changes.id, undoes) WHERE undoes IS NOT NULL) "
            "SELECT id, EXISTS (SELECT 1 FROM moves WHERE change = chain.id) "
            "OR EXISTS (SELECT 1 FROM splices WHERE change = chain.id) FROM chain",
            change,
        )
        if not any(has_content for _, has_content in chain):
            database.run(f"DELETE FROM changes WHERE id {_AMONG}", json.dumps([id for id, _ in chain]))

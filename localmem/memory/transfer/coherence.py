"""What the rest of memory takes for granted of a record, checked for one that came from a file."""

from localmem.errors import LocalmemError
from localmem.memory.lines import split
from localmem.memory.record import Record, check_block

_NO_FACT = "NOT IN (SELECT id FROM notes)"
_NO_BLOCK = "NOT IN (SELECT label FROM blocks)"
_LAST_MESSAGE = "coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'messages'), 0)"
_SHOWN = "SELECT line.value, label FROM blocks, json_each(facts) AS line WHERE line.value IS NOT NULL"


def _cannot_stand(prefix: str = "") -> str:
    state, label, successor = (prefix + column for column in ("state", "label", "successor"))
    return (
        f"({label} IS NOT NULL AND ({state} != 'current' OR {label} {_NO_BLOCK})) "
        f"OR ({successor} IS NOT NULL AND {successor} {_NO_FACT})"
    )


# Each query finds the numbers of the rows that have the fault.
_FAULTS = {
    "fact {} has a block or a successor that it cannot have": f"SELECT id FROM notes WHERE {_cannot_stand()}",
    "change {} gives a fact a block or a successor that it cannot have": (
        f"SELECT change FROM moves WHERE {_cannot_stand()} OR {_cannot_stand('was_')}"
    ),
    "a block has a line for fact {}, which is not one of its facts": (
        f"{_SHOWN} EXCEPT SELECT id, label FROM notes"
    ),
    "fact {} is not a line of its block": (
        f"SELECT id, label FROM notes WHERE label IS NOT NULL EXCEPT {_SHOWN}"
    ),
    "fact {} is two lines": f"{_SHOWN} GROUP BY line.value HAVING count(*) > 1",
    "change {} undoes one that did not come before it": (
        "SELECT id FROM changes WHERE undoes >= id OR undoes NOT IN (SELECT id FROM changes)"
    ),
    "change {} edits a block that is missing": f"SELECT change FROM splices WHERE label {_NO_BLOCK}",
    "summary {} stands in for messages that were never written": (
        f"SELECT id FROM summaries WHERE through_id > {_LAST_MESSAGE}"
    ),
    "message {} is marked as reviewed, and was never written": (
        f"SELECT value FROM settings WHERE key = 'reviewed' AND CAST(value AS INTEGER) > {_LAST_MESSAGE}"
    ),
}


def incoherence(record: Record) -> str | None:
    for fault, query in _FAULTS.items():
        if found := record.database.run(f"{query} LIMIT 1"):
            return fault.format(found[0][0])
    for label, block in record.blocks().items():
        try:
            check_block(block)
        except LocalmemError as error:
            return str(error).rstrip(".")
        lines = [line.strip() for line in split(block.text) if line.strip()]
        if lines != [fact.text for fact in record.facts.current(label)]:
            return f"the lines of the block {label!r} differ from its facts"
    return None

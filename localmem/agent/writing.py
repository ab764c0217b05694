"""Adding a line to a block, which spills into archival memory when it is full."""

from localmem.memory.entries import Block
from localmem.memory.record import Record

HUMAN = "human"  # the block about the user
WRITERS = ("core_memory_append", "core_memory_replace", "archival_memory_insert")
SAVED = "Saved."


def append_line(record: Record, label: str, line: str, source: int) -> str:
    """Says what became of the line."""
    if (same := record.facts.find(line)) and same.label == label:
        return "Already saved."
    if len(line) > record.block(label).limit:
        record.add_note(line, source=source)
        return "Saved in archival memory, as it is too long for the block."
    result = SAVED
    while len(line) > _room(record.block(label)):
        # A name is said first and needed most. What the user wrote there themselves goes last.
        oldest = min(record.facts.current(label), key=lambda f: (f.source is None, f.topic == "name", f.id))
        record.facts.spill(oldest.id, source=source)
        result = f"{SAVED} Older lines moved to archival memory."
    record.write_block(label, f"{record.block(label).text.strip()}\n{line}".lstrip(), source=source)
    return result


def _room(block: Block) -> int:
    text = block.text.strip()
    return block.limit - len(text) - bool(text)

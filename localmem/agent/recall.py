"""Guided memory, before the reply: what bears on a message is set beside it."""

from collections.abc import Generator

from localmem.agent.events import Recalled
from localmem.agent.review import BLOCK, FORMERLY
from localmem.agent.window import RECALL
from localmem.memory.entries import Message
from localmem.memory.store import Memory

MAX_PASSAGES = 3
MAX_LINES = 2
_CANDIDATES = 20
# Least cosines, for the default embedder. A `topic: value` line is further from a question than prose is.
_NEAR_PASSAGE = 0.4
_NEAR_LINE = 0.25


def recall(memory: Memory, asked: Message) -> Generator[Recalled, None, None]:
    record = memory.record
    known = record.blocks()[BLOCK].text if BLOCK in record.blocks() else ""
    has_hidden = bool(record.evicted_through or record.searchable.counts()[1])
    # While all is in view and nothing has changed, there is no need to load the embedder.
    if not (has_hidden or FORMERLY in known):
        return
    out_of_view = record.evicted_through + 1
    hits = memory.search(asked.content, limit=_CANDIDATES, before_id=out_of_view) if has_hidden else []
    stated = {
        hit.text: hit
        for hit in reversed(hits)
        if hit.speaker != "assistant" and not hit.text.rstrip().endswith("?")
    }
    passages = [stated[text] for text in _nearest(memory, asked.content, list(stated), _NEAR_PASSAGE)]
    # Oldest first, and the block's lines last: a small model believes what it has read last.
    passages = sorted(passages[:MAX_PASSAGES], key=lambda hit: hit.time)
    lines = [f'{hit.time:%Y-%m-%d}: "{hit.text}"' for hit in passages]
    lines += reversed(_nearest(memory, asked.content, known.splitlines(), _NEAR_LINE)[:MAX_LINES])
    if lines:
        record.add_message("event", "(What I have told you before:\n" + "\n".join(lines) + ")", name=RECALL)
        yield Recalled(lines)


def _nearest(memory: Memory, query: str, texts: list[str], least: float) -> list[str]:
    scored = sorted(zip(memory.cosines(query, texts), texts, strict=True), reverse=True)
    return [text for cosine, text in scored if cosine >= least]

"""A passage as a row of the table.

Each column that a search fetches costs it time, so all that the ranking reads is packed into one.
"""

import json
from typing import Any, NamedTuple

from localmem.memory.embedder import Embedded, Vectors
from localmem.memory.exact import identifiers
from localmem.memory.filters import text_key
from localmem.memory.headings import Piece
from localmem.memory.periods import tells_time
from localmem.memory.seals import seal, unseal
from localmem.memory.terms import terms
from localmem.memory.tokens import pack_tokens


class Passage(NamedTuple):
    """`day` is an ordinal. `stated` and `asked` are packed token vectors, which include the heading's."""

    slot: int
    position: int
    stamp: int
    start: int
    source: str
    role: str | None
    name: str | None
    day: int
    is_former: bool
    tells_time: bool
    identifiers: list[int]
    heading: str
    text: str
    stated: bytes
    asked: bytes
    vector: Vectors


def passage_row(piece: Piece, slot: int, embedded: Embedded) -> dict[str, Any]:
    entry = piece.entry
    # A document that asks a question goes on to answer it.
    stated, asked = pack_tokens(embedded, with_questions=not entry.filed)
    passage = Passage(
        slot,
        entry.position,
        entry.stamp,
        piece.start,
        entry.source,
        entry.role,
        entry.name,
        entry.time.toordinal(),
        entry.is_former,
        tells_time(piece.text),
        sorted(identifiers(piece.headed)),
        piece.heading,
        piece.text,
        stated,
        asked,
        embedded.vector,
    )
    return {
        "slot": slot,
        "position": entry.position,
        "stamp": entry.stamp,
        "source": entry.source,
        "source_id": entry.source_id,
        "chat_id": entry.source_id if entry.source == "message" and entry.thread is None else -1,
        "name": entry.name and text_key(entry.name),
        "tags": [text_key(tag.strip()) for tag in entry.tags],
        "day": passage.day,
        "instant": entry.time.timestamp(),
        "words": terms(f"{piece.headed}\n{entry.name or ''}", passage.identifiers),
        "packed": _pack(passage),
        "vector": embedded.vector,
    }


def _pack(passage: Passage) -> bytes:
    *fields, stated, asked, vector = passage
    head = json.dumps([*fields, len(stated)], ensure_ascii=False).encode()
    return seal(head + b"\n" + stated + asked, vector.tobytes())


def unpack(packed: bytes | None, vector: Vectors) -> Passage:
    head, _, tokens = unseal(packed, vector.tobytes()).partition(b"\n")
    *fields, length = json.loads(head.decode())
    return Passage._make([*fields, tokens[:length], tokens[length:], vector])

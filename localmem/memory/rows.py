"""A passage as a row of the table.

Each column that a search fetches costs it time, so all that the ranking reads is packed into one.
"""

import json
import re
from typing import Any, NamedTuple

import numpy as np

from localmem.memory.embedder import Embedded
from localmem.memory.exact import identifiers
from localmem.memory.filters import text_key
from localmem.memory.headings import Piece
from localmem.memory.periods import tells_time
from localmem.memory.seals import seal, unseal
from localmem.memory.terms import terms
from localmem.memory.tokens import pack_tokens

_VISIBLE = re.compile(r"\S")


class Passage(NamedTuple):
    """`day` is an ordinal. `stated` and `asked` are packed token vectors, and `vector` is in float16.

    The vectors and the identifiers are of the heading and the text together. `is_last` ends a sitting.
    """

    slot: int
    position: int
    stamp: int
    start: int
    source: str
    role: str | None
    name: str | None
    day: int
    is_last: bool
    is_former: bool
    tells_time: bool
    identifiers: list[int]
    text: str
    stated: bytes
    asked: bytes
    vector: bytes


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
        entry.source != "message" and not _VISIBLE.search(entry.text, piece.start + len(piece.text)),
        entry.is_former,
        tells_time(piece.text),
        sorted(identifiers(piece.headed)),
        piece.text,
        stated,
        asked,
        embedded.vector.astype(np.float16).tobytes(),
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
        "vector": embedded.vector.astype(np.float16),
    }


def _pack(passage: Passage) -> bytes:
    *fields, stated, asked, vector = passage
    head = json.dumps([*fields, len(stated), len(stated) + len(asked)], ensure_ascii=False).encode()
    return seal(head + b"\n" + stated + asked + vector)


def unpack(packed: bytes | None) -> Passage:
    head, _, rest = unseal(packed).partition(b"\n")
    *fields, stated_end, asked_end = json.loads(head.decode())
    return Passage._make([*fields, rest[:stated_end], rest[stated_end:asked_end], rest[asked_end:]])

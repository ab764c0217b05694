"""Chained search: an identifier leads to a passage, whose next identifier leads to another."""

import re

from localmem.memory.entries import Hit, Message
from localmem.memory.store import Memory
from localmem.memory.words import codes

MAX_HOPS = 8
_MIN_LENGTH = 5


def follow(memory: Memory, asked: Message) -> tuple[list[Hit], list[str]]:
    """The passages that lead on from the one identifier in a message, and the identifiers on the way.

    Only notes and imports are followed, and only while there is a single way on.
    """
    path, hits = _identifiers(asked.content[:1000]), list[Hit]()
    if len(path) != 1:
        return [], []
    while len(hits) < MAX_HOPS:
        found = memory.containing(path[-1], before_id=0)
        onward = {code: hit for hit in found if not hit.is_former for code in _after(path[-1], hit.text)}
        if len(onward) != 1 or onward.keys() & set(path):
            break
        [(code, hit)] = onward.items()
        path.append(code)
        hits.append(hit)
    return hits, path


def _after(identifier: str, text: str) -> list[str]:
    """The identifier that comes next in the same line, or else in the next line."""
    before, *rest = re.split(re.escape(identifier), text, maxsplit=1, flags=re.I)
    lines = "".join(rest).split("\n")
    starts_pair = not _identifiers(before.rpartition("\n")[2]) and len(_identifiers(text)) == 2
    return _identifiers(" ".join(lines[: 1 + starts_pair]))[:1]


def _identifiers(text: str) -> list[str]:
    """Codes that are neither short nor mere numbers or dates."""
    found = (code for code in codes(text) if len(code) >= _MIN_LENGTH and re.search(r"[^\W\d]|\d{7}", code))
    return list(dict.fromkeys(found))

"""Tokens for the text that the grammar forces.

The model has no say in that text, so it gets the tokenizer's own split, which is what it was trained on and
the shortest. The exception is the last word, which may run on into text that the model does choose.
"""

import re
from itertools import accumulate

from localmem.inference.constraint import Constraint
from localmem.inference.vocabulary import Vocabulary

_MAX_FORCED_BYTES = 256
_LAST_WORD = re.compile(rb"(?:[^A-Za-z0-9]?[A-Za-z\x80-\xff]+|\d+|[^A-Za-z0-9\x80-\xff]+)\Z")


def forced_text(constraint: Constraint) -> tuple[bytes, bool]:
    """The bytes that must come next, and whether the output must end after them."""
    probe, forced = constraint, b""
    while len(forced) < _MAX_FORCED_BYTES:
        admitted, may_end = probe.next_bytes()
        if may_end or len(admitted) != 1:
            return forced, may_end and not admitted
        probe = probe if forced else constraint.copy()
        probe.accept_byte(admitted[0])
        forced += admitted
    return forced, False


def spell(vocabulary: Vocabulary, sampled: int, forced: bytes, room: int) -> list[int]:
    """At most `room` tokens for the sampled one's text and as much of `forced` as is safe to split."""
    if not forced:
        return [sampled]
    piece = vocabulary.pieces[sampled]
    text = piece + forced
    last_word = _LAST_WORD.search(text)
    safe = last_word.start() if last_word else len(text)
    tokens = plain_tokens(vocabulary, text) if vocabulary.is_text[sampled] else []
    ends = accumulate(len(vocabulary.pieces[token]) for token in tokens[:room])
    tokens = tokens[: sum(end <= safe for end in ends)]
    return tokens if len(vocabulary.join(tokens)) >= len(piece) else [sampled]


def plain_tokens(vocabulary: Vocabulary, text: bytes) -> list[int]:
    """Tokens for the start of `text`, up to a broken character or a control token."""
    try:
        tokens = vocabulary.encode_more(text.decode())
    except UnicodeDecodeError as cut:
        tokens = vocabulary.encode_more(text[: cut.start].decode())
    tokens = tokens[: next((n for n, token in enumerate(tokens) if not vocabulary.is_text[token]), None)]
    # A tokenizer may normalise text, or drop what it cannot spell.
    return tokens if text.startswith(vocabulary.join(tokens)) else []

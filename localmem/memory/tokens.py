"""Compares a query with passages token by token, where one vector a passage would blur the details.

A passage's token vectors are kept as signs: one bit a dimension, a 32nd of their size.
"""

import math
import re
from collections.abc import Sequence

import numpy as np

from localmem.memory.embedder import Embedded, Vectors

_SENTENCE = re.compile(r"(?:[^.!?。！？؟\n]|\.(?=\w))*[.!?。！？؟\n]*")
_QUESTION_MARK = re.compile("[?？؟]")
# People run a statement into a question: "my dog is Rex, what should I feed him?"
_QUESTION_CLAUSE = re.compile(
    r"(?:^|[,;:–—-])\s*(?:(?:so|and|but) )?"
    r"(?:wh(?:at|en|ere|ich|o|y)|how|any|[cw]ould|should|can|will|do|does|did|is|are|have)\b",
    re.IGNORECASE,
)
_UNPACKED_AT_ONCE = 32


def pack_tokens(passage: Embedded, *, with_questions: bool) -> tuple[bytes, bytes]:
    """The tokens of the passage's statements, and those of its questions."""
    in_question = np.zeros(len(passage.text) + 1, dtype=bool)
    for sentence in _SENTENCE.finditer(passage.text) if with_questions else ():
        if _QUESTION_MARK.search(sentence[0]):
            clause = _QUESTION_CLAUSE.search(sentence[0])
            in_question[sentence.start() + (clause.start() if clause else 0) : sentence.end()] = True
    is_asked = in_question[[end - 1 for _, end in passage.spans]]
    signs = np.packbits(passage.tokens > 0, axis=1)
    return signs[~is_asked].tobytes(), signs[is_asked].tobytes()


def best_matches(tokens: Vectors, packed: Sequence[bytes]) -> Vectors:
    """For each of `tokens` (rows) and each passage (columns), about the best cosine with a token of it."""
    dimensions = tokens.shape[1]
    width = math.ceil(dimensions / 8)
    # Scaled so that a token's own signs give 1.
    tokens = tokens / np.abs(tokens).sum(axis=1, keepdims=True)
    best = np.zeros((len(tokens), len(packed)), dtype=np.float32)
    filled = [column for column, signs in enumerate(packed) if signs]
    for start in range(0, len(filled), _UNPACKED_AT_ONCE):
        columns = filled[start : start + _UNPACKED_AT_ONCE]
        rows = np.frombuffer(b"".join(packed[column] for column in columns), np.uint8).reshape(-1, width)
        bits = np.unpackbits(rows, axis=1, count=dimensions).astype(np.float32)
        firsts = np.cumsum([0] + [len(packed[column]) // width for column in columns[:-1]])
        best[:, columns] = 2 * np.maximum.reduceat(bits @ tokens.T, firsts).T - tokens.sum(
            axis=1, keepdims=True
        )
    return best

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
_COMPARED_AT_ONCE = 64
# The eight signs of each value of a byte.
_SIGNS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(np.float32) * 2 - 1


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
    import torch

    best = np.zeros((len(tokens), len(packed)), dtype=np.float32)
    filled = [column for column, signs in enumerate(packed) if signs]
    if not filled or not len(tokens):
        return best
    width = math.ceil(tokens.shape[1] / 8)
    products = torch.from_numpy(_products_by_byte(tokens, width))
    first_rows = 256 * np.arange(width, dtype=np.int32)
    for start in range(0, len(filled), _COMPARED_AT_ONCE):
        columns = filled[start : start + _COMPARED_AT_ONCE]
        codes = np.frombuffer(b"".join(packed[column] for column in columns), np.uint8).reshape(-1, width)
        # Summing a row for each byte is five times as fast as unpacking the bits and multiplying.
        sums = torch.nn.functional.embedding_bag(torch.from_numpy(codes + first_rows), products, mode="sum")
        firsts = np.cumsum([0] + [len(packed[column]) // width for column in columns[:-1]])
        best[:, columns] = np.maximum.reduceat(sums.numpy(), firsts).T
    return best


def _products_by_byte(tokens: Vectors, width: int) -> Vectors:
    """For each byte of a packed vector and each of its values (rows), its product with each of `tokens`."""
    scaled = np.zeros((8 * width, len(tokens)), dtype=np.float32)
    scaled[: tokens.shape[1]] = tokens.T / np.abs(tokens).sum(axis=1)  # so that a token's own signs give 1
    return np.asarray(_SIGNS @ scaled.reshape(width, 8, -1)).reshape(256 * width, -1)

"""One score from two: how near a passage is in meaning, and how well its words match."""

import numpy as np
from numpy.typing import NDArray

WORDS_WEIGHT = 0.6


def fuse(cosines: NDArray[np.float32], bm25: NDArray[np.float32]) -> NDArray[np.float32]:
    """Scores from 0 to 1.

    Scores are mixed, not ranks, so that a far better match on one side is not flattened to "first".
    Each side is taken relative to its best, because neither has a scale that holds across queries.
    """
    return (1 - WORDS_WEIGHT) * _relative(cosines) + WORDS_WEIGHT * _relative(bm25)


def _relative(scores: NDArray[np.float32]) -> NDArray[np.float32]:
    scores = np.maximum(scores, 0)
    return scores / best if (best := scores.max(initial=0)) else scores

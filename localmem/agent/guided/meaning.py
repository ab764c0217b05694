"""What the embedder can tell about a sentence: how near it is to another, and of what kind it is.

The kinds are learnt from examples.toml by ridge regression, for whichever embedder is in use. That sorts
sentences better than a small language model does, in a hundredth of the time.
"""

import re
import tomllib
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property, partial
from importlib.resources import files
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from localmem.agent.language import wording
from localmem.agent.language.statements import phrases

if TYPE_CHECKING:
    from localmem.memory.embedder import Embedder

Floats = NDArray[np.float32]

_RIDGE = 2.0
_CUE_WEIGHT = 0.6
_NEAR_PART_COST = 0.05
_LASTING_PART_COST = 0.35
_MAX_CACHED = 4096
# What a vector hardly shows.
_CUES = (
    re.compile(r"\d"),
    re.compile(r"\d{3}"),
    wording.NAME,
    wording.CALENDAR,
    wording.FLEETING,
    wording.COURTESY,
    wording.MINE,
    wording.PERSONAL,
    wording.RELATION,
    wording.ADVICE,
    wording.SELF,
    re.compile(r"\b(?:you|your)\b", re.I),
)


class Meaning:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._known: dict[str, Floats] = {}
        self._examples = tomllib.loads(files(__package__).joinpath("examples.toml").read_text("utf-8"))
        # Embedders differ in how alike they find any two sentences. Measured from the middle, they agree.
        self._middle = self._raw([*self._examples["lasting"], *self._examples["passing"]]).mean(axis=0)

    def nearness(self, text: str, others: Sequence[str]) -> list[float]:
        """About 0 for unrelated texts, and 1 for the same."""
        vectors = self._vectors([text, *others])
        return [float(cosine) for cosine in vectors[1:] @ vectors[0]]

    def above_chance(self, cosine: float) -> float:
        """A search's cosine on a scale that is the same for any embedder: 0 for unrelated texts, and 1."""
        chance = float(self._middle @ self._middle)
        return (cosine - chance) / (1 - chance)

    def nearness_of_parts(self, text: str, others: Sequence[str]) -> list[float]:
        return _best_parts(others, partial(self.nearness, text), _NEAR_PART_COST)

    def lasting(self, statements: Sequence[str]) -> list[float]:
        """Above 0 for a statement worth remembering, and below for small talk."""
        if not statements:
            return []
        return _best_parts(
            statements, lambda texts: self._features(texts) @ self._lasting, _LASTING_PART_COST
        )

    def personal(self, question: str) -> float:
        """Above 0 for a question that only memory can answer."""
        return float(self._features([question])[0] @ self._personal)

    @cached_property
    def _lasting(self) -> Floats:
        return self._fit(self._examples["lasting"], self._examples["passing"])

    @cached_property
    def _personal(self) -> Floats:
        return self._fit(self._examples["personal"], self._examples["general"])

    def _fit(self, positive: list[str], negative: list[str]) -> Floats:
        features, labels = self._features(positive + negative), [1] * len(positive) + [-1] * len(negative)
        weights = np.linalg.solve(features @ features.T + _RIDGE * np.eye(len(labels)), labels)
        return np.asarray(features.T @ weights, np.float32)

    def _features(self, texts: Sequence[str]) -> Floats:
        cues = [[1, *(_CUE_WEIGHT * bool(cue.search(text)) for cue in _CUES)] for text in texts]
        return np.hstack([self._vectors(texts), np.array(cues, np.float32)])

    def _vectors(self, texts: Sequence[str]) -> Floats:
        centred = self._raw(texts) - self._middle
        return np.asarray(centred / np.linalg.norm(centred, axis=1, keepdims=True))

    def _raw(self, texts: Sequence[str]) -> Floats:
        known = self._known = self._known if len(self._known) < _MAX_CACHED else {}
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            known.update(zip(new, self._embedder.embed_passages(new), strict=True))
        return np.array([known[text] for text in texts])


def _best_parts(
    texts: Sequence[str], score: Callable[[list[str]], Iterable[float]], cost: float
) -> list[float]:
    """For each text, its own score or that of its best phrase less `cost`, whichever is higher."""
    parts = [phrases(text) for text in texts]
    every = [*texts, *chain(*parts)]
    scores = dict(zip(every, map(float, score(every)), strict=True))
    return [max([scores[t], *(scores[p] - cost for p in own)]) for t, own in zip(texts, parts, strict=True)]


meaning_for = cache(Meaning)

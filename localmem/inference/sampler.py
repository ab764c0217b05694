"""Choosing a token among those the grammar admits, while asking the grammar about as few as possible."""

import math
from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from localmem.inference.constraint import Tokens
from localmem.inference.engine import Logits
from localmem.models.catalogue import Sampling

Admits = Callable[[Tokens], NDArray[np.bool_]]

_SHORTLIST = 256
_DRAWS = 32


class Chooser(Protocol):
    def choose(self, logits: Logits, admits: Admits) -> int | None: ...


class Sampler:
    def __init__(self, sampling: Sampling, seed: int | None) -> None:
        self._sampling = self._given = sampling
        self._random = np.random.default_rng(None if seed is None else seed % 2**64)

    def loosen(self, temperature: float) -> None:
        """Sample from now on at no less than `temperature`, and let unlikely tokens in."""
        temperature = max(temperature, self._sampling.temperature)
        self._sampling = Sampling(temperature, top_k=max(self._sampling.top_k, 40), top_p=1, min_p=0)

    def tighten(self) -> None:
        """Undo `loosen`."""
        self._sampling = self._given

    def choose(self, logits: Logits, admits: Admits) -> int | None:
        """The next token, or None if the vocabulary has none that the grammar admits."""
        sampling = self._sampling
        if not np.isfinite(logits.max()):  # as from damaged weights
            logits = np.nan_to_num(logits, posinf=1e30, neginf=-1e30)
        if sampling.temperature and (sampling.top_k, sampling.top_p, sampling.min_p) == (0, 1, 0):
            # With no cut-off, the first admitted of independent draws is a draw from the admitted.
            draws = self._draw(logits, _DRAWS)
            if (admitted := admits(draws)).any():
                return int(draws[admitted.argmax()])
        tokens = self._contenders(logits, admits)
        if len(tokens) <= 1:
            return int(tokens[0]) if len(tokens) else None
        if sampling.top_p < 1:
            # As in llama.cpp, the cut-offs see the model's own probabilities, and the temperature comes last.
            shares = _running_total(logits[tokens], 1)
            tokens = tokens[: np.searchsorted(shares, sampling.top_p * shares[-1]) + 1]
        return int(tokens[self._draw(logits[tokens], 1)[0]])

    def _draw(self, logits: Logits, count: int) -> Tokens:
        shares = _running_total(logits, self._sampling.temperature)
        return np.asarray(shares[:-1].searchsorted(self._random.random(count) * shares[-1], side="right"))

    def _contenders(self, logits: Logits, admits: Admits) -> Tokens:
        """The admitted tokens that pass top-k and min-p, best first."""
        sampling = self._sampling
        wanted = (sampling.top_k or len(logits)) if sampling.temperature else 1
        margin = -math.log(sampling.min_p) if sampling.min_p else math.inf
        for tokens in _shortlists(logits, wanted if margin == math.inf else min(wanted, _SHORTLIST)):
            admitted = tokens[admits(tokens)]
            admitted = admitted[np.argsort(-logits[admitted], kind="stable")][:wanted]
            if len(admitted):
                floor = logits[admitted[0]] - margin
                admitted = admitted[~(logits[admitted] < floor)]
                if len(admitted) == wanted or len(tokens) == len(logits) or logits[tokens].min() < floor:
                    break
        return admitted


def log_chances(logits: Logits) -> Logits:
    shifted = np.nan_to_num(logits - logits.max())
    return np.asarray(shifted - np.log(np.exp(shifted).sum()), np.float32)


def _running_total(logits: Logits, temperature: float) -> NDArray[np.float64]:
    """Of the tokens' probabilities, up to a factor."""
    with np.errstate(over="ignore", invalid="ignore"):
        shares = np.exp((logits - logits.max()) / max(temperature, 1e-6))
    return np.asarray(shares, np.float64).cumsum()


def _shortlists(logits: Logits, least: int) -> Iterator[Tokens]:
    """Ever more of the best tokens, from no fewer than `least`."""
    if least == 1:
        yield np.argmax(logits, keepdims=True)
    if least <= _SHORTLIST < len(logits):
        yield np.argpartition(logits, -_SHORTLIST)[-_SHORTLIST:]
    yield np.arange(len(logits))

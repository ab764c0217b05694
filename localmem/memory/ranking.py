"""One score for a passage of any source: a weighted sum of signals of about 0 to 1."""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike, NDArray

from localmem.memory.embedder import Embedded, Vectors
from localmem.memory.exact import whole
from localmem.memory.periods import named_periods
from localmem.memory.query import FIRST_PERSON, Query
from localmem.memory.rows import Passage
from localmem.memory.sittings import TURN_BITS
from localmem.memory.terms import have_content
from localmem.memory.tokens import best_matches

Signal = NDArray[np.float64]

# Rounded from the fit in benchmarks/recall.py, but for meaning and words, which are kept higher for short
# notes and for languages that the embedder does not know.
FITTED = {
    "tokens": 18,
    "meaning": 3,
    "words": 1.5,
    "sitting": 2,
    "speaker": 2.5,
    "time": 5,
    "dated": 2,
    "substance": 1.5,
}
# These state a rule. An identifier outweighs all the rest, and the very words outweigh any neighbour.
FIXED = {"identifier": 50, "verbatim": 10, "current": 2, "repeated": -20}
WEIGHTS = FITTED | FIXED

# How much of a match a passage takes from the one so many steps later.
_FROM_NEIGHBOUR = {-3: 0.75, -2: 0.85, -1: 0.85, 1: 0.7, 2: 0.7}
# A question names a topic, but it is the next turn that says something about it.
_FROM_OWN_QUESTION = 0.6
_STOP_WORD_WEIGHT = 0.25
# Candidates that match nothing, added to the real ones so that a handful cannot make a token seem common.
_UNSEEN_CANDIDATES = 10
_ALSO_NAMED = 0.6
_PROPER_NOUN = re.compile(r'[a-z] (?!I\b)["A-Z]')


@dataclass
class Pool:
    """The passages being ranked, newest first, with the BM25 of some of them by slot.

    `complete` has the slots of those that hold every one of the query's keywords.
    """

    passages: list[Passage]
    bm25: dict[int, float]
    complete: set[int]

    @cached_property
    def slots(self) -> NDArray[np.int64]:
        return np.array([passage.slot for passage in self.passages])

    @cached_property
    def vectors(self) -> Vectors:
        joined = np.frombuffer(b"".join(passage.vector for passage in self.passages), np.float16)
        return joined.astype(np.float32).reshape(len(self.passages), -1)

    @cached_property
    def _order(self) -> NDArray[np.intp]:
        return np.argsort(self.slots)

    def beside(self, values: Vectors, steps: int) -> Vectors:
        """For each passage (a column of `values`), the values of the one `steps` later, or 0."""
        order, wanted = self._order, self.slots + steps
        columns = order[np.searchsorted(self.slots, wanted, sorter=order) % len(order)]
        return np.where(self.slots[columns] == wanted, values[..., columns], 0)


def scores(signals: dict[str, Signal]) -> Signal:
    total = np.sum([WEIGHTS[name] * signal for name, signal in signals.items()], axis=0)
    return np.asarray(np.round(total / sum(FITTED.values()), 4))


def signals(query: Query, embedded: Embedded, pool: Pool) -> dict[str, Signal]:
    passages = pool.passages
    cosines = pool.vectors @ embedded.vector
    bm25 = np.array([pool.bm25.get(passage.slot, 0) for passage in passages])
    asks = np.array([bool(passage.asked) for passage in passages])
    found: dict[str, ArrayLike] = {
        "tokens": _tokens(embedded, pool),
        "meaning": np.maximum(cosines, pool.beside(cosines * asks, -1)),
        "words": bm25 / (bm25.max() or 1),
        "sitting": _best_of_sitting(cosines, pool),
        "speaker": [_speaker(query, passage) for passage in passages],
        "time": [_time(query, passage) for passage in passages],
        "dated": [query.asks_when and passage.tells_time for passage in passages],
        "substance": [_substance(passage) for passage in passages],
        "identifier": _identifiers(query, passages),
        "verbatim": _verbatim(query, pool),
        "current": [passage.is_former * (1 if query.asks_former else -1) for passage in passages],
        "repeated": _repeated_questions(passages),
    }
    return {name: np.asarray(signal, dtype=np.float64) for name, signal in found.items()}


def _tokens(query: Embedded, pool: Pool) -> Vectors:
    """How well the query's tokens are matched, each by the passage itself or, for less, by a neighbour.

    The best match is taken and not the sum, so a note that has it all loses nothing by standing alone.
    A token that most candidates match counts for less, as it does not tell them apart.
    """
    stated = best_matches(query.tokens, [passage.stated for passage in pool.passages])
    asked = best_matches(query.tokens, [passage.asked for passage in pool.passages])
    own = np.maximum(stated, _FROM_OWN_QUESTION * asked)
    lent = [share * pool.beside(own, steps) for steps, share in _FROM_NEIGHBOUR.items()]
    best = np.max([own, pool.beside(asked, -1), *lent], axis=0)
    weights = np.where(have_content([query.text[slice(*span)] for span in query.spans]), 1, _STOP_WORD_WEIGHT)
    weights = weights * (1 - own.sum(axis=1) / (len(pool.passages) + _UNSEEN_CANDIDATES)) ** 2
    return np.asarray(weights @ best / (weights.sum() or 1))


def _best_of_sitting(cosines: Vectors, pool: Pool) -> Vectors:
    _, sittings = np.unique(pool.slots >> TURN_BITS, return_inverse=True)
    best = np.zeros_like(cosines)
    np.maximum.at(best, sittings, cosines)
    return best[sittings]


def _identifiers(query: Query, passages: list[Passage]) -> list[float]:
    """How many of the query's each passage holds. One that recurs in documents is just a term of theirs."""
    held = [query.identifiers.intersection(passage.identifiers) for passage in passages]
    holders = Counter(chain.from_iterable(held))
    return [
        sum(holders[one] ** -2 for one in own) if passage.source == "document" else len(own)
        for passage, own in zip(passages, held, strict=True)
    ]


def _speaker(query: Query, passage: Passage) -> float:
    """Whether the passage is by someone that the query names, or is about them, rather than said to them.

    With no name, "I" and "my" name the user.
    """
    if passage.source == "document":
        return 0
    if not query.speakers:
        return _ALSO_NAMED * (query.is_about_user and passage.role != "assistant")
    for place, (speaker, name) in enumerate(query.speakers.items()):
        if passage.name == speaker or any(
            not passage.name or _is_spoken_of(passage.text[match.end() :][:2])
            for match in name.finditer(passage.text)
        ):
            return _ALSO_NAMED if place else 1
    return 0


def _is_spoken_of(following: str) -> bool:
    """As in "Ana moved" and "Ana's dog", but not in "Thanks, Ana!"."""
    return following in ("'s", "’s") or (following[:1] == " " and following[1:].islower())


def _time(query: Query, passage: Passage) -> float:
    """Whether the passage was written at a time that the query names, or speaks of it."""
    if not query.periods:
        return 0
    # Reading the times is slow, and `tells_time` knows of all but May, which is also a verb.
    is_worth_reading = passage.tells_time or "may" in passage.text.lower()
    spoken_of = named_periods(passage.text, date.fromordinal(passage.day)) if is_worth_reading else ()
    if any(asked.holds(period) for period in spoken_of for asked in query.periods):
        return 1
    return 0 if passage.source == "document" else query.nearness(passage.day)  # a file is easily touched


def _substance(passage: Passage) -> float:
    """Signs of news, as against a reaction to it. A note is personal without an "I"."""
    if passage.source == "document":
        return (passage.start == 0) / 3  # a section begins by saying what its subject is
    is_personal = passage.role is None or bool(FIRST_PERSON.search(passage.text))
    return (is_personal + bool(_PROPER_NOUN.search(passage.text)) + passage.tells_time) / 3


def _verbatim(query: Query, pool: Pool) -> list[bool]:
    folded = query.text.casefold()
    return [
        passage.slot in pool.complete
        or (folded in passage.text.casefold() and bool(whole(query.text).search(passage.text)))
        for passage in pool.passages
    ]


def _repeated_questions(passages: list[Passage]) -> list[bool]:
    """A question that was asked ten times must not fill the hits and hide its answer."""
    newest = {passage.text: passage.slot for passage in reversed(passages)}
    return [
        bool(passage.asked) and not passage.stated and newest[passage.text] != passage.slot
        for passage in passages
    ]

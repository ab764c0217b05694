"""The order of the passages that a search may return: which follow which, and in what sitting."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Keys = NDArray[np.int64]

# After a longer silence, a message is no answer to the one before it.
MAX_PAUSE_SECONDS = 3600
NOBODY = -1


class Outline:
    """A strand is a thread of messages, or one other text. A sitting is a run of it without a long pause.

    `days` (as ordinals) and speakers' `names` are those that occur, once each.
    """

    def __init__(
        self, keys: Keys, strands: Keys, instants: NDArray[np.float64], days: list[int], names: list[str]
    ) -> None:
        self.days = days
        self.names = names
        by_key = np.argsort(keys, kind="stable")
        by_strand = np.argsort(strands[by_key], kind="stable")
        order = by_key[by_strand]
        self._sorted_keys, self._keys = keys[by_key], keys[order]
        self._places = np.empty_like(by_strand)
        self._places[by_strand] = np.arange(len(keys))
        strands, instants = strands[order], instants[order]
        breaks = (strands[1:] != strands[:-1]) | (abs(np.diff(instants)) > MAX_PAUSE_SECONDS)
        self._sittings = np.concatenate([[0], np.cumsum(breaks)])

    def sittings(self, keys: Sequence[int]) -> Keys:
        """A number for the sitting of each of `keys`."""
        return self._sittings[self._place(keys)]

    def beside(self, keys: Sequence[int], steps: int) -> list[int]:
        """For each of `keys`, the one `steps` later in its sitting, or NOBODY."""
        places = self._place(keys)
        others = np.clip(places + steps, 0, len(self._keys) - 1)
        exists = (others == places + steps) & (self._sittings[others] == self._sittings[places])
        return list(np.where(exists, self._keys[others], NOBODY).tolist())

    def _place(self, keys: Sequence[int]) -> Keys:
        return self._places[np.searchsorted(self._sorted_keys, keys)]

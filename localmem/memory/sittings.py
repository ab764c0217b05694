"""Gives each passage a slot, such that its neighbours have the slots next to it.

A sitting is a run of one thread's messages without a long pause, or else the passages of one text.
A slot is the number of the sitting, then that of the passage in it.
"""

from collections.abc import Container
from dataclasses import dataclass, field

from localmem.memory.entries import Entry
from localmem.memory.exact import number_for

TURN_BITS = 28
# After a longer silence, a message is no answer to the one before it.
MAX_PAUSE_SECONDS = 3600
MAX_OPEN_THREADS = 256


@dataclass
class Sittings:
    """`last` has the slot and the instant of the last passage of each recent thread, the most recent last."""

    count: int = 0
    last: dict[str, tuple[int, float]] = field(default_factory=dict)

    def place(self, entry: Entry, passages: int) -> range:
        """The slots for the next entry's passages."""
        if entry.source != "message":
            first = self._begin()
            return range(first, first + passages)
        thread, instant = str(number_for(repr(entry.thread))), entry.time.timestamp()
        last = self.last.pop(thread, None)
        first = last[0] + 1 if last and abs(instant - last[1]) <= MAX_PAUSE_SECONDS else self._begin()
        self.last[thread] = first + passages - 1, instant
        if len(self.last) > MAX_OPEN_THREADS:
            del self.last[next(iter(self.last))]
        return range(first, first + passages)

    def keep(self, slots: Container[int]) -> None:
        """Ends the sittings whose last passage is not among `slots`."""
        self.last = {thread: last for thread, last in self.last.items() if last[0] in slots}

    def _begin(self) -> int:
        self.count += 1
        return self.count << TURN_BITS

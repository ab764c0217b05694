"""Work that gives way: one thread can stop what another has the model do, between two forward passes."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

_watched = ContextVar[tuple[threading.Event | None, bool]]("watched", default=(None, False))


class _GaveWay(BaseException):
    """No Exception, so that nothing on its way out takes it for a fault."""


@contextmanager
def giving_way(stop: threading.Event, *, promptly: bool = True) -> Iterator[None]:
    """The block ends, with no error, at its first pass after `stop` is set. What was read stays cached.

    `promptly` has a CPU read prompts in short passes, which is a little slower.
    """
    with _watched.set((stop, promptly)), suppress(_GaveWay):
        yield


def must_stop_promptly() -> bool:
    return _watched.get()[1]


def give_way() -> None:
    if (stop := _watched.get()[0]) and stop.is_set():
        raise _GaveWay

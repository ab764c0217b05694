"""Work that gives way: one thread can stop what another has the model do, between two forward passes."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

_stop = ContextVar[threading.Event | None]("stop", default=None)


class _GaveWay(BaseException):
    """No Exception, so that nothing on its way out takes it for a fault."""


@contextmanager
def giving_way(stop: threading.Event) -> Iterator[None]:
    """The block ends, with no error, at its first pass after `stop` is set. What was read stays cached."""
    with _stop.set(stop), suppress(_GaveWay):
        yield


def may_be_stopped() -> bool:
    return _stop.get() is not None


def give_way() -> None:
    if (stop := _stop.get()) and stop.is_set():
        raise _GaveWay

"""Work for the model's thread, and how requests follow it."""

import asyncio
import logging
import math
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterable
from typing import Any

from starlette.requests import ClientDisconnect, Request

from localmem.inference.yielding import giving_way
from localmem.server.problems import EXPECTED
from localmem.server.residents import Residents

_QUIET_SECONDS = 10

_log = logging.getLogger(__name__)


class Job[T]:
    """Its items are kept, so that a request which comes late, such as a retry, gets them all."""

    def __init__(self, work: Callable[[Residents], Iterable[T]]) -> None:
        self._work, self._loop = work, asyncio.get_running_loop()
        self._changed = self._loop.create_future()
        self._followers: set[asyncio.Task[None]] = set()
        self._stopping: asyncio.TimerHandle | None = None
        self.items: list[T] = []
        self.error: Exception | None = None
        self.stop = threading.Event()
        self.has_begun = self.is_done = False
        self.ended = math.inf
        self.grace = 0.0  # seconds that it goes on for when nobody follows it

    def run(self, residents: Residents) -> None:
        self.has_begun = True
        try:
            with giving_way(self.stop, promptly=False):
                for item in self._work(residents):
                    self.items.append(item)
                    self._loop.call_soon_threadsafe(self._wake)
        except Exception as error:
            if not isinstance(error, EXPECTED):
                _log.exception("A request failed.")
            return self.end(error)
        return self.end()

    def cut_off(self, seconds: float) -> None:
        """Its followers are let go a second later, even if it is in a step that cannot be stopped."""
        self._loop.call_later(seconds, self.stop.set)
        self._loop.call_later(seconds + 1, lambda: None if self.is_done else self.end())

    def end(self, error: Exception | None = None) -> None:
        self.error, self.ended, self.is_done = error, time.monotonic(), True
        self._work = lambda _: ()  # which held the request
        self._loop.call_soon_threadsafe(self._wake)

    async def follow(self, request: Request) -> AsyncIterator[T | None]:
        """The items, and None whenever it has been quiet for long. The request's body must have been read."""
        self._followers.add(gone := asyncio.create_task(_disconnection(request)))
        if self._stopping:
            self._stopping.cancel()
        gone.add_done_callback(self._leave)
        seen = 0
        while not gone.done():
            changed, was_done = self._changed, self.is_done
            for item in self.items[seen:]:
                seen += 1
                yield item
            if was_done and self.error:
                raise self.error
            if was_done:
                return
            waited: list[asyncio.Future[Any]] = [changed, gone]
            if not (await asyncio.wait(waited, timeout=_QUIET_SECONDS, return_when="FIRST_COMPLETED"))[0]:
                yield None
        raise ClientDisconnect

    def _wake(self) -> None:
        self._changed.set_result(None)
        self._changed = self._loop.create_future()

    def _leave(self, follower: asyncio.Task[None]) -> None:
        self._followers.discard(follower)
        if not (self.is_done or self._followers):
            self._stopping = self._loop.call_later(self.grace, self.stop.set)


async def _disconnection(request: Request) -> None:
    """The server also reports one when the response is complete."""
    while (await request.receive())["type"] != "http.disconnect":
        pass

"""The one thread that runs models. It takes jobs in order, and prepares the next reply between them."""

import logging
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from localmem.memory.agents import InUse
from localmem.memory.warm_up import warm_up
from localmem.server.alarms import Alarms
from localmem.server.jobs import Job
from localmem.server.problems import Problem
from localmem.server.residents import Residents

MAX_WAITING = 32
_SETTLING_SECONDS = 0.2  # a program's next request is often this near
_RELEASE_SECONDS = 120  # of rest, after which a terminal can have the agents
_PARTING_SECONDS = 5
_WATCH_SECONDS, _RETRY_SECONDS = 1, 60

_log = logging.getLogger(__name__)


class Worker:
    def __init__(self, residents: Residents, alarms: Alarms | None = None) -> None:
        """It wakes the agents that `alarms` names."""
        self._residents, self._alarms, self._next_watch = residents, alarms, 0.0
        self._put_off: dict[str, float] = {}
        self._waiting: deque[Job[Any]] = deque()
        self._running: Job[Any] | None = None
        self._lock = threading.Lock()
        self._is_wanted = threading.Event()
        self._is_closing = False
        self._thread = threading.Thread(target=self._serve, name="localmem-worker")
        self._thread.start()

    def submit(self, job: Job[Any]) -> None:
        with self._lock:
            if self._is_closing:
                raise _closing()
            for abandoned in [one for one in self._waiting if one.stop.is_set()]:
                self._waiting.remove(abandoned)
                abandoned.end()
            if len(self._waiting) >= MAX_WAITING:
                raise Problem(429, f"{MAX_WAITING} requests are waiting already. Try again shortly.")
            self._waiting.append(job)
            self._is_wanted.set()

    def wind_down(self) -> None:
        """Those that wait are refused, with nothing stored. The running job has a few seconds to finish."""
        with self._lock:
            self._is_closing = True
            while self._waiting:
                self._waiting.pop().end(_closing())
            if self._running:
                self._running.cut_off(_PARTING_SECONDS)
            self._is_wanted.set()

    def close(self) -> None:
        with self._lock:
            self._is_closing = True
            self._is_wanted.set()
        self._thread.join()

    def _serve(self) -> None:
        while not self._is_closing:
            self._wake_agents()
            with self._lock:
                self._running = job = self._waiting.popleft() if self._waiting else None
                if not (job or self._is_closing):
                    self._is_wanted.clear()
            if job is None:
                self._rest()
            elif job.stop.is_set():
                job.end()
            else:
                job.run(self._residents)
        with _logged():
            self._residents.close()

    def _rest(self) -> None:
        if self._is_wanted.wait(_SETTLING_SECONDS):
            return
        with _logged():
            if agent := self._residents.take_latest():
                agent.prepare(self._is_wanted)
            elif self._residents.has_met_agent:  # as when the page has been opened
                warm_up(self._is_wanted)
        release_at = time.monotonic() + _RELEASE_SECONDS
        while not self._is_wanted.wait(_WATCH_SECONDS):
            self._wake_agents()
            if time.monotonic() > release_at:
                with _logged():
                    self._residents.release_all()

    def _wake_agents(self) -> None:
        """One that a terminal has is woken there."""
        if self._alarms and time.monotonic() >= self._next_watch:
            self._next_watch = time.monotonic() + _RETRY_SECONDS
            with _logged():
                for name in self._alarms.due():
                    self._wake(name)
                self._next_watch = time.monotonic() + _WATCH_SECONDS

    def _wake(self, name: str) -> None:
        """One that fails is put off, and holds up no other."""
        if not self._is_closing and time.monotonic() >= self._put_off.get(name, 0):
            self._put_off[name] = time.monotonic() + _RETRY_SECONDS
            with _logged():
                with suppress(InUse):
                    self._residents.wake(name)
                del self._put_off[name]


def _closing() -> Problem:
    return Problem(
        503, "The server is stopping, and has stored nothing of this request. Send it again later."
    )


@contextmanager
def _logged() -> Iterator[None]:
    """No request is there to be told, and the thread must go on."""
    try:
        yield
    except Exception:
        _log.exception("Upkeep failed.")

"""What the routes share: the worker, the models on offer, and the turns that a client may ask for again."""

import hashlib
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from fastapi import Depends, Request

from localmem.memory.agents import own_agents
from localmem.models.catalogue import ModelSpec
from localmem.server.alarms import Alarms
from localmem.server.jobs import Job
from localmem.server.problems import Problem
from localmem.server.residents import Offered, Residents
from localmem.server.worker import Worker

MAX_SIDE_WORK = 8
_KEPT_TURNS = 256
# After a turn's end. Without a key it is short, as the same words may be sent again on purpose.
_KEPT_SECONDS, _KEYED_SECONDS = 15, 600
_RETRY_SECONDS = (
    3.0,
    10.0,
)  # the official clients wait 0.5 s before a first retry, and up to 8 s before later ones
_RETRY_COUNT = "x-stainless-retry-count"  # which both of them send


class Service:
    def __init__(self, default: ModelSpec) -> None:
        self.offered = Offered(default)
        self.worker = Worker(Residents(default), Alarms(own_agents))
        self._turns: dict[tuple[str, str, bytes], Job[Any]] = {}
        self._side_work = threading.Semaphore(MAX_SIDE_WORK)

    def start[T](self, request: Request, work: Callable[[Residents], Iterable[T]]) -> AsyncIterator[T | None]:
        self.worker.submit(job := Job(work))
        return job.follow(request)

    async def run[T](self, request: Request, work: Callable[[Residents], T]) -> T:
        """For work that needs a model, or must come between turns."""
        await request.body()
        found = [one async for one in self.start(request, lambda residents: [[work(residents)]]) if one]
        if not found:
            raise Problem(503, "The server is stopping. Try again later.")
        return found[0][0]

    async def start_turn[T](
        self, request: Request, agent: str, work: Callable[[Residents], Iterable[T]], *, streams: bool
    ) -> AsyncIterator[T | None]:
        """A retry follows the turn that its first attempt began, and begins none."""
        own_key = request.headers.get("idempotency-key", "")
        key = agent, own_key, hashlib.sha256(request.scope["path"].encode() + await request.body()).digest()
        now = time.monotonic()
        recent = [
            (other, job)
            for other, job in self._turns.items()
            if now - job.ended < (_KEYED_SECONDS if other[1] else _KEPT_SECONDS)
        ]
        self._turns = dict(recent[-_KEPT_TURNS:])
        job = self._turns.pop(key, None)
        is_retry = own_key or request.headers.get(_RETRY_COUNT, "0") != "0"
        if not (job and is_retry and (job.has_begun or not (job.is_done or job.stop.is_set()))):
            self.worker.submit(job := Job(work))
        job.grace = _RETRY_SECONDS[bool(is_retry)] * (
            not streams and bool(own_key or _RETRY_COUNT in request.headers)
        )
        self._turns[key] = job
        return job.follow(request)

    def drop_turns(self, agents: list[str]) -> None:
        """Those that have ended, whose text has been forgotten since."""
        self._turns = {key: job for key, job in self._turns.items() if not (job.is_done and key[0] in agents)}

    @contextmanager
    def side_work(self) -> Iterator[None]:
        """For what needs the embedder or reads a file. Few at once, so that threads are left for reads."""
        if not self._side_work.acquire(blocking=False):
            raise Problem(429, f"{MAX_SIDE_WORK} searches or uploads are running already. Try again shortly.")
        try:
            yield
        finally:
            self._side_work.release()


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Served = Annotated[Service, Depends(_service)]

"""Jobs for the model's thread, whose events the bot follows."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Iterator

from localmem.agent.events import Event
from localmem.server.jobs import Job
from localmem.server.problems import Problem
from localmem.server.residents import Residents
from localmem.server.worker import Worker

Work = Callable[[Residents], Iterable[Event]]


class Errand(Job[None]):
    """It takes its place in the worker's line at once. A refusal is its `error`."""

    def __init__(self, worker: Worker, work: Work) -> None:
        self._events = asyncio.Queue[Event | None]()

        def relay(residents: Residents) -> Iterator[None]:
            for event in work(residents):
                self._pass_on(event)
                yield

        super().__init__(relay)
        try:
            worker.submit(self)
        except Problem as refusal:
            self.end(refusal)

    def end(self, error: Exception | None = None) -> None:
        super().end(error)
        self._pass_on(None)

    def _pass_on(self, event: Event | None) -> None:
        self._loop.call_soon_threadsafe(self._events.put_nowait, event)

    async def __aiter__(self) -> AsyncIterator[Event]:
        while event := await self._events.get():
            yield event

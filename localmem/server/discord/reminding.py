"""Delivers reminders to where they were set."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import closing

import discord

from localmem.agent.events import Event, Reminded
from localmem.agent.notices import describe
from localmem.memory.agents import list_agents
from localmem.server.alarms import Alarms
from localmem.server.discord.errands import Errand
from localmem.server.discord.places import Allowed, Place
from localmem.server.discord.posting import NETWORK_ERRORS, Outlet, cause
from localmem.server.residents import Residents
from localmem.server.worker import Worker

RETRY_SECONDS = 300

_log = logging.getLogger(__name__)


class Reminders:
    def __init__(self, client: discord.Client, allowed: Allowed, worker: Worker) -> None:
        self._client, self._allowed, self._worker = client, allowed, worker
        self._alarms = Alarms(self._agents)
        self._put_off: dict[Place, float] = {}

    async def due(self) -> list[Place]:
        """Each is put off from now on, unless `deliver` succeeds."""
        now = time.monotonic()
        places = [*filter(None, map(Place.of_agent, await asyncio.to_thread(self._alarms.due)))]
        places = [place for place in places if self._put_off.get(place, now) <= now]
        self._put_off |= dict.fromkeys(places, float("inf"))
        return places

    async def deliver(self, place: Place) -> None:
        pause = RETRY_SECONDS
        try:
            if (outlet := await self._outlet(place)) and await self._remind(outlet):
                pause = 0
        except NETWORK_ERRORS as error:
            _log.warning("A reminder of %s has nowhere to go: %s", place.agent, cause(error))
        finally:
            self._put_off[place] = time.monotonic() + pause

    async def _outlet(self, place: Place) -> Outlet | None:
        client = self._client
        if place.channel is None:
            return Outlet(place, await client.create_dm(discord.Object(place.user)))
        channel = client.get_channel(place.channel) or await client.fetch_channel(place.channel)
        if isinstance(channel, discord.abc.Messageable) and self._allowed.admits(place, channel):
            return Outlet(place, channel)
        return None

    async def _remind(self, outlet: Outlet) -> bool:
        loop, has_arrived = asyncio.get_running_loop(), False

        def work(residents: Residents) -> Iterator[Event]:
            nonlocal has_arrived
            with residents.agent(outlet.place.agent) as agent, closing(agent.stream_due()) as events:
                for event in events:
                    if not isinstance(event, Reminded):
                        yield event
                        continue
                    # To go on would count it as delivered, so this thread waits for Discord's word.
                    posting = outlet.post(describe(event), ping=True)
                    if not (has_arrived := asyncio.run_coroutine_threadsafe(posting, loop).result()):
                        return

        await outlet.show(errand := Errand(self._worker, work))
        return has_arrived and not errand.error

    def _agents(self) -> list[str]:
        places, allowed = filter(None, map(Place.of_agent, list_agents())), self._allowed
        return [
            p.agent for p in places if p.user in allowed.users and (p.channel is None or allowed.channels)
        ]

"""The Discord client: which messages it takes up, and in what order."""

import asyncio
import logging
import re
import time
from collections import Counter, defaultdict
from collections.abc import Coroutine, Iterator
from functools import partial

import discord

from localmem.agent.events import Event
from localmem.errors import LocalmemError
from localmem.memory.store import Memory
from localmem.progress import say
from localmem.server.discord.commands import Commands, is_command
from localmem.server.discord.errands import Errand
from localmem.server.discord.places import Allowed, Place
from localmem.server.discord.posting import Outlet, apology
from localmem.server.discord.reminding import Reminders
from localmem.server.problems import Problem
from localmem.server.residents import Residents
from localmem.server.worker import Worker

MAX_UNANSWERED = 5  # of one user
TICK_SECONDS = 5.0
IDLE_SECONDS = 120.0
_PARTING_SECONDS = 15

BUSY = "Too many messages are waiting, so I have not read this one. Send it again when I have caught up."
STOPPING = "I am being shut down, and cannot answer this now. Ask again when I am back."
NO_ATTACHMENTS = "I do not read attachments. Paste the text instead."
NO_TEXT = "I see no text in that. In a channel I can read only what mentions me. `!help` says more."

_log = logging.getLogger(__name__)


class Bot(discord.Client):
    def __init__(self, allowed: Allowed, worker: Worker) -> None:
        discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
        # None is privileged: Discord gives any bot the text of direct messages and of mentions.
        intents = discord.Intents(guilds=True, dm_messages=True, guild_messages=bool(allowed.channels))
        super().__init__(intents=intents, allowed_mentions=discord.AllowedMentions.none(), max_messages=None)
        self._allowed, self._worker = allowed, worker
        self._commands, self._reminders = Commands(), Reminders(self, allowed, worker)
        self._unanswered = Counter[int]()
        self._turns = defaultdict[Place, asyncio.Lock](asyncio.Lock)
        self._last_used: dict[Place, float] = {}
        self._tasks: set[asyncio.Task[object]] = set()
        self._clock: asyncio.Task[None] | None = None
        self._unread: list[tuple[Place, str]] = []
        self._is_stopping = False

    async def on_connect(self) -> None:
        if not (self._clock or self._is_stopping):
            say(f"Connected to Discord as {self.user}. Ctrl-C stops the bot.")
            self._clock = asyncio.create_task(self._keep_time())

    async def on_message(self, message: discord.Message) -> None:
        """Nothing is awaited here, so that messages keep their order."""
        place = Place.of_message(message)
        if message.author.bot or message.is_system() or not self._allowed.admits(place, message.channel):
            return
        if place.channel and not self._is_addressed(message):
            return
        outlet, text = Outlet(place, message.channel, message), self._text_of(message)
        if message.attachments or not text:
            self._start(outlet.post(NO_ATTACHMENTS if message.attachments else NO_TEXT))
        if text and self._unanswered[place.user] >= MAX_UNANSWERED:
            self._start(outlet.post(BUSY))
        elif text:
            self._unanswered[place.user] += 1
            errand = Errand(self._worker, partial(self._commands.answer, place.agent, text))
            self._start(self._answer(outlet, text, errand))

    async def wind_down(self) -> None:
        """The running turn has a few seconds. Messages that wait are stored, and their senders told."""
        self._is_stopping = True
        if self._clock:
            self._clock.cancel()
        self._worker.wind_down()
        await asyncio.to_thread(self._worker.close)
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=_PARTING_SECONDS)
        await self.close()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await asyncio.to_thread(_store, self._unread)

    async def _answer(self, outlet: Outlet, text: str, errand: Errand) -> None:
        place = outlet.place
        try:
            async with self._turns[place]:  # a reply may be ready while the last is still being sent
                if not await outlet.show(errand) and self._is_stopping:
                    await outlet.post(STOPPING)
                elif error := errand.error:
                    await outlet.post(apology(error) if errand.has_begun else BUSY)
        finally:
            self._unanswered[place.user] -= 1
            self._last_used[place] = time.monotonic()
            is_refused = isinstance(errand.error, Problem) and not errand.has_begun
            if self._is_stopping and is_refused and not is_command(text):
                self._unread.append((place, text))

    async def _keep_time(self) -> None:
        while True:
            try:
                for place in await self._reminders.due():
                    self._last_used[place] = time.monotonic()
                    self._start(self._reminders.deliver(place))
                self._release_idle()
            except Exception:
                _log.exception("Upkeep failed.")
            await asyncio.sleep(TICK_SECONDS)

    def _release_idle(self) -> None:
        """The worker does so only when everybody is quiet."""
        for place, used in list(self._last_used.items()):
            if time.monotonic() - used > IDLE_SECONDS and not self._turns[place].locked():
                del self._last_used[place]
                Errand(self._worker, partial(_release, place, is_last=not self._last_used))

    def _is_addressed(self, message: discord.Message) -> bool:
        replied_to = message.reference and message.reference.resolved
        is_reply = isinstance(replied_to, discord.Message) and replied_to.author == self.user
        return is_reply or self.user in message.mentions

    def _text_of(self, message: discord.Message) -> str:
        names = {str(user.id): "" if user == self.user else user.display_name for user in message.mentions}
        return re.sub(r"<@!?(\d+)>", lambda found: names.get(found[1], found[0]), message.content).strip()

    def _start(self, work: Coroutine[None, None, object]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)


def _release(place: Place, residents: Residents, *, is_last: bool) -> Iterator[Event]:
    residents.release(place.agent)
    if is_last:  # the owner may now erase what these hold
        residents.discard_prompts()
    yield from ()


def _store(unread: list[tuple[Place, str]]) -> None:
    """As after a turn that was interrupted, the agent reads them at its next."""
    for place, text in unread:
        try:
            with Memory.open(place.agent, create=True) as memory:
                memory.claim()
                memory.record.add_message("user", text)
        except (LocalmemError, OSError) as error:
            _log.warning("A message to %s was not stored: %s", place.agent, error)

"""Text and a turn's events, as Discord messages."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import aiohttp
import discord

from localmem.agent.events import Answered, Called, Consulted, Event, Evicted, Recalled, Text, WindowFull
from localmem.agent.notices import describe
from localmem.memory.agents import InUse
from localmem.server.discord.errands import Errand
from localmem.server.discord.places import Place
from localmem.server.discord.splitting import split
from localmem.server.problems import EXPECTED

NETWORK_ERRORS = (discord.HTTPException, aiohttp.ClientError, OSError)

_TYPING_SECONDS = 8  # Discord shows it for 10
_SENDING_SECONDS = 60

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outlet:
    place: Place
    channel: discord.abc.Messageable
    asked: discord.Message | None = None

    async def post(self, text: str, *, ping: bool = False) -> bool:
        """Whether all of it arrived. Whatever the text holds, only `ping` notifies, and only the user."""
        user, first = self.place.user, dict[str, Any]()
        if self.asked and self.place.channel:  # where several talk, a reply shows whose answer it is
            first["reference"] = self.asked.to_reference(fail_if_not_exists=False)
        mentions = discord.AllowedMentions.none()
        if ping:
            text, mentions.users = f"<@{user}> {text}", [discord.Object(user)]
        try:
            for piece in split(text):
                async with asyncio.timeout(_SENDING_SECONDS):
                    await self.channel.send(piece, allowed_mentions=mentions, suppress_embeds=True, **first)
                first, mentions = {}, discord.AllowedMentions.none()
        except NETWORK_ERRORS as error:
            _log.warning("A message of %s was not sent: %s", self.place.agent, cause(error))
            return False
        return True

    async def show(self, errand: Errand) -> bool:
        """The reply as soon as it is whole, then what was done to memory. Returns whether it became whole."""
        text, notices, is_answered = "", [], False
        typing = asyncio.create_task(self._type())
        try:
            async for event in errand:
                if isinstance(event, Text):
                    text += event.text
                notices += _notice(event).splitlines()
                if isinstance(event, Answered):
                    typing.cancel()
                    await self.post(text)
                    text, is_answered = "", True
        finally:
            typing.cancel()
        await self.post(text)
        await self.post("\n".join(f"-# {discord.utils.escape_markdown(line)}" for line in notices if line))
        if errand.has_begun and isinstance(errand.error, EXPECTED):  # the job has logged any other
            _log.warning("A turn of %s failed: %s", self.place.agent, errand.error)
        return is_answered

    async def _type(self) -> None:
        while self.asked:
            with suppress(*NETWORK_ERRORS):
                await self.channel.typing()
            await asyncio.sleep(_TYPING_SECONDS)


def apology(error: Exception) -> str:
    """Never the error's own words, which may name the owner's files."""
    if isinstance(error, InUse):
        return "My owner is working on this memory, so I have not read your message. Send it again later."
    return "Something went wrong on my side. Try again, or ask my owner to look at the log."


def cause(error: Exception) -> str:
    return " ".join(str(error).split())[:200] or type(error).__name__


def _notice(event: Event) -> str:
    match event:
        case Called(name, failed=True):  # the result may name a file
            return f"[{name} failed]"
        case Recalled() | Consulted() | WindowFull() | Evicted():
            return ""
    return describe(event)

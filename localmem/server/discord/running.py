"""Runs the bot until it is told to stop."""

import asyncio
import logging
import signal
from contextlib import closing

import discord

from localmem.errors import LocalmemError
from localmem.models.catalogue import find_embedder, find_model
from localmem.models.pull import downloads_forbidden, pull
from localmem.server.discord.bot import Bot
from localmem.server.discord.places import Allowed
from localmem.server.discord.posting import NETWORK_ERRORS, cause
from localmem.server.residents import Residents
from localmem.server.worker import Worker

_AUTHENTICATION_FAILED = 4004
_BAD_TOKEN = (
    "Discord refused DISCORD_TOKEN. Reset the token on the developer portal's Bot page, and set that."
)


def run_bot(token: str, allowed: Allowed, model: str | None) -> None:
    default = find_model(model)
    pull(default)
    pull(find_embedder())
    downloads_forbidden.set()
    residents = Residents(default)
    residents.model(default)  # if it does not load, the owner hears of it rather than a user
    logging.getLogger("discord.client").addFilter(_briefly)
    with asyncio.Runner() as runner, closing(Worker(residents)) as worker:
        loop, stop = runner.get_loop(), asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(stop.set))
        runner.run(attend(Bot(allowed, worker), token, stop))


async def attend(bot: Bot, token: str, stop: asyncio.Event) -> None:
    async with bot:
        connected = asyncio.create_task(_stay_connected(bot, token))
        connected.add_done_callback(lambda _: stop.set())
        await stop.wait()
        has_failed = connected.done()
        await bot.wind_down()
        connected.cancel()
        await asyncio.gather(connected, return_exceptions=not has_failed)


async def _stay_connected(bot: Bot, token: str) -> None:
    """discord.py reconnects by itself, once it has been connected."""
    try:
        await bot.start(token)
    except discord.LoginFailure:
        raise LocalmemError(_BAD_TOKEN) from None
    except discord.ConnectionClosed as closed:
        other = f"Discord closed the connection for good, with code {closed.code}. Look that code up."
        raise LocalmemError(_BAD_TOKEN if closed.code == _AUTHENTICATION_FAILED else other) from None
    except NETWORK_ERRORS as error:
        raise LocalmemError(f"Cannot reach Discord ({cause(error)}). Check the network.") from None
    except AttributeError:
        if bot.ws:
            raise
        # After a first attempt fails, discord.py tries to resume a connection that it never had.
        raise LocalmemError("Cannot reach Discord's gateway. Check the network.") from None


def _briefly(record: logging.LogRecord) -> bool:
    """An outage is no bug, and needs no traceback for each attempt."""
    if str(record.msg).startswith("Attempting a reconnect"):
        record.exc_info = None
    return True

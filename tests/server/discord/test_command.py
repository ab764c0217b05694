import asyncio
import os
import signal
import sys
from contextlib import asynccontextmanager, suppress

import pytest

from tests.server.discord import stand_in
from tests.server.discord.stand_in import ANA, TOKEN, StandIn, until

ALLOW = ["--allow-user", str(ANA)]


@asynccontextmanager
async def started(token, flags):
    async with StandIn().listening() as service:
        command = [sys.executable, stand_in.__file__, service.url, "-m", "smollm2-135m", *flags]
        environment = os.environ | {"DISCORD_TOKEN": token}
        process = await asyncio.create_subprocess_exec(
            *command, env=environment, stderr=asyncio.subprocess.PIPE
        )
        try:
            yield service, process
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()


async def ending(process):
    _, log = await asyncio.wait_for(process.communicate(), 60)
    return process.returncode, log.decode().splitlines()


@pytest.mark.parametrize(
    ("token", "flags", "cause"),
    [
        (TOKEN, [], "Add --allow-user"),
        ("", ALLOW, "holds no token"),
        ("wrong.one", ALLOW, "refused DISCORD_TOKEN"),
    ],
)
async def test_a_start_that_cannot_work_is_one_line(token, flags, cause):
    async with started(token, flags) as (_, process):
        status, [line] = await ending(process)
    assert status == 1 and cause in line and "wrong.one" not in line


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
async def test_a_signal_stops_it_cleanly(number):
    async with started(TOKEN, ALLOW) as (service, process):
        await until(lambda: service.intents)
        assert not service.intents[0].guild_messages
        assert "!forget" in await service.ask(ANA, "!help")
        process.send_signal(number)
        assert await ending(process) == (0, ["Connected to Discord as user900. Ctrl-C stops the bot."])

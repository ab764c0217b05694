import asyncio
import inspect
from contextlib import asynccontextmanager

import pytest

from localmem.server.discord import bot, reminding
from localmem.server.discord.places import Allowed
from localmem.server.discord.running import attend
from localmem.server.residents import Residents
from localmem.server.worker import Worker
from tests.agent.conftest import script  # noqa: F401
from tests.server.discord.stand_in import (
    ANA,
    BEN,
    GENERAL,
    RANDOM,
    TOKEN,
    StandIn,
    point_at,
    until,
    without_embedder,
)


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    if not inspect.iscoroutinefunction(test := pyfuncitem.obj):
        return None
    asyncio.run(test(**{name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}))
    return True


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Not that of the HTTP server, which these tests do not start."""
    monkeypatch.setenv("LOCALMEM_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def running(script, monkeypatch):  # noqa: F811
    """A stand-in with the real client connected to it, and the scripted model behind that."""
    monkeypatch.setattr("localmem.server.residents.Model", lambda _: script.model)
    monkeypatch.setitem(vars(script.model), "close", lambda: None)
    monkeypatch.setattr(bot, "TICK_SECONDS", 0.02)
    monkeypatch.setattr(reminding, "RETRY_SECONDS", 0.1)
    without_embedder(monkeypatch.setattr)

    @asynccontextmanager
    async def start(users=(ANA, BEN), channels=(GENERAL, RANDOM), service=None, token=TOKEN):
        async with (service or StandIn()).listening() as service:
            point_at(service.url, monkeypatch.setattr)
            client = bot.Bot(
                Allowed(frozenset(users), frozenset(channels)), Worker(Residents(script.model.spec))
            )
            service.stop = asyncio.Event()
            attending = asyncio.create_task(attend(client, token, service.stop))
            try:
                await until(lambda: service.intents or attending.done())
                yield service
            finally:
                service.stop.set()
                await attending

    return start

import asyncio
import threading
from datetime import UTC, datetime, timedelta

import pytest

from localmem.errors import LocalmemError
from localmem.inference.yielding import give_way
from localmem.memory.agents import InUse, list_agents
from localmem.memory.reminders import add_reminder, next_due
from localmem.memory.store import Memory
from localmem.server.discord import bot
from tests.server.discord.stand_in import (
    ANA,
    ARCHIVED,
    BEN,
    BOT,
    CLOSED,
    CLOSED_THREAD,
    GENERAL,
    RANDOM,
    STRANGER,
    THREAD,
    StandIn,
    direct,
    until,
)

NO_MENTIONS, NO_EMBEDS = {"parse": []}, 4
ANAS = f"discord-{ANA}"

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:discord.utils")


def said(name, role="user"):
    with Memory.open(name) as memory:
        return [message.content for message in memory.record.queue() if message.role == role]


def remind(name, text, seconds=-1):
    with Memory.open(name, create=True) as memory:
        asked = memory.record.add_message("user", "Remind me.")
        add_reminder(memory.record.database, text, datetime.now(UTC) + timedelta(seconds=seconds), asked.id)


def is_free(name):
    with Memory.open(name) as memory:
        try:
            memory.claim()
        except InUse:
            return False
    return True


@pytest.fixture
def gate(script, monkeypatch):
    """The model waits until this is set."""
    opened = threading.Event()

    def predict(*arguments, **options):
        while not opened.wait(0.005):
            give_way()
        return script.predict(*arguments, **options)

    monkeypatch.setitem(vars(script.model.engine), "predict", predict)
    return opened


async def test_it_shows_edits_and_remembers_after_a_restart(running, script):
    script.steps = [script.call("core_memory_append", label="human", content="I live in Porto"), "Nice."]
    async with running() as service:
        assert await service.ask(ANA, "I live in Porto") == "Nice."
        assert (await service.heard())["content"] == "-# [human: + I live in Porto]"
    assert service.typing == [direct(ANA)]
    assert not any(getattr(service.intents[0], name) for name in ("message_content", "members", "presences"))
    async with running() as service:
        assert "- I live in Porto" in await service.ask(ANA, "!memory")
        await service.ask(ANA, "Where do I live?")
    assert "Porto" in script.prompts[-1]


async def test_no_prompt_holds_what_was_said_elsewhere(running, script):
    places = {"quince": (ANA, None), "damson": (BEN, None), "medlar": (ANA, GENERAL)}
    places |= {"loquat": (BEN, GENERAL), "sorrel": (ANA, RANDOM), "lovage": (ANA, THREAD)}
    async with running() as service:
        for word, (user, channel) in places.items():
            await service.ask(user, f"My word is {word}.", channel)
        for word, (user, channel) in places.items():
            await service.ask(user, "What is my word?", channel)
            assert [other for other in places if other in script.prompts[-1]] == [word]
            assert service.posts[-1]["channel"] == (channel or direct(user))
    assert said(f"{ANAS}-{GENERAL}") == ["My word is medlar.", "What is my word?"]


async def test_others_get_nothing_and_leave_nothing(running):
    robot = {"id": BEN, "username": "robot", "discriminator": "0", "avatar": None, "bot": True}
    async with running(users=(ANA, BEN, BOT)) as service:
        await service.say(STRANGER, "Hello")
        await service.say(STRANGER, "!help", GENERAL)
        await service.say(BOT, "Hello")
        await service.say(BEN, "Hello", GENERAL, author=robot)
        await service.say(ANA, "Hello", CLOSED)
        await service.say(ANA, "Hello", CLOSED_THREAD)
        await service.say(ANA, "Hello", GENERAL, mention=False)
        await service.say(ANA, "Hello", 777, guild_id=776)  # a server that is not cached is no direct message
        await service.say(ANA, "", type=6)  # a pin
        assert await service.ask(ANA, "!memory") == "I have stored nothing of you here."
    assert (len(service.posts), list_agents()) == (1, [])
    assert set(service.typing) <= {direct(ANA)}


async def test_it_says_what_it_cannot_read(running):
    file = {"id": 1, "size": 1, "filename": "a.txt", "url": "", "proxy_url": ""}
    async with running() as service:
        assert await service.ask(ANA, "", attachments=[file]) == bot.NO_ATTACHMENTS
        assert await service.ask(ANA, "Look", attachments=[file]) == bot.NO_ATTACHMENTS
        assert (await service.heard())["content"] == "Fine."
        assert (
            await service.ask(ANA, "Hi", GENERAL, mention=False, **service.reply_to_bot(GENERAL))
            == bot.NO_TEXT
        )


async def test_a_long_reply_is_split_and_notifies_nobody(running, script):
    script.steps = [f"@everyone <@{BEN}> https://example.org " + "International understanding. " * 75]
    async with running() as service:
        asked = await service.say(ANA, "Go on", GENERAL)
        first, second = await service.heard(), await service.heard()
    assert f"{first['content']} {second['content']}" == said(f"{ANAS}-{GENERAL}", "assistant")[0].strip()
    assert first["message_reference"]["message_id"] == asked
    assert all(
        (post["allowed_mentions"], post["flags"]) == (NO_MENTIONS, NO_EMBEDS) for post in service.posts
    )


async def test_turns_keep_their_order_and_a_users_line_is_bounded(running, script, gate):
    numbers = [str(number) for number in range(bot.MAX_UNANSWERED)]
    script.steps = [*numbers, "Ben"]
    async with running() as service:
        for number in numbers:
            await service.say(ANA, number)
        await service.say(BEN, "Hello")
        assert await service.ask(ANA, "One too many") == bot.BUSY
        gate.set()
        await until(lambda: len(service.posts) == len(numbers) + 2)
    assert [post["content"] for post in service.posts[1:] if post["channel"] == direct(ANA)] == numbers
    assert (said(ANAS), said(f"discord-{BEN}", "assistant")) == (numbers, ["Ben"])


async def test_it_resumes_and_answers_what_it_missed(running):
    async with running() as service:
        await service.hang_up()
        assert await service.ask(ANA, "Are you there?") == "Fine."
        assert (service.resumptions, said(ANAS)) == (1, ["Are you there?"])


@pytest.mark.parametrize("kind", [LocalmemError, RuntimeError])
async def test_a_failed_turn_leaks_no_path(running, script, monkeypatch, caplog, kind):
    def fail(*_, **__):
        raise kind("Cannot read /home/owner/file.")

    async with running() as service:
        with monkeypatch.context() as patch:
            patch.setitem(vars(script.model), "generate", fail)
            assert (await service.ask(ANA, "Hello")).startswith("Something went wrong")
        assert await service.ask(ANA, "Again") == "Fine."
    assert "/home/owner" in caplog.text and "/home/owner" not in str(service.posts)


async def test_it_outlives_a_failed_send(running, caplog):
    async with running() as service:
        service.refused = {GENERAL}
        await service.say(ANA, "Hello", GENERAL)
        assert await service.ask(ANA, "Hello") == "Fine."
    assert "Missing Permissions" in caplog.text


async def test_a_stop_keeps_every_message_and_says_so(running, gate, monkeypatch):
    monkeypatch.setattr("localmem.server.worker._PARTING_SECONDS", 0.05)
    async with running() as service:
        for user, text in [(ANA, "One"), (ANA, "Two"), (ANA, "Three"), (BEN, "Four")]:
            await service.say(user, text)
        await until(lambda: len(service.typing) == 2 and list_agents() and said(ANAS))
    assert [post["content"] for post in service.posts] == [bot.STOPPING] * 4
    assert (said(ANAS), said(f"discord-{BEN}")) == (["One", "Two", "Three"], ["Four"])


async def test_an_idle_agent_is_the_owners(running, monkeypatch):
    async with running() as service:
        await service.ask(ANA, "Hello")
        assert not is_free(ANAS)
        monkeypatch.setattr(bot, "IDLE_SECONDS", 0)
        await until(lambda: is_free(ANAS))
        with Memory.open(ANAS) as memory:
            memory.claim()
            assert "not read your message" in await service.ask(ANA, "Again")


async def test_forgetting_needs_confirming_by_the_next_message(running, script):
    async with running() as service:
        await service.ask(ANA, "My PIN is 4417")
        assert "found nothing" in await service.ask(ANA, "!forget message:1")
        assert "My PIN is 4417" in await service.ask(ANA, "!forget 4417")
        assert await service.ask(BEN, "!confirm") == "There is nothing to confirm."
        assert "!memory" in await service.ask(ANA, "!help")
        assert await service.ask(ANA, "!confirm") == "There is nothing to confirm."
        await service.ask(ANA, "!forget 4417")
        assert (await service.ask(ANA, "!confirm")).startswith("Forgotten.")
        await service.ask(ANA, "What is my PIN?")
    assert "4417" not in script.prompts[-1]


async def test_reminders_go_only_where_they_are_still_allowed(running):
    barred = [f"discord-{STRANGER}", f"{ANAS}-{CLOSED}", f"{ANAS}-{CLOSED_THREAD}"]
    for name in [*barred, ANAS, f"{ANAS}-{GENERAL}", f"{ANAS}-{ARCHIVED}"]:
        remind(name, f"call <@{BEN}>")
    remind(f"discord-{BEN}", "later", seconds=3600)
    async with running() as service:
        await until(lambda: len(service.posts) == 6)  # in explicit mode the model has a turn after each
        await asyncio.sleep(0.2)
    reminders = [post for post in service.posts if post["content"] != "Fine."]
    assert sorted(post["channel"] for post in reminders) == [GENERAL, ARCHIVED, direct(ANA)]
    for post in reminders:
        assert post["content"] == f"<@{ANA}> Reminder: call <@{BEN}>"
        assert post["allowed_mentions"] == NO_MENTIONS | {"users": [ANA]}
    assert all(map(next_due, barred)) and not next_due(ANAS)


async def test_a_reminder_stays_due_until_it_arrives(running):
    async with running() as service:
        service.refused = {direct(ANA)}
        remind(ANAS, "tea", seconds=0.2)
        await until(lambda: service.refusals >= 2)
        service.refused = set()
        assert (await service.heard())["content"].endswith("Reminder: tea")
    assert not next_due(ANAS)


async def test_a_token_that_is_revoked_ends_it(running):
    with pytest.raises(LocalmemError, match="refused DISCORD_TOKEN"):
        async with running() as service:
            await service.hang_up(4004)
            await service.stop.wait()


async def test_no_gateway_at_the_start_is_one_line(running, monkeypatch):
    monkeypatch.setattr("discord.backoff.ExponentialBackoff.delay", lambda _: 0)
    (service := StandIn()).has_gateway = False
    with pytest.raises(LocalmemError, match="Cannot reach Discord's gateway"):
        async with running(service=service):
            pass

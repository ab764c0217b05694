"""As much of Discord's REST API and gateway as the bot uses, on loopback.

As a script, `stand_in.py URL ARGUMENTS...` is `localmem discord` pointed at one.
"""

import asyncio
import itertools
import json
import sys
from contextlib import asynccontextmanager

import discord
from aiohttp import web
from yarl import URL

TOKEN = "stand.in.token"
BOT, ANA, BEN, STRANGER = 900, 101, 102, 103
GUILD, GENERAL, RANDOM, CLOSED = 500, 501, 502, 503
THREAD, ARCHIVED, CLOSED_THREAD = 511, 512, 513
PARENTS = {THREAD: GENERAL, ARCHIVED: GENERAL, CLOSED_THREAD: CLOSED}
_DISPATCH, _HEARTBEAT, _IDENTIFY, _RESUME, _HELLO, _ACK = 0, 1, 2, 6, 10, 11


def point_at(url, patch=setattr):
    assert URL(url).host == "127.0.0.1"
    patch(discord.http.Route, "BASE", f"{url}/api")
    patch(discord.gateway.DiscordWebSocket, "DEFAULT_GATEWAY", URL(f"{url}/gateway"))


def without_embedder(patch=setattr):
    """Its imports take seconds, and nothing here searches."""
    from localmem.memory import warm_up

    patch(warm_up, "_MODULES", ())
    patch(warm_up, "_preload_embedder", lambda: None)


def direct(user):
    return user + 1000


async def until(condition, seconds=30):
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(0.005)


class StandIn:
    def __init__(self):
        self.url, self.socket = "", None
        self.posts, self.typing, self.intents, self.resumptions = [], [], [], 0
        self.refused, self.refusals, self.has_gateway = set(), 0, True  # `refused` are channels
        self._events, self._ids, self._read = [], itertools.count(10_000), 0

    @asynccontextmanager
    async def listening(self):
        app = web.Application(middlewares=[self._authorised])
        app.add_routes(
            [
                web.get("/gateway", self._gateway),
                web.get("/api/users/@me", self._me),
                web.get("/api/oauth2/applications/@me", self._application),
                web.post("/api/users/@me/channels", self._open_direct),
                web.get("/api/channels/{id}", self._get_channel),
                web.post("/api/channels/{id}/typing", self._type),
                web.post("/api/channels/{id}/messages", self._post),
            ]
        )
        await (runner := web.AppRunner(app, shutdown_timeout=0.1)).setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            self.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
            yield self
        finally:
            await runner.cleanup()

    async def say(self, user, text, channel=None, *, mention=True, **fields):
        message = _message(next(self._ids), channel or direct(user), user, text)
        if channel:  # without the privileged intent, only a mention has its text
            message |= {"guild_id": GUILD, "content": f"<@{BOT}> {text}" if mention else ""}
            message["mentions"] = [_user(BOT)] * mention
        await self._dispatch("MESSAGE_CREATE", message | fields)
        return message["id"]

    async def heard(self):
        """The next message that the bot has posted."""
        await until(lambda: len(self.posts) > self._read)
        self._read += 1
        return self.posts[self._read - 1]

    async def ask(self, *arguments, **options):
        await self.say(*arguments, **options)
        return (await self.heard())["content"]

    async def hang_up(self, code=4000):
        socket, self.socket = self.socket, None
        await socket.close(code=code)

    def reply_to_bot(self, channel):
        reference = {"message_id": 1, "channel_id": channel}
        return {
            "type": 19,
            "message_reference": reference,
            "referenced_message": _message(1, channel, BOT, ""),
        }

    async def _dispatch(self, name, data):
        self._events.append({"op": _DISPATCH, "t": name, "s": len(self._events) + 1, "d": data})
        if self.socket is not None:
            await self.socket.send_json(self._events[-1])

    async def _gateway(self, request):
        if not self.has_gateway:
            raise web.HTTPServiceUnavailable
        await (socket := web.WebSocketResponse()).prepare(request)
        await socket.send_json({"op": _HELLO, "d": {"heartbeat_interval": 41_250}})
        async for frame in socket:
            code, data = frame.json()["op"], frame.json()["d"]
            if code == _HEARTBEAT:
                await socket.send_json({"op": _ACK})
            elif code == _IDENTIFY:
                self.socket, self._events = socket, []
                ready = {"user": _user(BOT), "guilds": [], "session_id": "one"}
                await self._dispatch("READY", ready | {"resume_gateway_url": f"{self.url}/gateway"})
                guild = {"id": GUILD, "channels": list(map(_channel, (GENERAL, RANDOM, CLOSED)))}
                await self._dispatch(
                    "GUILD_CREATE", guild | {"threads": [*map(_channel, (THREAD, CLOSED_THREAD))]}
                )
                self.intents.append(discord.Intents(data["intents"]))
            elif code == _RESUME:
                for missed in self._events[data["seq"] :]:
                    await socket.send_json(missed)
                self.socket = socket
                self.resumptions += 1
                await self._dispatch("RESUMED", {})
        return socket

    @web.middleware
    async def _authorised(self, request, handler):
        if request.path != "/gateway" and request.headers["Authorization"] != f"Bot {TOKEN}":
            return _json({"code": 0, "message": "401: Unauthorized"}, 401)
        return await handler(request)

    async def _me(self, _):
        return _json(_user(BOT))

    async def _application(self, _):
        blank = dict.fromkeys(
            ["name", "description", "icon", "bot_public", "bot_require_code_grant", "verify_key"]
        )
        return _json(blank | {"id": BOT, "owner": _user(ANA)})

    async def _open_direct(self, request):
        user = (await request.json())["recipient_id"]
        return _json({"id": direct(user), "type": 1, "recipients": [_user(user)]})

    async def _get_channel(self, request):
        return _json(_channel(int(request.match_info["id"])))

    async def _type(self, request):
        self.typing.append(int(request.match_info["id"]))
        return web.Response(status=204)

    async def _post(self, request):
        channel, body = int(request.match_info["id"]), await request.json()
        if channel in self.refused:
            self.refusals += 1
            return _json({"code": 50013, "message": "Missing Permissions"}, 403)
        if not body["content"].strip() or len(body["content"].encode("utf-16-le")) > 4000:
            return _json({"code": 50035, "message": "Invalid Form Body"}, 400)
        self.posts.append(body | {"channel": channel})
        return _json(_message(next(self._ids), channel, BOT, body["content"]))


def _json(body, status=200):
    """discord.py takes a type with a charset for plain text."""
    return web.Response(body=json.dumps(body).encode(), status=status, content_type="application/json")


def _user(id):
    return {"id": id, "username": f"user{id}", "discriminator": "0", "avatar": None, "bot": id == BOT}


def _message(id, channel, user, text):
    return {
        "id": id,
        "type": 0,
        "channel_id": channel,
        "author": _user(user),
        "content": text,
        "mentions": [],
    }


def _channel(id):
    channel = {"id": id, "guild_id": GUILD, "name": f"channel{id}", "type": 0, "position": 0}
    if id not in PARENTS:
        return channel
    state = {
        "archived": id == ARCHIVED,
        "auto_archive_duration": 60,
        "archive_timestamp": "2026-01-01T00:00Z",
    }
    counts = {"message_count": 0, "member_count": 0, "thread_metadata": state}
    return channel | counts | {"type": 11, "parent_id": PARENTS[id], "owner_id": ANA}


if __name__ == "__main__":
    from localmem.cli import main
    from localmem.cli.discord import discord as command

    point_at(sys.argv[1])
    without_embedder()
    main.add_command(command)
    main(["discord", *sys.argv[2:]])

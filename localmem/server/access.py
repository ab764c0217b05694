"""Who may use the server: checks of the address, the key, Host and Origin, before a body is read."""

import ipaddress
import re
import secrets
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from localmem.errors import LocalmemError
from localmem.server.problems import Problem, respond

MAX_BODY, MAX_UPLOAD = 8_000_000, 100_000_000

_OPEN = re.compile(r"/|/static/[\w.-]+|/v1/health/")  # which show nothing of the user's
_UPLOADS = re.compile(r"/v1/agents/import|/api/agents/[^/]+/documents")
_ORIGIN = re.compile(r"[a-z][a-z0-9+.-]*://[^\s/*?#]+")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"
    api_key: str | None = None
    origins: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.api_key is not None and not re.fullmatch(r"[!-~]+", self.api_key):
            raise LocalmemError("An API key must be ASCII, with no spaces, and not empty. Choose another.")
        if not (self.api_key or _is_loopback(self.host)):
            raise LocalmemError(
                f"Other machines could reach {self.host!r}. Add --api-key, or leave out --host."
            )
        if wrong := [origin for origin in self.origins if not _ORIGIN.fullmatch(origin)]:
            raise LocalmemError(
                f"{wrong[0]!r} is no origin. Write it as http://localhost:3000, with no path."
            )

    def check(self, path: str, headers: Headers) -> None:
        host, origin = headers.get("host", ""), headers.get("origin")
        # A page elsewhere can point its own name at this machine. It cannot know a key.
        if not (self.api_key or _is_loopback(re.sub(r":\d*$", "", host))):
            raise Problem(403, "The Host is not this machine's. Use 127.0.0.1, or serve with --api-key.")
        if _OPEN.fullmatch(path):
            return
        if origin is None:
            is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        else:
            is_foreign = origin not in (f"http://{host}", f"https://{host}", *self.origins)
        if is_foreign:
            raise Problem(403, "A web page elsewhere sent this. To trust it, serve with --allow-origin.")
        scheme, _, key = headers.get("authorization", "").partition(" ")
        is_keyed = scheme.lower() == "bearer" and secrets.compare_digest(
            key.encode(), str(self.api_key).encode()
        )
        if self.api_key and not is_keyed:
            raise Problem(
                401, "The API key is missing or wrong. Send it as a bearer token.", "invalid_api_key"
            )


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    access: Access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        headers, received = Headers(scope=scope), 0
        limit = MAX_UPLOAD if _UPLOADS.fullmatch(scope["path"]) else MAX_BODY
        too_large = f"The request is over {limit // 10**6} MB. Send less at a time"

        async def bounded() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > limit:
                raise HTTPException(413, too_large)  # the one kind that FastAPI lets out of reading a body
            return message

        async def hardened(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        try:
            self.access.check(scope["path"], headers)
            if int(headers.get("content-length", 0)) > limit:
                raise HTTPException(413, too_large)
        except (Problem, HTTPException) as refusal:
            return await respond(Request(scope), refusal)(scope, receive, hardened)
        return await self.app(scope, bounded, hardened)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.removeprefix("[").removesuffix("]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"

"""Connections to MCP servers, for synchronous code. The SDK is asynchronous, and runs in one thread."""

import json
import logging
import math
import os
import tempfile
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import AsyncExitStack, ExitStack, contextmanager
from importlib.metadata import version
from typing import IO, Any, TextIO, cast

import anyio
import httpx2
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError

from localmem.errors import LocalmemError
from localmem.paths import home
from localmem.settings import McpServer

_MAX_PAGES = 100
_MAX_QUOTED = 500  # characters of an error
_TAIL_BYTES = 4096
_SHORTEST_SECRET = 6  # hiding a value such as "1" would only garble a message

# Else Python prints the SDK's log in the chat, with a traceback for each stray line from a server.
for _logger in ("mcp", "client"):
    logging.getLogger(_logger).addHandler(logging.NullHandler())


@contextmanager
def connected(servers: Mapping[str, McpServer], seconds: float) -> Iterator[list[Connection]]:
    """Starts all at once, and ends all at once. Each has its `tools`, or a `failure`."""
    with ExitStack() as held:
        logs = {name: held.enter_context(tempfile.TemporaryFile(buffering=0)) for name in servers}
        portal = held.enter_context(start_blocking_portal(name="mcp"))
        held.callback(portal.call, portal.stop, True)
        connections = [Connection(name, server, portal, logs[name]) for name, server in servers.items()]
        for connection in connections:
            portal.start_task_soon(connection.hold, seconds)
        for connection in connections:
            connection.settled.wait()
        yield connections


class Connection:
    def __init__(self, name: str, server: McpServer, portal: BlockingPortal, stderr: IO[bytes]) -> None:
        self.name, self.server = name, server
        self.tools: dict[str, types.Tool] = {}
        self.failure = ""
        self.settled = threading.Event()
        self._portal, self._stderr = portal, stderr
        self._client: Client | None = None

    async def hold(self, seconds: float) -> None:
        """Keeps the connection until it is cancelled. The SDK must open and close it in one task."""
        try:
            with anyio.fail_after(seconds) as limit:
                async with AsyncExitStack() as held:
                    client = await self._connect(held)
                    self.tools = await _list_tools(client)
                    self._client, limit.deadline = client, math.inf
                    self.settled.set()
                    await anyio.sleep_forever()
        except Exception as error:
            self.failure = f"{self._explain(error, seconds)} Check [mcp.{self.name}] in settings.toml."
        finally:
            self._client = None
            self.settled.set()

    def call(self, tool: str, arguments: dict[str, Any], seconds: float) -> str:
        failed = f"{self.name}.{tool} failed:"
        if not (client := self._client):
            raise LocalmemError(f"{failed} its server is no longer connected. Start a new chat.")

        async def request() -> types.CallToolResult:
            with anyio.fail_after(seconds):
                return await client.call_tool(tool, arguments)

        pending = self._portal.start_task_soon(request)
        try:
            result = pending.result()
        except Exception as error:
            is_gone = isinstance(error, ConnectionClosedError) and not self.server.url
            remedy = " A new chat starts it again." * is_gone
            raise LocalmemError(f"{failed} {self._explain(error, seconds)}{remedy}") from None
        finally:
            pending.cancel()  # after Ctrl-C, this tells the server to stop
        if result.is_error:
            raise LocalmemError(f"{failed} {self._quoted(_text_of(result)) or 'the server gave no reason.'}")
        return _text_of(result) or "The tool returned nothing."

    async def _connect(self, held: AsyncExitStack) -> Client:
        if self.server.url:
            # No time limit of its own, as the start and each call have one.
            http = httpx2.AsyncClient(headers=self.server.headers, timeout=None)
            await held.enter_async_context(http)
            transport = streamable_http_client(
                self.server.url, http_client=http, keep_open_on_network_error=True
            )
        else:
            transport = stdio_client(_process(self.server), cast(TextIO, self._stderr))
        us = types.Implementation(name="localmem", version=version("localmem"))
        # A result is only shown as text, so one that departs from its schema is no reason to fail.
        return await held.enter_async_context(Client(transport, client_info=us, validate_tool_results=False))

    def _explain(self, error: BaseException, seconds: float) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        match error:
            case TimeoutError():
                return f"the server did not answer in {seconds:g} s.{self._last_words()}"
            case ConnectionClosedError() if self.server.url:
                return f"the server cannot be reached ({self._quoted(str(error.__cause__ or error))})."
            case ConnectionClosedError() | CancelledError():
                return f"the server has ended.{self._last_words()}"
            case OSError(filename=path) if path:
                return f"{os.fspath(path)!r} cannot be used ({error.strerror})."
        return f"{self._quoted(str(error) or type(error).__name__).rstrip('.')}."

    def _last_words(self) -> str:
        if self._stderr.closed:
            return ""
        self._stderr.seek(max(self._stderr.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
        lines = self._stderr.read().decode(errors="replace").strip().splitlines()
        return f' It last said "{self._quoted(lines[-1])}".' if lines else ""

    def _quoted(self, text: str) -> str:
        """A server's words as one short line, without the secrets that it was given."""
        values = [*self.server.env.values(), *self.server.headers.values(), self.server.url or ""]
        tokens = [value.rpartition(" ")[2] for value in self.server.headers.values()]  # after "Bearer"
        for secret in sorted([*values, *tokens], key=len, reverse=True):
            text = text.replace(secret, "***") if len(secret) >= _SHORTEST_SECRET else text
        line = "".join(filter(str.isprintable, " ".join(text.split())))
        return line if len(line) <= _MAX_QUOTED else f"{line[:_MAX_QUOTED]}..."


def _process(server: McpServer) -> StdioServerParameters:
    # Not the current folder, where `python -m x` or `npx x` would run whatever x happens to lie.
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    return StdioServerParameters(
        command=os.path.expanduser(server.command or ""),
        args=list(server.args),
        env=dict(server.env),
        cwd=home().absolute() / os.path.expanduser(server.cwd or ""),
    )


async def _list_tools(client: Client) -> dict[str, types.Tool]:
    tools: dict[str, types.Tool] = {}
    cursor = None
    for _ in range(_MAX_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools |= {tool.name: tool for tool in page.tools}
        if not (cursor := page.next_cursor):
            return tools
    raise LocalmemError(f"its list of tools goes on past {_MAX_PAGES} pages.")


def _text_of(result: types.CallToolResult) -> str:
    parts = [_described(part) for part in result.content]
    has_text = any(isinstance(part, types.TextContent) and part.text for part in result.content)
    if result.structured_content is not None and not has_text:
        parts.insert(0, json.dumps(result.structured_content, ensure_ascii=False))
    return "\n".join(filter(None, parts))


def _described(part: types.ContentBlock) -> str:
    match part:
        case types.TextContent(text=text):
            return text
        case types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.EmbeddedResource(resource=resource):
            return f"[file {resource.uri:.200}, not shown]"
        case types.ResourceLink(uri=uri):
            return f"[link to {uri:.200}]"
        case _:
            return f"[{part.mime_type}, not shown]"

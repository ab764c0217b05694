"""The tools of MCP servers, as functions under the grammar."""

import atexit
import inspect
import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from localmem.agent.functions import DEFINITIONS
from localmem.agent.tools.permissions import Action, Permissions
from localmem.agent.tools.toolkit import Toolkit
from localmem.errors import LocalmemError, suggest
from localmem.extras import extra
from localmem.inference.tools import Tool
from localmem.settings import McpServer, load_settings

if TYPE_CHECKING:
    from localmem.agent.tools.mcp_connection import Connection

START_SECONDS = 30
CALL_SECONDS = 120
_TOOL_NAME = re.compile(r"[\w./-]{1,128}")


class McpServers(Toolkit):
    """Starts `servers`, by default those in the settings. `problems` says what had to be left out.

    `taken` are the names of the agent's other tools.
    """

    def __init__(
        self,
        permissions: Permissions | None = None,
        servers: Mapping[str, McpServer] | None = None,
        *,
        taken: Collection[str] = (),
    ) -> None:
        self.problems: list[str] = []
        self._permissions = permissions or Permissions()
        self._held = ExitStack()
        if not (servers := load_settings().mcp if servers is None else servers):
            return
        with extra("mcp"):
            from localmem.agent.tools.mcp_connection import connected

        atexit.register(self.close)
        try:
            connections = self._held.enter_context(connected(servers, START_SECONDS))
            offered = [(one.name, tool) for one in connections for tool in self._offered(one)]
            self.declared = list(_named_apart(offered, {*DEFINITIONS, *taken}))
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._held.close()
        atexit.unregister(self.close)

    def _offered(self, connection: Connection) -> Iterator[Tool]:
        server, listed, wanted = connection.name, connection.tools, connection.server.tools
        if connection.failure:
            self.problems.append(f"The MCP server {server!r} is left out: {connection.failure}")
            return
        for name in dict.fromkeys(listed if wanted is None else wanted):
            try:
                yield self._tool(connection, name)
            except LocalmemError as error:
                self.problems.append(f"The MCP tool {f'{server}.{name}'!r:.100} is left out: {error}")

    def _tool(self, connection: Connection, name: str) -> Tool:
        if not (listed := connection.tools.get(name)):
            hint = suggest(name, filter(_TOOL_NAME.fullmatch, connection.tools))
            raise LocalmemError(f"its server has none of that name. {hint}")
        if not _TOOL_NAME.fullmatch(name):
            raise LocalmemError("MCP does not allow such a name. Tell the server's makers.")
        about, parameters = inspect.cleandoc(listed.description or ""), _untitled(listed.input_schema)
        tool = Tool(name, about, parameters, function=partial(self._call, connection, name))
        tool.compile()
        return tool

    def _call(self, connection: Connection, name: str, /, **arguments: Any) -> str:
        # Even a tool that its server calls read-only: that is only the server's word.
        detail = json.dumps(arguments, ensure_ascii=False)
        self._permissions.require(Action("mcp", f"{connection.name}.{name}", detail))
        return connection.call(name, arguments, CALL_SECONDS)


def _named_apart(offered: list[tuple[str, Tool]], taken: set[str]) -> Iterator[Tool]:
    """A name that two servers have goes to neither, so that the model can tell whose tool it calls."""
    uses = Counter([*taken, *(tool.name for _, tool in offered)])
    for server, tool in offered:
        name = tool.name
        if uses[name] > 1:
            while name in uses:
                name = f"{server}_{name}"
            uses[name] = 1
        yield replace(tool, name=name)


def _untitled(schema: Any, name: str | None = None) -> Any:
    """Without the titles that pydantic makes from names, which only lengthen the prompt."""
    if not isinstance(schema, dict):
        return schema
    plain = dict(schema)
    if name is None or plain.get("title") in (name, name.replace("_", " ").title()):
        plain.pop("title", None)
    for keyword in ("properties", "$defs"):
        if isinstance(members := plain.get(keyword), dict):
            plain[keyword] = {key: _untitled(member, key) for key, member in members.items()}
    return plain

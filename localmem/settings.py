"""settings.toml in the home. It can start programs and waive approval, so no other folder's is ever read."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
lazy import tomllib

from localmem.errors import LocalmemError, suggest
from localmem.paths import home

_MAX_FILE_BYTES = 1 << 20
# With no dot and no wildcard in it, a rule for one server cannot cover another.
_SERVER_NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}"
_URL = r"https?://[^\s/]\S*"
_HEADER_NAME, _HEADER_VALUE = r"[\w!#$%&'*+.^`|~-]+", r"[!-~]+(?: +[!-~]+)*"
_KEYS_OF = {"command": ("args", "env", "cwd"), "url": ("headers",)}


@dataclass(frozen=True)
class McpServer:
    """A `command` to start, or a `url` to reach. `tools` are the names to offer, and None is all."""

    command: str | None = None
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    cwd: Path | None = None
    url: str | None = field(default=None, repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    tools: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Settings:
    allow: tuple[str, ...] = ()
    mcp: dict[str, McpServer] = field(default_factory=dict)


def settings_file() -> Path:
    return home().absolute() / "settings.toml"


def load_settings() -> Settings:
    path = settings_file()
    if not path.exists():
        return Settings()
    try:
        document = _table("", read_toml(path), ("allow", "mcp"))
        servers = _table("mcp", document.get("mcp", {}))
        return Settings(
            _texts("allow", document.get("allow", [])),
            {name: _server(name, entry) for name, entry in servers.items()},
        )
    except LocalmemError as error:
        raise LocalmemError(f"{path}: {error}") from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise LocalmemError("this file is over 1 MB, too large to be read.")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise LocalmemError(f"this cannot be read ({error.strerror}). Mend that, or move it away.") from None
    except UnicodeDecodeError:
        raise LocalmemError("this file is not UTF-8. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise LocalmemError(f"this is not valid TOML: {error}.") from None


def _server(name: str, value: object) -> McpServer:
    if not re.fullmatch(_SERVER_NAME, name):
        raise LocalmemError(f"{name!r:.60} cannot name a server. Use up to 40 letters, digits, '-' and '_'.")
    key = f"mcp.{name}"
    if "allow" in _table(key, value):
        raise LocalmemError(f"allow is under [{key}]. Move it to the top of the file, before any table.")
    entry = _table(key, value, (*_KEYS_OF, *_KEYS_OF["command"], *_KEYS_OF["url"], "tools"))
    if ("command" in entry) == ("url" in entry):
        raise LocalmemError(f"{key} needs a command or a url. Give one, and not both.")
    for kind, names in _KEYS_OF.items():
        if kind not in entry and (stray := [name for name in names if name in entry]):
            raise LocalmemError(f"{key}.{stray[0]} is only for a server with a {kind}. Remove it.")
    tools = _texts(f"{key}.tools", entry["tools"]) if "tools" in entry else None
    if "url" in entry:
        url = _text(f"{key}.url", entry["url"], _URL, "an address that starts with http:// or https://")
        return McpServer(url=url, headers=_headers(f"{key}.headers", entry.get("headers", {})), tools=tools)
    env = _table(f"{key}.env", entry.get("env", {}))
    return McpServer(
        _text(f"{key}.command", entry["command"], r"[^\0]+", "a program's name or path, in quotes"),
        _texts(f"{key}.args", entry.get("args", [])),
        {name: _text(f"{key}.env.{name!r:.60}", item) for name, item in env.items()},
        Path(_text(f"{key}.cwd", entry["cwd"])) if "cwd" in entry else None,
        tools=tools,
    )


def _headers(key: str, value: object) -> dict[str, str]:
    """Checked here, because the HTTP client would quote a bad value in its error."""
    headers = _table(key, value)
    for name, item in headers.items():
        if not re.fullmatch(_HEADER_NAME, name, re.ASCII):
            raise LocalmemError(f'{key} has a name that no header can have. Write it as Name = "value".')
        _text(f"{key}.{name}", item, _HEADER_VALUE, "one line of ASCII in quotes, with no space at its ends")
    return headers


# No error quotes a value, as any of them may be a secret.
def _table(key: str, value: object, known: Collection[str] = ()) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise LocalmemError(f"{key} must be a table, as in [{key}{'.NAME' * (key == 'mcp')}].")
    if known and (unknown := [name for name in value if name not in known]):
        dotted = f"{key}.{unknown[0]}".removeprefix(".")
        raise LocalmemError(f"unknown key {dotted!r:.80}. {suggest(unknown[0], known)}")
    return value


def _text(key: str, value: object, pattern: str = r"[^\0]*", wanted: str = "text in quotes") -> str:
    if not (isinstance(value, str) and re.fullmatch(pattern, value)):
        raise LocalmemError(f"{key} must be {wanted}.")
    return value


def _texts(key: str, value: object) -> tuple[str, ...]:
    if not isinstance(value, list):
        raise LocalmemError(f'{key} must be a list, as in ["one", "two"].')
    return tuple(_text(f"{key}[{index}]", item) for index, item in enumerate(value))

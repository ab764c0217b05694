"""What a chat's agent can do: the toolkits that its flags and the user's settings ask for."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from localmem.agent.tools.mcp import McpServers
from localmem.agent.tools.permissions import KINDS, Action, Permissions
from localmem.agent.tools.python_file import tools_in
from localmem.agent.tools.reminders import Reminders
from localmem.agent.tools.skills.skills import Skills
from localmem.agent.tools.toolkit import Functions, Toolkit
from localmem.agent.tools.workspace.workspace import Workspace
from localmem.cli.terminal import printable
from localmem.cli.turns import show_status
from localmem.inference.tools import read_tools
from localmem.settings import load_settings

_TITLES = {"write": "Write", "run": "Run", "mcp": "Call", "skill": "Save the skill"}
_COLOURS = {"+": "green", "-": "red"}


@contextmanager
def toolkits(
    files: Sequence[Path],
    workspace: Path | None,
    skill_folders: Sequence[Path],
    allow: Sequence[str],
    *,
    allows_all: bool,
    with_mcp: bool,
) -> Iterator[list[Toolkit]]:
    settings = load_settings()
    has_terminal = bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()
    rules = [*settings.allow, *allow, *KINDS * allows_all]
    permissions = Permissions(rules, ask=_ask if has_terminal else None, show=_show)
    skills = Skills(permissions, skill_folders)
    kits = [
        *([Workspace(workspace, permissions)] if workspace else []),
        Functions(read_tools(tool for file in files for tool in tools_in(file))),
        skills,
        Reminders(),
    ]
    taken = [tool.name for kit in kits if kit.has_answers for tool in kit.declared]
    with McpServers(permissions, settings.mcp if with_mcp else {}, taken=taken) as servers:
        for problem in (*skills.problems, *servers.problems):
            click.echo(f"Warning: {printable(problem)}", err=True)
        yield [*kits, servers]


def _show(action: Action) -> None:
    show_status("")
    click.secho(f"{_TITLES[action.kind]}: {_whole(action.target)}", bold=True, err=True)
    for line in action.detail.split("\n") if action.detail else ():
        click.secho(printable(line), fg=_COLOURS.get(line[:1]), err=True)


def _ask(action: Action) -> bool:
    import termios

    _show(action)
    termios.tcflush(sys.stdin, termios.TCIFLUSH)  # what was typed ahead is no answer to this
    click.echo("Allow it? [y/N] ", nl=False, err=True)
    return sys.stdin.readline().strip().casefold() in ("y", "yes")


def _whole(target: str) -> str:
    """On one line, so that no part of a command can be pushed out of sight."""
    return target if target.isprintable() and " " * 8 not in target else ascii(target).replace("  ", " ·")

"""`localmem ingest`: give an agent files and folders to answer from."""

import os

import click

from localmem.cli.options import agent_option, echo_json, json_option
from localmem.cli.terminal import printable
from localmem.errors import LocalmemError
from localmem.memory.agents import last_agent, list_agents
from localmem.memory.documents.account import Account
from localmem.memory.store import Memory


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@agent_option
@click.option("--include", metavar="PATTERN", multiple=True, help="In folders, only such files, as '*.md'.")
@click.option("--exclude", metavar="PATTERN", multiple=True, help="In folders, no such files or folders.")
@json_option
def ingest(
    paths: tuple[str, ...],
    agent: str | None,
    include: tuple[str, ...],
    exclude: tuple[str, ...],
    as_json: bool,
) -> None:
    """Add files and folders to an agent's memory. Ingesting again handles only what changed.

    It reads text, Markdown, source code, HTML, PDF, Word, CSV and JSON Lines. The agent is made if there is
    none. The exit status is 1 if any path could not be read; the others are ingested all the same.
    """
    from localmem.memory.documents.ingest import ingest

    name = (last_agent() or "default") if agent is None else agent
    # A new agent becomes the one that commands use, which a mistyped path must not bring about.
    if name not in list_agents() and not any(os.path.lexists(os.path.expanduser(path)) for path in paths):
        raise LocalmemError(f"{paths[0]!r} does not exist, so no agent was made. Check the path.")
    with Memory.open(name, create=True) as memory:
        try:
            account = ingest(memory, paths, include=include, exclude=exclude)
        except KeyboardInterrupt:
            click.echo("\nStopped. What was stored is kept, and the same command does the rest.", err=True)
            raise SystemExit(130) from None
    if as_json:
        echo_json({"agent": name} | vars(account) | {"problems": list(map(vars, account.problems))})
    else:
        show_account(account, name)
    if not all(problem.is_partial for problem in account.problems):
        raise SystemExit(1)


def show_account(account: Account, agent: str) -> None:
    click.echo(f"{agent}: {account.summary}")
    for reason, count in account.skipped.most_common():
        click.echo(f"  Skipped, {reason}: {count:,}")
    for problem in account.problems:
        click.echo("  " + printable(str(problem)).replace("\n", "\\n"))

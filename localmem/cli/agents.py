"""`localmem agents`: list, make and remove agents."""

import sys
from typing import Any

import click

from localmem.cli.options import echo_json, json_option, model_option, yes_option
from localmem.cli.terminal import printable
from localmem.errors import LocalmemError
from localmem.memory.agents import create_agent, find_agent, last_agent, list_agents, remove_agent
from localmem.memory.store import Memory


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def agents(context: click.Context, as_json: bool) -> None:
    """List, make and remove agents."""
    if context.invoked_subcommand is None:
        context.invoke(list_, as_json=as_json)
    else:  # the flag means the same before the subcommand as after it
        context.default_map = {"list": {"as_json": as_json}}


@agents.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the agents. A star marks the one that commands use without -a."""
    last = last_agent()
    rows: list[dict[str, Any]] = [_describe(name) | {"last_used": name == last} for name in list_agents()]
    if as_json:
        echo_json(rows)
    elif not rows:
        click.echo("There are no agents yet. `localmem chat` makes one.", err=True)
    else:
        width = max(len("NAME"), *(len(row["name"]) for row in rows))
        click.echo(f"  {'NAME':{width}}  MESSAGES  NOTES  DOCUMENTS  MODEL")
        for row in rows:
            counts = "" if "error" in row else "{messages:8}  {notes:5}  {documents:9}  ".format_map(row)
            facts = counts + (row.get("error") or row["model"] or "(default)")
            click.echo(printable(f"{'*' if row['last_used'] else ' '} {row['name']:{width}}  {facts}"))


@agents.command()
@click.argument("name")
@model_option
def new(name: str, model: str | None) -> None:
    """Make an agent. It becomes the one that commands use without -a."""
    from localmem.models.catalogue import find_model

    create_agent(name, model=None if model is None else find_model(model).name)
    click.echo(f"Made the agent {name!r}. Talk to it with: localmem chat -a {name}", err=True)


@agents.command()
@click.argument("name")
@yes_option
def rm(name: str, yes: bool) -> None:
    """Remove an agent and everything it remembers."""
    find_agent(name)
    if not yes:
        facts = _describe(name)
        counts = "{messages:,} message(s), {notes:,} note(s) and {documents:,} document(s)"
        held = "memory" if "error" in facts else counts.format_map(facts)
        try:
            click.confirm(f"Remove {name!r} with its {held}, for good?", abort=True, err=True)
        except click.Abort:
            if sys.stdin.isatty():
                raise
            raise LocalmemError("Nothing was removed. To remove it without a question, add --yes.") from None
    remove_agent(name)
    click.echo(f"Removed the agent {name!r}.", err=True)


def _describe(name: str) -> dict[str, Any]:
    try:
        with Memory.open(name) as memory:
            messages, _ = memory.record.searchable.counts()
            return {
                "name": name,
                "model": memory.record.setting("model"),
                "messages": messages,
                "notes": memory.record.facts.count_notes(),
                "documents": len(memory.record.documents.all()),
            }
    except LocalmemError as error:  # one unreadable agent must not hide the others
        return {"name": name, "error": str(error)}

"""`localmem import`: give an agent an existing history."""

import sys
from dataclasses import asdict
from io import BufferedReader
from pathlib import Path
from typing import Any, cast

import click

from localmem.cli.options import agent_option, echo_json, json_option
from localmem.errors import LocalmemError
from localmem.memory.agents import last_agent
from localmem.memory.history_files import Items, read_path, read_stream
from localmem.memory.importing import Import, Imported
from localmem.memory.store import Memory


@click.command("import")
@click.argument(
    "files", metavar="FILE...", nargs=-1, required=True, type=click.Path(exists=True, allow_dash=True)
)
@agent_option
@click.option("--tag", "tags", metavar="TAG", multiple=True, help="Tag the added messages. Can be repeated.")
@json_option
def import_(files: tuple[str, ...], agent: str | None, tags: tuple[str, ...], as_json: bool) -> None:
    """Add an existing history to an agent's memory. Importing it again adds nothing.

    FILE is JSON Lines, a JSON list of OpenAI-style messages, or ChatGPT's export (the .zip, its folder or
    conversations.json); - is standard input. The agent is made if there is none.
    """
    name = (last_agent() or "default") if agent is None else agent
    with Import(tags) as pending:
        with _bar("Reading") as bar:
            for file in files:
                pending.read(_items(file), bar.update)
        with Memory.open(name, create=True) as memory:
            with _bar("Storing", pending.count) as bar:
                account = pending.store(memory.record, bar.update)
            if as_json:
                echo_json({"agent": name} | asdict(account))
            else:
                _show(account, name, tags)
            if account.added:
                _update_index(memory)


def _items(file: str) -> Items:
    if file != "-":
        return read_path(Path(file))
    if not sys.stdin or sys.stdin.isatty():
        raise LocalmemError("Nothing is piped in. Pipe a history to `localmem import -`, or name its file.")
    return read_stream(BufferedReader(cast(Any, sys.stdin.buffer)), "The input")


def _bar(label: str, total: int | None = None) -> Any:
    from tqdm import tqdm

    return tqdm(desc=label, total=total, unit=" messages", delay=1, leave=False, disable=None)


def _show(account: Imported, name: str, tags: tuple[str, ...]) -> None:
    click.echo(f"Added {account.added:,} message(s) to {name!r}.")
    counts = {
        "Already there" + (", and not tagged again" if tags else ""): account.already_there,
        **{f"Skipped, {reason}": count for reason, count in account.skipped.items()},
        "Had no time, and took a neighbour's or their conversation's": account.timed_by_neighbours,
        "Had no time, and took the time of this import": account.timed_at_import,
    }
    for label, count in counts.items():
        if count:
            click.echo(f"  {label}: {count:,}")


def _update_index(memory: Memory) -> None:
    later = "The messages are stored, and the next search or chat will index the rest."
    click.echo("Updating the search index. Stopping this loses nothing.", err=True)
    try:
        memory.search("", limit=1)
    except KeyboardInterrupt:
        click.echo(f"\n{later}", err=True)
        raise SystemExit(130) from None
    except LocalmemError as error:
        raise LocalmemError(f"{error} {later}") from error

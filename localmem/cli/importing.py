"""`localmem import`: give an agent an existing history, or make an agent of a file."""

import sys
from dataclasses import asdict
from io import BufferedReader
from itertools import chain, islice
from pathlib import Path
from typing import Any, cast

import click

from localmem.cli.options import agent_option, echo_json, json_option
from localmem.cli.terminal import printable
from localmem.errors import LocalmemError
from localmem.memory.agents import Taken, last_agent
from localmem.memory.history_files import Items, read_path, read_stream
from localmem.memory.importing import Import, Imported
from localmem.memory.store import Memory
from localmem.memory.transfer.contents import Arrival
from localmem.memory.transfer.kinds import agent_kind


@click.command("import")
@click.argument(
    "files", metavar="FILE...", nargs=-1, required=True, type=click.Path(exists=True, allow_dash=True)
)
@agent_option
@click.option("--tag", "tags", metavar="TAG", multiple=True, help="Tag the added messages. Can be repeated.")
@json_option
def import_(files: tuple[str, ...], agent: str | None, tags: tuple[str, ...], as_json: bool) -> None:
    """Add a history to an agent's memory, or make a new agent of an export or a Letta file.

    A history is JSON Lines, a JSON list of OpenAI-style messages, or ChatGPT's export (the .zip, its folder
    or conversations.json). Importing it again adds nothing. The agent is made if there is none.

    A file from `localmem export`, or Letta's .af, makes a new agent, under its own name or that of -a.

    The kind of FILE is told from its contents; - is standard input.
    """
    rest = _items(files[0])
    start = list(islice(rest, 1))
    items = (item for item in chain(start, rest))
    if not (start and agent_kind(start[0][1])):
        _import_histories([items, *map(_items, files[1:])], agent, tags, as_json)
    elif files[1:] or tags:
        raise LocalmemError(f"{files[0]} is a whole agent. Import it alone, and without --tag.")
    else:
        _import_agents(items, agent, as_json)


def progress_bar(label: str, unit: str = "messages", total: int | None = None) -> Any:
    from tqdm import tqdm

    return tqdm(desc=label, total=total, unit=f" {unit}", delay=1, leave=False, disable=None)


def _import_histories(
    histories: list[Items], agent: str | None, tags: tuple[str, ...], as_json: bool
) -> None:
    name = (last_agent() or "default") if agent is None else agent
    with Import(tags) as pending:
        with progress_bar("Reading") as bar:
            for items in histories:
                pending.read(items, bar.update)
        with Memory.open(name, create=True) as memory:
            with progress_bar("Storing", total=pending.count) as bar:
                account = pending.store(memory.record, bar.update)
            if as_json:
                echo_json({"agent": name} | asdict(account))
            else:
                _show(account, name, tags)
            if account.added:
                _update_index(memory)


def _import_agents(items: Items, name: str | None, as_json: bool) -> None:
    from localmem.memory.transfer.arrivals import import_agents

    with progress_bar("Importing", "rows") as bar:
        try:
            arrivals = import_agents(items, name, bar.update)
        except Taken as error:
            raise Taken(f"{error} To import under another name, add -a NAME.") from None
    if as_json:
        echo_json(list(map(asdict, arrivals)))
    else:
        for arrival in arrivals:
            _show_arrival(arrival)
    for arrival in arrivals:
        if arrival.contents.messages or arrival.contents.notes or arrival.contents.documents:
            with Memory.open(arrival.name) as memory:
                _update_index(memory)


def _items(file: str) -> Items:
    if file != "-":
        return read_path(Path(file))
    if not sys.stdin or sys.stdin.isatty():
        raise LocalmemError("Nothing is piped in. Pipe a history to `localmem import -`, or name its file.")
    return read_stream(BufferedReader(cast(Any, sys.stdin.buffer)), "The input")


def _show_arrival(arrival: Arrival) -> None:
    click.echo(f"Made the agent {arrival.name!r}: {arrival.contents}.")
    for kind, count in arrival.left_out.items():
        click.echo(f"  Left out, {kind}: {count:,}")
    for remark in arrival.remarks:
        click.echo(f"  {printable(remark)}")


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
        memory.update_index()
    except KeyboardInterrupt:
        click.echo(f"\n{later}", err=True)
        raise SystemExit(130) from None
    except LocalmemError as error:
        raise LocalmemError(f"{error} {later}") from error

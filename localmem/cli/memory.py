"""`localmem memory` and `localmem search`: see, edit and search what an agent remembers."""

import io
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from datetime import datetime
from functools import partial
from textwrap import indent

import click

from localmem.cli.inputs import read_text
from localmem.cli.options import agent_option, echo_json, json_option
from localmem.cli.terminal import printable
from localmem.errors import LocalmemError, suggest
from localmem.memory.agents import last_agent
from localmem.memory.entries import Block, Hit
from localmem.memory.record import Record
from localmem.memory.store import Memory

_DAY = click.DateTime(["%Y-%m-%d"])


def show_blocks(blocks: Mapping[str, Block]) -> None:
    for block in blocks.values():
        facts = [block.description, f"{len(block.text):,} of {block.limit:,} characters"]
        facts += ["read-only"] * block.read_only
        _show(block.label, "; ".join(filter(None, facts)), block.text or "(empty)")


def show_hits(hits: Iterable[Hit]) -> None:
    hits = list(hits)
    for hit in hits:
        _show(f"{hit.time:%Y-%m-%d %H:%M} {hit.speaker or hit.source}", hit.id, hit.text)
    if not hits:
        click.echo("Nothing found.", err=True)


@click.group(invoke_without_command=True)
@agent_option
@json_option
@click.pass_context
def memory(context: click.Context, agent: str | None, as_json: bool) -> None:
    """Show and edit the blocks that an agent always has in view."""
    if context.invoked_subcommand is None:
        context.invoke(show, agent=agent, as_json=as_json)
    else:  # these flags mean the same before the subcommand as after it
        context.default_map = {name: {"agent": agent, "as_json": as_json} for name in ("show", "edit")}


@memory.command()
@click.argument("label", required=False)
@agent_option
@json_option
def show(label: str | None, agent: str | None, as_json: bool) -> None:
    """Show every block, or the block LABEL."""
    with _open(agent) as opened:
        blocks = {label: opened.record.block(label)} if label else opened.record.blocks()
    if as_json:
        echo_json([asdict(block) for block in blocks.values()])
    else:
        show_blocks(blocks)


@memory.command()
@click.argument("label")
@click.argument("text", required=False)
@agent_option
@click.option("--create", is_flag=True, help="Make the block if there is none.")
@click.option("--limit", type=int, help="The most characters that the block may hold.")
@click.option("--description", help="What the block is for, as the agent is told.")
@click.option("--read-only/--writable", default=None, help="Whether the agent is kept from editing it.")
def edit(
    label: str,
    text: str | None,
    agent: str | None,
    create: bool,
    limit: int | None,
    description: str | None,
    read_only: bool | None,
) -> None:
    """Replace the text of the block LABEL with TEXT, or piped input, or what you write in $EDITOR.

    With a setting such as --limit and no text, the block's text stays as it is.
    """
    with _open(agent) as opened:
        record = opened.record
        if not create and label not in (labels := record.blocks()):
            raise LocalmemError(
                f"There is no block {label!r}. {suggest(label, labels)} To make it, add --create."
            )
        save = partial(record.define_block, label, limit=limit, description=description, read_only=read_only)
        if text is None and _is_piped():
            text = read_text(sys.stdin.buffer) or None
        if text is not None or (limit, description, read_only) != (None, None, None):
            save(text)
        elif not _is_piped():
            _edit_in_editor(opened, label, save)
        elif create:
            save(None)
        else:  # as when the command before the pipe has failed
            raise LocalmemError(
                "The input is empty, so nothing was changed. To clear a block, give '' as TEXT."
            )
        show_blocks({label: record.block(label)})


@click.command()
@click.argument("query", nargs=-1)
@agent_option
@click.option(
    "-n", "--limit", type=click.IntRange(min=1), default=10, show_default=True, help="The most hits."
)
@click.option("--since", type=_DAY, metavar="YYYY-MM-DD", help="From this day on.")
@click.option("--until", type=_DAY, metavar="YYYY-MM-DD", help="Up to and including this day.")
@json_option
def search(
    query: tuple[str, ...],
    agent: str | None,
    limit: int,
    since: datetime | None,
    until: datetime | None,
    as_json: bool,
) -> None:
    """Search an agent's messages and notes by meaning and by words.

    With dates and no QUERY, list that period in time order.
    """
    words = " ".join(query)
    if not (words.strip() or since or until):
        raise click.UsageError("Give words to search for, or a period with --since or --until.")
    with _open(agent) as opened:
        hits = opened.search(words, limit=limit, since=since and since.date(), until=until and until.date())
    if as_json:
        echo_json([asdict(hit) | {"time": hit.time.isoformat()} for hit in hits])
    else:
        show_hits(hits)


def _open(agent: str | None) -> Memory:
    if (name := last_agent() if agent is None else agent) is None:
        raise LocalmemError(
            "There are no agents yet. Make one with `localmem chat` or `localmem agents new NAME`."
        )
    return Memory.open(name)


def _show(title: str, facts: str, text: str) -> None:
    click.echo(click.style(printable(title), bold=True) + click.style(f"  ({printable(facts)})", dim=True))
    click.echo(indent(printable(text), "  "))


def _text_of(record: Record, label: str) -> str:
    block = record.blocks().get(label)
    return block.text if block else ""


def _is_piped() -> bool:
    return not sys.stdin.isatty()


def _edit_in_editor(opened: Memory, label: str, save: Callable[[str], Block]) -> None:
    before = _text_of(opened.record, label)
    if (edited := click.edit(before.encode())) is None:
        raise LocalmemError("The editor ended without saving, so nothing was changed.")
    try:
        with opened.record.transaction():
            if _text_of(opened.record, label) != before:
                raise LocalmemError(f"The block {label!r} changed while you were editing. Edit it again.")
            save(read_text(io.BytesIO(edited)))
    except LocalmemError as error:
        with tempfile.NamedTemporaryFile(prefix="unsaved-", dir=opened.folder, delete=False) as draft:
            draft.write(edited)
        raise LocalmemError(f"{error} Your text is kept in {draft.name}") from error

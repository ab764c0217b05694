"""`localmem memory`: see and edit what an agent remembers."""

import io
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import partial
from textwrap import indent

import click

from localmem.cli.inputs import read_text
from localmem.cli.options import agent_option, echo_json, json_option
from localmem.cli.terminal import printable
from localmem.errors import LocalmemError, suggest
from localmem.memory.agents import last_agent
from localmem.memory.entries import Block
from localmem.memory.record import Record
from localmem.memory.store import Memory


def show_blocks(blocks: Mapping[str, Block]) -> None:
    for block in blocks.values():
        facts = [block.description, f"{len(block.text):,} of {block.limit:,} characters"]
        facts += ["read-only"] * block.read_only
        show_entry(block.label, "; ".join(filter(None, facts)), block.text or "(empty)")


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
    with open_memory(agent) as opened:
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
    with open_memory(agent) as opened:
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


def open_memory(agent: str | None) -> Memory:
    if (name := last_agent() if agent is None else agent) is None:
        raise LocalmemError(
            "There are no agents yet. Make one with `localmem chat` or `localmem agents new NAME`."
        )
    return Memory.open(name)


def show_entry(title: str, facts: str, text: str) -> None:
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

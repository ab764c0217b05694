"""`localmem memory edit`: the user's own changes to a block."""

import io
import sys
import tempfile
from collections.abc import Callable
from dataclasses import asdict
from functools import partial

import click

from localmem.cli.inputs import read_text
from localmem.cli.memory import open_memory, show_block
from localmem.cli.options import agent_option, echo_json, json_option
from localmem.errors import LocalmemError, suggest
from localmem.memory.agents import UNSAVED_PREFIX
from localmem.memory.entries import Block
from localmem.memory.record import Record
from localmem.memory.store import Memory


@click.command()
@click.argument("label")
@click.argument("text", required=False)
@agent_option
@click.option("--create", is_flag=True, help="Make the block if there is none.")
@click.option("--limit", type=int, help="The most characters that the block may hold.")
@click.option("--description", help="What the block is for, as the agent is told.")
@click.option("--read-only/--writable", default=None, help="Whether the agent is kept from editing it.")
@json_option
def edit(
    label: str,
    text: str | None,
    agent: str | None,
    create: bool,
    limit: int | None,
    description: str | None,
    read_only: bool | None,
    as_json: bool,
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
        block, partners = record.block(label), record.sharing.partners()
    if as_json:
        echo_json(asdict(block))
    else:
        show_block(block, block.text, partners.get(label, ()))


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
        with tempfile.NamedTemporaryFile(prefix=UNSAVED_PREFIX, dir=opened.folder, delete=False) as draft:
            draft.write(edited)
        raise LocalmemError(f"{error} Your text is kept in {draft.name}") from error

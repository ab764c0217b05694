"""`localmem memory notes` and `add`: archival memory."""

import sys

import click

from localmem.cli.facts import count_option, describe_fact, show_list
from localmem.cli.inputs import read_text
from localmem.cli.memory import open_memory
from localmem.cli.options import agent_option, echo_json, json_option
from localmem.cli.terminal import printable
from localmem.memory.changes import quoted
from localmem.memory.fields import fact_fields


@click.command()
@agent_option
@count_option
@click.option("--tag", "tags", multiple=True, help="Only notes with this tag. Repeat it to require several.")
@json_option
def notes(agent: str | None, count: int, tags: tuple[str, ...], as_json: bool) -> None:
    """List archival memory, newest first."""
    with open_memory(agent) as opened:
        found = fact_fields(opened.record, opened.record.facts.notes(count + 1, tags))
    empty = "No note has those tags." if tags else "There are no notes. `localmem memory add TEXT` adds one."
    show_list(found[:count], describe_fact, as_json, empty, has_more=len(found) > count)


@click.command()
@click.argument("text", required=False)
@agent_option
@click.option("--tag", "tags", multiple=True, help="A tag to find the note by. Can be repeated.")
@json_option
def add(text: str | None, agent: str | None, tags: tuple[str, ...], as_json: bool) -> None:
    """Add TEXT, or piped input, to archival memory as one note."""
    with open_memory(agent) as opened:
        record = opened.record
        if text is None:
            text = "" if sys.stdin.isatty() else read_text(sys.stdin.buffer)
        with record.transaction():
            before = record.facts.count_notes()
            id = record.add_note(text, tags=tags, by="user")
            is_new = record.facts.count_notes() > before
        [note] = fact_fields(record, [record.facts.get(id)])
    if as_json:
        echo_json(note | {"new": is_new})
    else:
        click.echo(printable(f"{'Saved' if is_new else 'Already saved'}: {quoted(note['text'])}"))

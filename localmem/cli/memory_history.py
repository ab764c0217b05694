"""`localmem memory history` and `undo`: the changes to memory."""

import click

from localmem.cli.facts import count_option, describe_change, show_list
from localmem.cli.memory import open_memory
from localmem.cli.options import agent_option, echo_json, json_option
from localmem.cli.terminal import printable
from localmem.memory.fields import change_fields
from localmem.memory.undo import undo


@click.command()
@click.argument("label", required=False)
@agent_option
@count_option
@json_option
def history(label: str | None, agent: str | None, count: int, as_json: bool) -> None:
    """List the latest changes to memory, or to the block LABEL, newest last."""
    with open_memory(agent) as opened:
        if label is not None:
            opened.record.block(label)  # which explains a wrong label
        found = opened.record.changes.latest(count + 1, label)
    changes = list(map(change_fields, found[-count:]))
    show_list(changes, describe_change, as_json, "Nothing has changed yet.", len(found) > count)


@click.command("undo")
@click.argument("number", type=int, required=False)
@agent_option
@json_option
def undo_(number: int | None, agent: str | None, as_json: bool) -> None:
    """Undo the change NUMBER of `memory history`.

    The default is the agent's latest change that has not been undone, so that repeating this walks back.
    An undo is a change too, and can be undone.
    """
    with open_memory(agent) as opened:
        undone = undo(opened.record, number)
    change = change_fields(undone.change)
    if as_json:
        echo_json(change | {"remarks": undone.remarks})
    else:
        click.echo(printable("\n".join([describe_change(change), *undone.remarks])))

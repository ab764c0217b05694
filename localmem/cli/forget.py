"""`localmem forget`: remove something for good, with all that was derived from it."""

import sys
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

import click

from localmem.cli.inputs import read_text
from localmem.cli.memory import open_memory
from localmem.cli.options import agent_option, echo_json, json_option, yes_option
from localmem.cli.terminal import printable
from localmem.errors import LocalmemError
from localmem.memory.changes import quoted
from localmem.memory.fields import plan_fields
from localmem.memory.store import Memory

if TYPE_CHECKING:
    from localmem.memory.forgetting import Item, Plan

_MOST_SHOWN = 25  # of each kind


@click.command()
@click.argument("targets", metavar="[WHAT]...", nargs=-1)
@agent_option
@click.option(
    "--text", "as_text", is_flag=True, help="Take WHAT as text, even if it is also an id or a name."
)
@click.option("--dry-run", is_flag=True, help="Only show what would go.")
@yes_option
@json_option
def forget(
    targets: tuple[str, ...], agent: str | None, as_text: bool, dry_run: bool, yes: bool, as_json: bool
) -> None:
    """Remove a message, fact, document or text for good, with all that was derived from it.

    WHAT is an id such as message:12, note:5 or change:4, a document's or folder's path or name, or else
    text, in quotes. Without WHAT, it is asked for or read from a pipe, and stays out of the shell's history.
    """
    with open_memory(agent) as opened:
        if not targets:
            targets = (
                click.prompt("Forget", err=True) if sys.stdin.isatty() else read_text(sys.stdin.buffer),
            )
        if dry_run:
            from localmem.memory.forgetting import plan_forgetting

            plan = plan_forgetting(opened, targets, as_text=as_text)
            echo_json(plan_fields(plan) | {"forgotten": False}) if as_json else _show(plan)
        elif not confirm_and_forget(opened, targets, as_text=as_text, yes=yes, as_json=as_json):
            sys.exit(1)


def confirm_and_forget(
    memory: Memory, targets: Sequence[str], *, as_text: bool = False, yes: bool = False, as_json: bool = False
) -> bool:
    """Shows what would go, asks, and forgets. Returns whether it did."""
    from localmem.memory.forgetting import carry_out, plan_forgetting, sole_use

    with sole_use(memory):  # so that nobody is asked in vain
        plan = plan_forgetting(memory, targets, as_text=as_text)
    if not (as_json and yes):
        _show(plan, err=as_json)
    count = sum(len(part.items) for part in (plan, *plan.others))
    these = "this item" if count == 1 else f"these {count:,} items"
    if is_agreed := yes or _agrees(f"Forget {these} for good?"):
        carry_out(memory, plan)
    if as_json:
        echo_json(plan_fields(plan) | {"forgotten": is_agreed})
    else:
        click.echo(f"Forgot {these}." if is_agreed else "Nothing was forgotten.", err=True)
    return is_agreed


def _agrees(question: str) -> bool:
    try:
        return click.confirm(question, err=True)
    except click.Abort:
        if sys.stdin.isatty():
            click.echo(err=True)
            return False
        raise LocalmemError("Nothing was forgotten. To forget without a question, add --yes.") from None


def _show(plan: Plan, err: bool = False) -> None:
    for part in (plan, *plan.others):
        lines = [f"To be forgotten by {part.agent}:", *_lines(part.items, with_reasons=True)]
        if part.staying:
            lines += [
                "Similar, but not derived from it. These stay unless you name them:",
                *_lines(part.staying),
            ]
        click.echo(printable("\n".join([*lines, *part.remarks])), err=err)


def _lines(items: Sequence[Item], with_reasons: bool = False) -> Iterator[str]:
    for _, group in groupby(items, key=lambda item: item.kind):
        alike = list(group)
        for item in alike[:_MOST_SHOWN]:
            about = " ".join("; ".join(filter(None, [item.about, item.reason * with_reasons])).split())
            yield f"  {item.id}  {quoted(item.text)}" + f"  ({about})" * bool(about)
        if (more := len(alike) - _MOST_SHOWN) > 0:
            yield f"  and {more:,} more of this kind, which --dry-run --json lists"

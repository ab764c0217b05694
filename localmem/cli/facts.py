"""Facts and changes as `localmem memory` shows them in words."""

from collections.abc import Callable

import click

from localmem.cli.options import echo_json
from localmem.cli.terminal import printable
from localmem.memory.changes import quoted
from localmem.memory.fields import Fields

_MINUTE = len("2026-05-08T13:56")
_AUTHORS = {"agent": "by the agent", "user": "by the user", "shared": "through the shared block"}
_SIGNS = {"added": "+", "restored": "+", "moved": ">"}

count_option = click.option(
    "-n", "--count", type=click.IntRange(min=1), default=20, show_default=True, help="How many to show."
)


def show_list(
    items: list[Fields], describe: Callable[[Fields], str], as_json: bool, empty: str, has_more: bool
) -> None:
    if as_json:
        echo_json(items)
    elif items:
        click.echo(printable("\n".join(map(describe, items))))
    else:
        click.echo(empty, err=True)
    if has_more and not as_json:
        click.echo("There are older ones. Raise -n to see them.", err=True)


def describe_fact(fact: Fields) -> str:
    about = [_when(fact), f"change {fact['change']}", *(f"#{tag}" for tag in fact["tags"]), *_source(fact)]
    return f"{_hanging(fact['text'], 2)}\n    ({', '.join(about)})"


def describe_change(change: Fields) -> str:
    about = [_when(change), _AUTHORS[change["by"]], *_source(change)]
    about += [f"undoes {change['undoes']}"] if change["undoes"] else []
    about += [f"undone by {change['undone_by']}"] if change["undone_by"] else []
    edits = list(map(_describe_edit, change["edits"]))
    rearranged = [f"  ~ {label}: lines rearranged" for label in change["blocks"]]
    return "\n".join([f"{change['number']}  {', '.join(about)}", *(edits or rearranged)])


def _describe_edit(edit: Fields) -> str:
    was_in, now_in = edit["was_in"] or "archive", edit["now_in"] or "archive"
    sign = _SIGNS.get(edit["action"], "-")
    place = {"+": now_in, "-": was_in, ">": f"{was_in} to {now_in}"}[sign]
    return f"  {sign} {place}: {_hanging(edit['text'], 6)}"


def _hanging(text: str, depth: int) -> str:
    """Later lines are indented, so that none can pass for an entry of its own."""
    return text.strip().replace("\n", "\n" + " " * depth)


def _when(fields: Fields) -> str:
    return str(fields["time"][:_MINUTE].replace("T", " "))


def _source(fields: Fields) -> list[str]:
    return [] if fields["quote"] is None else [f"from message {fields['source']}: {quoted(fields['quote'])}"]

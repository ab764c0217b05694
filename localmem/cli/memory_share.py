"""`localmem memory share` and `unshare`: one block for several agents."""

import click

from localmem.cli.memory import agent_name, open_memory, show_block
from localmem.cli.options import agent_option, echo_json, json_option
from localmem.memory.sharing.members import share_block, unshare_block


@click.command()
@click.argument("label")
@click.argument("others", metavar="OTHER...", nargs=-1, required=True)
@agent_option
@json_option
def share(label: str, others: tuple[str, ...], agent: str | None, as_json: bool) -> None:
    """Share an agent's block LABEL with the agents OTHER. Each sees what any of them writes there.

    What an OTHER had under that label moves to its own archival memory.
    """
    name = agent_name(agent)
    archived = share_block(name, label, others)
    with open_memory(name) as opened:
        block, partners = opened.record.block(label), opened.record.sharing.partners().get(label, [])
    if as_json:
        echo_json({"agent": name, "label": label, "shared_with": partners, "archived": archived})
        return
    show_block(block, block.text, partners)
    for other, count in archived.items():
        if count:
            click.echo(f"{count:,} line(s) that {other!r} had there moved to its archival memory.")


@click.command()
@click.argument("label")
@agent_option
@json_option
def unshare(label: str, agent: str | None, as_json: bool) -> None:
    """Take an agent out of the sharing of the block LABEL. It keeps the text as it is now."""
    name = agent_name(agent)
    unshare_block(name, label)
    if as_json:
        echo_json({"agent": name, "label": label, "shared_with": []})
    else:
        click.echo(f"The agent {name!r} now has its own copy of {label!r}.")

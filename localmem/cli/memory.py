"""`localmem memory`: see an agent's blocks. Its other subcommands are in the `memory_*` modules."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from textwrap import indent

import click

from localmem.cli.facts import describe_fact
from localmem.cli.options import agent_option, echo_json, json_option
from localmem.cli.terminal import printable
from localmem.errors import LocalmemError
from localmem.memory.agents import last_agent
from localmem.memory.entries import Block
from localmem.memory.fields import fact_fields
from localmem.memory.store import Memory

_sources_option = click.option(
    "--sources", is_flag=True, help="Show each fact with its date and the message it came from."
)


@click.group(invoke_without_command=True)
@agent_option
@_sources_option
@json_option
@click.pass_context
def memory(context: click.Context, /, **options: object) -> None:
    """Show, edit and undo what an agent remembers."""
    if context.invoked_subcommand is None:
        context.invoke(show, **options)
    else:  # these flags mean the same before the subcommand as after it
        context.default_map = {context.invoked_subcommand: options}


@memory.command()
@click.argument("label", required=False)
@agent_option
@_sources_option
@json_option
def show(label: str | None, agent: str | None, sources: bool, as_json: bool) -> None:
    """Show every block, or the block LABEL."""
    with open_memory(agent) as opened:
        record = opened.record
        blocks = [record.block(label)] if label else list(record.blocks().values())
        facts = {b.label: fact_fields(record, record.facts.current(b.label)) for b in blocks if sources}
        count, partners = record.facts.count_notes(), record.sharing.partners()
    if as_json:
        extras: list[tuple[str, Mapping[str, object]]] = [("facts", facts), ("shared_with", partners)]
        echo_json([asdict(b) | {key: of[b.label] for key, of in extras if b.label in of} for b in blocks])
        return
    for block in blocks:
        text = "\n".join(map(describe_fact, facts[block.label])) if sources else block.text
        show_block(block, text, partners.get(block.label, ()))
    if not label:
        hint = " `localmem memory notes` lists them." if count else ""
        click.echo(f"Archival memory has {count:,} note{'s' * (count != 1)}.{hint}")


def open_memory(agent: str | None) -> Memory:
    opened = Memory.open(agent_name(agent))
    opened.record.sharing.catch_up()
    return opened


def agent_name(agent: str | None) -> str:
    if (name := last_agent() if agent is None else agent) is None:
        raise LocalmemError(
            "There are no agents yet. Make one with `localmem chat` or `localmem agents new NAME`."
        )
    return name


def show_blocks(blocks: Mapping[str, Block]) -> None:
    for block in blocks.values():
        show_block(block, block.text)


def show_block(block: Block, text: str, partners: Sequence[str] = ()) -> None:
    facts = [block.description, f"{len(block.text):,} of {block.limit:,} characters"]
    facts += ["read-only"] * block.read_only
    facts += [f"shared with {', '.join(partners)}"] * bool(partners)
    show_entry(block.label, "; ".join(filter(None, facts)), text or "(empty)")


def show_entry(title: str, facts: str, text: str) -> None:
    click.echo(click.style(printable(title), bold=True) + click.style(f"  ({printable(facts)})", dim=True))
    click.echo(indent(printable(text), "  "))

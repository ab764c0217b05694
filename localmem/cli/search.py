"""`localmem search`: search what an agent remembers."""

from collections.abc import Iterable
from dataclasses import asdict
from datetime import datetime

import click

from localmem.cli.memory import open_memory, show_entry
from localmem.cli.options import agent_option, echo_json, json_option
from localmem.memory.entries import SOURCES, Hit

_DAY = click.DateTime(["%Y-%m-%d"])


def show_hits(hits: Iterable[Hit]) -> None:
    hits = list(hits)
    for hit in hits:
        origin = (hit.speaker or hit.source) + ", no longer true" * hit.is_former
        title = f"{hit.time:%Y-%m-%d %H:%M} {origin}"
        if hit.place:
            title = f"{hit.place}: {hit.place.heading}".removesuffix(": ")
        show_entry(title, hit.id, hit.text)
    if not hits:
        click.echo("Nothing found.", err=True)


@click.command()
@click.argument("query", nargs=-1)
@agent_option
@click.option(
    "-n", "--limit", type=click.IntRange(min=1), default=10, show_default=True, help="The most hits."
)
@click.option("--since", type=_DAY, metavar="YYYY-MM-DD", help="From this day on.")
@click.option("--until", type=_DAY, metavar="YYYY-MM-DD", help="Up to and including this day.")
@click.option(
    "--source", "sources", type=click.Choice(SOURCES), multiple=True, help="Only this kind. Can be repeated."
)
@click.option(
    "--tag", "tags", metavar="TAG", multiple=True, help="Only with this tag. Repeat it to require several."
)
@json_option
def search(
    query: tuple[str, ...],
    agent: str | None,
    limit: int,
    since: datetime | None,
    until: datetime | None,
    sources: tuple[str, ...],
    tags: tuple[str, ...],
    as_json: bool,
) -> None:
    """Search an agent's messages, notes and documents by meaning and by words.

    With filters and no QUERY, list what they admit in time order.
    """
    words = " ".join(query)
    if not (words.strip() or since or until or sources or tags):
        raise click.UsageError("Give words to search for, or a filter: --since, --until, --source or --tag.")
    with open_memory(agent) as opened:
        hits = opened.search(
            words,
            limit=limit,
            sources=sources or SOURCES,
            since=since and since.date(),
            until=until and until.date(),
            tags=tags,
        )
    if as_json:
        echo_json([asdict(hit) | {"time": hit.time.isoformat()} for hit in hits])
    else:
        show_hits(hits)

"""`localmem search`: search what an agent remembers."""

from collections.abc import Iterable
from dataclasses import asdict
from datetime import datetime

import click

from localmem.cli.memory import open_memory, show_entry
from localmem.cli.options import agent_option, echo_json, json_option
from localmem.memory.entries import Hit

_DAY = click.DateTime(["%Y-%m-%d"])


def show_hits(hits: Iterable[Hit]) -> None:
    hits = list(hits)
    for hit in hits:
        show_entry(f"{hit.time:%Y-%m-%d %H:%M} {hit.speaker or hit.source}", hit.id, hit.text)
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
    with open_memory(agent) as opened:
        hits = opened.search(words, limit=limit, since=since and since.date(), until=until and until.date())
    if as_json:
        echo_json([asdict(hit) | {"time": hit.time.isoformat()} for hit in hits])
    else:
        show_hits(hits)

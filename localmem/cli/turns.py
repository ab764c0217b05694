"""A turn's events on the terminal: the reply on stdout, everything else on stderr."""

import sys
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing

import click

from localmem.agent.agent import Agent
from localmem.agent.events import Answered, Event, Reminded, Text
from localmem.agent.notices import describe
from localmem.cli.terminal import printable

_STATUS = "thinking..."


def show_turn(agent: Agent, text: str) -> None:
    _show(agent.stream(text))


def show_reminders(agent: Agent) -> None:
    """All that are due."""
    while agent.is_due:
        _show(agent.stream_due())


def show_reply(events: Iterator[Event]) -> None:
    """The events up to the end of the reply's text."""
    mid_line = False
    try:
        show_status(_STATUS)
        for event in events:
            if not mid_line:
                show_status("")
            if isinstance(event, Text):
                click.echo(printable(event.text if mid_line else event.text.lstrip("\n")), nl=False)
                mid_line = True
                continue
            if mid_line:
                click.echo()
            mid_line = False
            _notify(event)
            if isinstance(event, Answered):
                return
            show_status(_STATUS)
    finally:
        if mid_line:
            click.echo()
        show_status("")


def show_upkeep(events: Iterable[Event]) -> None:
    for event in events:
        _notify(event)


def _show(events: Generator[Event]) -> None:
    with closing(events):
        show_reply(events)
        show_upkeep(events)


def _notify(event: Event) -> None:
    if notice := describe(event):
        click.secho(printable(notice), dim=not isinstance(event, Reminded), file=sys.stderr)


def show_status(text: str) -> None:
    """A word that the next output replaces."""
    if sys.stderr.isatty():
        click.echo("\r\x1b[K" + click.style(text, dim=True), nl=False, err=True)

"""A turn's events on the terminal: the reply on stdout, everything else on stderr."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from textwrap import shorten

import click

from localmem.agent.agent import Agent
from localmem.agent.events import Answered, Called, Consulted, Event, Evicted, Recalled, Text, WindowFull
from localmem.agent.writing import SAVED
from localmem.cli.terminal import printable

_STATUS = "thinking..."


def show_turn(agent: Agent, text: str) -> None:
    with closing(agent.stream(text)) as events:
        show_reply(events)
        show_upkeep(events)


def show_reply(events: Iterator[Event]) -> None:
    """The events up to the end of the reply's text."""
    mid_line = False
    try:
        _status(_STATUS)
        for event in events:
            if not mid_line:
                _status("")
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
            _status(_STATUS)
    finally:
        if mid_line:
            click.echo()
        _status("")


def show_upkeep(events: Iterable[Event]) -> None:
    for event in events:
        _notify(event)


def _notify(event: Event) -> None:
    if notice := _describe(event):
        click.secho(printable(notice), dim=True, file=sys.stderr)


def _status(text: str) -> None:
    """A word that the next output replaces."""
    if sys.stderr.isatty():
        click.echo("\r\x1b[K" + click.style(text, dim=True), nl=False, err=True)


def _describe(event: Event) -> str:
    match event:
        case Called(name, failed=True, result=result):
            return f"[{name} failed: {shorten(result, 200)}]"
        case Called("core_memory_append", {"label": label, "content": content}, result) if result.startswith(
            SAVED
        ):
            return f"[{label}: + {content}]{result.removeprefix(SAVED)}"
        case Called("core_memory_replace", {"label": label, "old_content": old, "new_content": new}):
            return f"[{label}: {old} -> {new}]" if new.strip() else f"[{label}: - {old}]"
        case Called("archival_memory_insert", {"content": content}, result):
            return f"[noted: {content}]{result.removeprefix(SAVED)}"
        case Called(name, arguments, result):
            outcome = shorten(result.partition("\n")[0].rstrip(":"), 80)
            return f"[{name}({', '.join(map(repr, arguments.values()))}): {outcome}]"
        case Recalled(lines):
            return f"[recalled: {shorten(' | '.join(lines), 200)}]"
        case Consulted(quotes):
            return f"[reading {shorten(', '.join(dict.fromkeys(q.place.name for q in quotes)), 200)}]"
        case WindowFull():
            return "[the context is nearly full: making room]"
        case Evicted(messages):
            return f"[{messages} older messages summarised; they can still be searched]"
        case Answered(truncated=True):
            return "[the reply was cut short]"
    return ""

"""A turn's events on the terminal: the reply on stdout, everything else on stderr."""

import sys
from contextlib import closing
from textwrap import shorten

import click

from localmem.agent.agent import Agent
from localmem.agent.events import Called, Event, Evicted, Recalled, Reply, Text, WindowFull
from localmem.cli.terminal import printable

_STATUS = "thinking..."


def show_turn(agent: Agent, text: str) -> None:
    mid_line = False
    try:
        with closing(agent.stream(text)) as events:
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
                if notice := _describe(event):
                    click.secho(printable(notice), dim=True, err=True)
                _status("" if isinstance(event, Reply) else _STATUS)
    finally:
        if mid_line:
            click.echo()
        _status("")


def _status(text: str) -> None:
    """A word that the next output replaces."""
    if sys.stderr.isatty():
        click.echo("\r\x1b[K" + click.style(text, dim=True), nl=False, err=True)


def _describe(event: Event) -> str:
    match event:
        case Called(name, failed=True, result=result):
            return f"[{name} failed: {shorten(result, 200)}]"
        case Called("core_memory_append", {"label": label, "content": content}, "Saved."):
            return f"[{label}: + {content}]"
        case Called("core_memory_replace", {"label": label, "old_content": old, "new_content": new}):
            return f"[{label}: {old} -> {new}]" if new.strip() else f"[{label}: - {old}]"
        case Called("archival_memory_insert", {"content": content}):
            return f"[noted: {content}]"
        case Called(name, arguments, result):
            outcome = shorten(result.partition("\n")[0].rstrip(":"), 80)
            return f"[{name}({', '.join(map(repr, arguments.values()))}): {outcome}]"
        case Recalled(lines):
            return f"[recalled: {shorten(' | '.join(lines), 200)}]"
        case WindowFull():
            return "[the context is nearly full: making room]"
        case Evicted(messages):
            return f"[{messages} older messages summarised; they can still be searched]"
        case Reply(truncated=True):
            return "[the reply was cut short]"
    return ""

"""The interactive chat: line editing, history and slash commands."""

import asyncio
import os
import re
import shlex
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import asdict
from textwrap import shorten

import click
from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.patch_stdout import patch_stdout

from localmem.agent.agent import Agent
from localmem.agent.events import Event
from localmem.cli.forget import confirm_and_forget
from localmem.cli.ingest import show_account
from localmem.cli.interrupts import repeat_dropped_interrupts
from localmem.cli.memory import show_blocks
from localmem.cli.search import show_hits
from localmem.cli.terminal import printable
from localmem.cli.turns import show_reminders, show_reply, show_upkeep
from localmem.errors import LocalmemError, suggest

_WATCH_SECONDS = 0.5
_FENCE = '"""'
_KEYS = (
    f"Alt-Enter starts a new line, and {_FENCE} opens and closes a long message.\n"
    "Ctrl-C stops a reply. Ctrl-D leaves."
)


def converse(agent: Agent) -> None:
    click.secho(printable(f"{agent.name}, on {agent.model_spec.name}. /help for help."), dim=True, err=True)
    repeat_dropped_interrupts()
    session = _session(agent)
    for reminder in agent.unanswered_reminders:  # which a server may have given to nobody
        click.echo(printable(reminder), err=True)
    upkeep: Iterator[Event] = iter(())
    typed = Document()
    while True:
        try:
            # Memory is brought up to date, and the next reply prepared, while the user reads and types.
            with patch_stdout(raw=True), _in_background(agent, upkeep):
                upkeep, begun, typed = iter(()), typed, Document()
                line, typed = _read_line(session, agent, begun)
            if line is None:
                show_reminders(agent)
                continue
            try:
                upkeep = _handle(agent, line)
            finally:
                if line.startswith("/forget"):
                    session = _session(agent)  # whose history held the text
        except EOFError:
            return
        except KeyboardInterrupt:
            click.secho("[stopped; Ctrl-D leaves]", dim=True, err=True)
        except (LocalmemError, OSError) as error:
            _report(error)


class _Due(Exception):
    pass


def _read_line(session: PromptSession[str], agent: Agent, typed: Document) -> tuple[str | None, Document]:
    """The line. Or, when a reminder comes due, None and what has been typed so far."""

    async def watch() -> None:
        # By the clock and not by a timer, which stands still while the machine sleeps.
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            if agent.is_due and not session.app.is_done:
                return session.app.exit(exception=_Due)

    def begin() -> None:
        session.app.create_background_task(watch())

    try:
        return session.prompt(">>> ", default=typed, pre_run=begin).strip(), Document()
    except _Due:
        return None, session.default_buffer.document


@contextmanager
def _in_background(agent: Agent, upkeep: Iterator[Event]) -> Iterator[None]:
    """The agent is not for two threads, so leaving waits for the upkeep's end, even through a Ctrl-C."""
    stop = threading.Event()
    with ThreadPoolExecutor(1) as background:
        working = background.submit(_keep_up, agent, upkeep, stop)
        try:
            yield
        finally:
            stop.set()
            while not working.done():
                with suppress(KeyboardInterrupt):
                    if wait([working], timeout=1).not_done:
                        click.secho("[one moment]", dim=True, file=sys.stderr)
                    wait([working])
    working.result()


def _keep_up(agent: Agent, upkeep: Iterator[Event], stop: threading.Event) -> None:
    try:
        show_upkeep(upkeep)
        show_upkeep(agent.prepare(stop))
    except (LocalmemError, OSError) as error:
        _report(error)


def _report(error: Exception) -> None:
    click.echo(f"Error: {printable(str(error))}", file=sys.stderr)


def _handle(agent: Agent, line: str) -> Iterator[Event]:
    """Returns what is left of the turn once the reply has been shown."""
    # A message may well begin with a path, so only a single word after the slash is a command.
    if command := re.fullmatch(r"(/\w+)(?:\s+(.*))?", line, re.S):
        name, argument = command.groups("")
        if name not in _COMMANDS:
            raise LocalmemError(f"There is no command {name}. {suggest(name, _COMMANDS)}")
        _COMMANDS[name](agent, argument)
        return iter(())
    if line.startswith(_FENCE) and line.endswith(_FENCE):
        line = line[len(_FENCE) : -len(_FENCE)].strip("\n")
    events = agent.stream(line) if line.strip() else iter(())
    try:
        show_reply(events)
    except KeyboardInterrupt:
        agent.end_turn()  # which stores the reply so far
        raise
    return events


def _session(agent: Agent) -> PromptSession[str]:
    keys = KeyBindings()

    @keys.add("enter")
    def submit(event: KeyPressEvent) -> None:
        text = event.current_buffer.text.strip()
        if text.startswith(_FENCE) and _FENCE not in text[len(_FENCE) :]:
            event.current_buffer.insert_text("\n")
        else:
            event.current_buffer.validate_and_handle()

    @keys.add("escape", "enter")
    def new_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    # From the record, so that what the user typed is kept in no second file.
    history = InMemoryHistory([m.content for m in agent.memory.record.queue() if m.role == "user"])
    completer = WordCompleter(list(_COMMANDS), sentence=True)
    return PromptSession(
        history=history,
        key_bindings=keys,
        completer=completer,
        complete_while_typing=False,
        multiline=True,
        prompt_continuation="... ",
    )


def _memory(agent: Agent, _: str) -> None:
    """Show the memory blocks."""
    show_blocks(agent.blocks)


def _search(agent: Agent, words: str) -> None:
    """Search messages, notes and documents: /search WORDS"""
    if not words:
        raise LocalmemError("There is nothing to search for. Write /search WORDS.")
    show_hits(agent.search(words, limit=5))


def _ingest(agent: Agent, paths: str) -> None:
    """Add files or folders to answer from: /ingest PATH..."""
    if not paths:
        raise LocalmemError("There is nothing to ingest. Write /ingest PATH.")
    try:
        # A path may be typed bare, with spaces, or be quoted by a terminal that it was dropped on.
        words = [paths] if os.path.exists(os.path.expanduser(paths)) else shlex.split(paths)
    except ValueError as error:
        raise LocalmemError(f"There is no such path, and no list of paths ({error}). Check it.") from None
    show_account(agent.ingest([os.path.expanduser(word) for word in words]), agent.name)


def _forget(agent: Agent, target: str) -> None:
    """Remove something for good, after showing it: /forget [--text] ID, FILE or TEXT"""
    target, as_text = re.subn(r"^--text(\s+|$)|\s+--text$", "", target)
    # Quotes are not needed here, but come from habit, and with a file that is dropped on the terminal.
    if quoted := re.fullmatch(r"""(["'])(.*)\1""", target, re.S):
        target = quoted[2]
    if not target:
        raise LocalmemError("There is nothing to forget. Write /forget and an id, a file or some text.")
    agent.clear_view()
    confirm_and_forget(agent.memory, [target], as_text=bool(as_text))


def _context(agent: Agent, _: str) -> None:
    """Show what fills the context window."""
    parts = asdict(agent.context())
    window = parts.pop("window")
    for part, tokens in (parts | {"free": max(0, window - sum(parts.values()))}).items():
        click.echo(f"{part:13}{tokens:6}  {'#' * round(40 * tokens / window)}".rstrip())
    if summary := agent.memory.record.summary:
        click.echo(f"\nSummary: {printable(summary)}")


def _model(agent: Agent, name: str) -> None:
    """Show the model, or change it: /model NAME"""
    if name:
        agent.use_model(name)
    click.echo(printable(f"{agent.model.spec.name}, with a window of {agent.model.window} tokens"))


def _tools(agent: Agent, _: str) -> None:
    """List the tools."""
    for tool in agent.tools:
        click.echo(printable(f"{tool.name:17} {shorten(tool.description, 80)}"))


def _help(_agent: Agent, _: str) -> None:
    """Show this help."""
    for name, command in _COMMANDS.items():
        click.echo(f"{name:10}{command.__doc__}")
    click.echo(f"\n{_KEYS}")


def _exit(_agent: Agent, _: str) -> None:
    """Leave. Everything is already saved."""
    raise EOFError


_COMMANDS: dict[str, Callable[[Agent, str], None]] = {
    "/memory": _memory,
    "/search": _search,
    "/ingest": _ingest,
    "/forget": _forget,
    "/context": _context,
    "/model": _model,
    "/tools": _tools,
    "/help": _help,
    "/exit": _exit,
}

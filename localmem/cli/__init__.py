"""The `localmem` command. Commands import what is heavy inside their bodies, so that `--help` is quick."""

from typing import Any

import click

from localmem.cli import (
    agents,
    bench,
    call,
    chat,
    discord,
    doctor,
    export,
    forget,
    importing,
    ingest,
    mcp,
    memory,
    models,
    search,
    serve,
)
from localmem.cli.memory_edit import edit
from localmem.cli.memory_history import history, undo_
from localmem.cli.memory_notes import add, notes
from localmem.cli.memory_share import share, unshare
from localmem.cli.terminal import printable
from localmem.errors import LocalmemError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` has gone
        except (LocalmemError, OSError) as error:
            raise click.ClickException(printable(str(error))) from error


for _subcommand in (edit, notes, add, history, undo_, share, unshare):
    memory.memory.add_command(_subcommand)

_COMMANDS = [
    chat.chat,
    call.call,
    call.grammar,
    models.pull,
    models.models,
    agents.agents,
    memory.memory,
    search.search,
    ingest.ingest,
    forget.forget,
    export.export,
    importing.import_,
    bench.bench,
    serve.serve,
    mcp.mcp,
    discord.discord,
    doctor.doctor,
]


@click.group(cls=_Commands, commands=_COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="localmem")
def main() -> None:
    """An offline agent that remembers."""

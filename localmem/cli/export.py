"""`localmem export`: a whole agent as one file."""

import sys
from pathlib import Path

import click

from localmem.cli.importing import progress_bar
from localmem.cli.memory import open_memory
from localmem.cli.options import agent_option, echo_json, json_option
from localmem.cli.terminal import printable
from localmem.errors import LocalmemError
from localmem.memory.agents import list_agents


@click.command()
@click.argument("file", required=False)
@agent_option
@click.option("-y", "--yes", is_flag=True, help="Replace FILE if it exists.")
@json_option
def export(file: str | None, agent: str | None, yes: bool, as_json: bool) -> None:
    """Write an agent, with all that it remembers, to one file that `localmem import` reads.

    FILE is AGENT.localmem.gz by default, here or in the folder that you give; - is standard output.
    """
    from localmem.memory.transfer.export import SUFFIX, export_agent, write_export

    if agent is None and file in list_agents():  # else another agent would be written under this one's name
        raise LocalmemError(f"{file!r} is an agent. To export it, run: localmem export -a {file}")
    if file == "-" and (as_json or sys.stdout.isatty()):
        raise LocalmemError("Standard output takes the export, so pipe it somewhere, and leave out --json.")
    with open_memory(agent) as memory, progress_bar("Exporting", "rows") as bar:
        path = Path(file or ".").expanduser()
        if file == "-":
            contents = write_export(memory.record, sys.stdout.buffer, bar.update)
        else:
            if path.is_dir() or (file or "").endswith("/"):
                path /= memory.name + SUFFIX
            contents = export_agent(memory.record, path, overwrite=yes, progress=bar.update)
    if as_json:
        echo_json({"agent": memory.name, "file": str(path)} | vars(contents))
    else:
        where = "" if file == "-" else f" to {path}"
        click.echo(printable(f"Exported {memory.name!r}{where}: {contents}."), err=file == "-")

"""`localmem chat`: talk to an agent."""

import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path

import click

from localmem.cli.inputs import with_piped_input
from localmem.cli.options import agent_option, echo_json, json_option, model_option
from localmem.memory.agents import last_agent


@click.command()
@agent_option
@model_option
@click.option("-p", "--prompt", metavar="TEXT", help="Answer TEXT and exit.")
@click.option("--tools", "files", metavar="FILE.py", type=Path, multiple=True, help="Offer its functions.")
@click.option("--workspace", metavar="DIR", type=Path, help="A folder to read, edit and run commands in.")
@click.option("--skills", metavar="DIR", type=Path, multiple=True, help="A skill, or a folder of skills.")
@click.option(
    "--allow", metavar="RULE", multiple=True, help="Do not ask about: write, 'run:pytest', mcp, ..."
)
@click.option("--no-mcp", is_flag=True, help="Leave out the MCP servers of the settings.")
@click.option("-y", "--yes", is_flag=True, help="Allow every write, command, MCP call and new skill.")
@json_option
def chat(
    agent: str | None,
    model: str | None,
    prompt: str | None,
    files: tuple[Path, ...],
    workspace: Path | None,
    skills: tuple[Path, ...],
    allow: tuple[str, ...],
    no_mcp: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Talk to an agent, which is made if it does not exist.

    Piped input is one message, and comes before the text of -p.
    """
    is_interactive = prompt is None and not as_json and sys.stdin is not None and sys.stdin.isatty()
    text = "" if is_interactive else with_piped_input(prompt)

    from localmem.agent.agent import Agent
    from localmem.cli.acting import toolkits
    from localmem.cli.turns import show_reminders, show_turn
    from localmem.models.catalogue import find_embedder
    from localmem.models.pull import pull

    name = (last_agent() or "default") if agent is None else agent
    with (
        toolkits(files, workspace, skills, allow, allows_all=yes, with_mcp=not no_mcp) as tools,
        Agent.open(name, model, tools) as opened,
    ):
        opened.memory.claim()
        pull(find_embedder())
        if is_interactive:
            from localmem.cli.repl import converse

            pull(opened.model_spec)
            return converse(opened)
        if sys.stderr.isatty():  # else nobody might see them, and they would count as given
            with redirect_stdout(sys.stderr):
                show_reminders(opened)
        return echo_json(asdict(opened.send(text))) if as_json else show_turn(opened, text)

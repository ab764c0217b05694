"""`localmem chat`: talk to an agent."""

import sys
from dataclasses import asdict

import click

from localmem.cli.inputs import with_piped_input
from localmem.cli.options import agent_option, echo_json, json_option, model_option
from localmem.memory.agents import last_agent


@click.command()
@agent_option
@model_option
@click.option("-p", "--prompt", metavar="TEXT", help="Answer TEXT and exit.")
@json_option
def chat(agent: str | None, model: str | None, prompt: str | None, as_json: bool) -> None:
    """Talk to an agent, which is made if it does not exist.

    Piped input is one message, and comes before the text of -p.
    """
    is_interactive = prompt is None and not as_json and sys.stdin is not None and sys.stdin.isatty()
    text = "" if is_interactive else with_piped_input(prompt)

    from localmem.agent.agent import Agent
    from localmem.cli.turns import show_turn
    from localmem.models.catalogue import find_embedder
    from localmem.models.pull import pull

    with Agent.open((last_agent() or "default") if agent is None else agent, model) as opened:
        opened.memory.claim()
        pull(find_embedder())
        if is_interactive:
            from localmem.cli.repl import converse

            pull(opened.model_spec)
            converse(opened)
        elif as_json:
            echo_json(asdict(opened.send(text)))
        else:
            show_turn(opened, text)

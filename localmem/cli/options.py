"""Flags and output that commands share."""

import json

import click

model_option = click.option(
    "-m", "--model", metavar="MODEL", help="A catalogue name, a .gguf file, or hf.co/USER/REPO[:QUANT]."
)
agent_option = click.option("-a", "--agent", metavar="AGENT", help="The agent. Default: the last one used.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
yes_option = click.option("-y", "--yes", is_flag=True, help="Do not ask for confirmation.")


def echo_json(value: object) -> None:
    click.echo(json.dumps(value, ensure_ascii=False, default=str))

"""`localmem call` and `localmem grammar`: the decoder and the compiler, with no agent."""

from dataclasses import asdict
from typing import Any, BinaryIO

import click

from localmem.cli.inputs import read_json, with_piped_input
from localmem.cli.options import echo_json, json_option, model_option
from localmem.cli.terminal import printable
from localmem.errors import LocalmemError, suggest

_FILE = click.File("rb")


@click.command()
@click.argument("text", required=False)
@click.option("--tools", "tools_file", type=_FILE, help="A JSON file of function definitions.")
@click.option("--schema", "schema_file", type=_FILE, help="A JSON Schema that the answer must fit.")
@click.option(
    "--tool-choice", default="auto", show_default=True, help="auto, required, none or a tool's name."
)
@click.option("-s", "--system", help="A system message.")
@click.option("-t", "--temperature", type=float, help="Default: the model's entry in models.toml.")
@click.option("--max-tokens", type=click.IntRange(min=1), default=512, show_default=True)
@click.option("--seed", type=int)
@model_option
@json_option
def call(
    text: str | None,
    tools_file: BinaryIO | None,
    schema_file: BinaryIO | None,
    system: str | None,
    model: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Ask a model once. Prints its text, and each call as a line of JSON."""
    from localmem.inference.tools import compile_cached, read_tools

    # Everything that can be refused is refused before the model is loaded, or downloaded.
    tools = read_tools(_tool_list(read_json(tools_file), tools_file.name)) if tools_file else []
    schema = read_json(schema_file) if schema_file else None
    for tool in tools:
        tool.compile()
    if schema_file:
        compile_cached(schema, closed=False)
    messages = [{"role": "system", "content": system}] if system else []
    messages.append({"role": "user", "content": with_piped_input(text)})

    from localmem.inference.model import Model

    with Model.load(model) as loaded:
        for result in loaded.stream(messages, tools, schema=schema, **options):
            if isinstance(result, str) and not as_json:
                click.echo(printable(result), nl=False)
    assert not isinstance(result, str)
    if as_json:
        echo_json(asdict(result))
        return
    if result.text:
        click.echo()
    for made in result.calls:
        echo_json(asdict(made))
    if result.truncated:
        raise LocalmemError("The answer was cut short, so it may not be what was meant. Raise --max-tokens.")


@click.command()
@click.argument("file", type=_FILE)
@click.option("--format", "format_name", help="Spell calls as this model family does, as in models.toml.")
def grammar(file: BinaryIO, format_name: str | None) -> None:
    """Print the GBNF for FILE, which holds a JSON Schema or function definitions.

    What no grammar can express is named on stderr.
    """
    from localmem.grammar import to_gbnf
    from localmem.inference.formats import FORMATS, calls_gbnf
    from localmem.inference.tools import compile_cached, read_tools

    if format_name is not None and format_name not in FORMATS:
        raise LocalmemError(f"There is no format {format_name!r}. {suggest(format_name, FORMATS)}")
    document = read_json(file)
    if format_name or _holds_tools(document):
        tools = read_tools(_tool_list(document, file.name))
        compiled = {tool.name: schema for tool in tools if (schema := tool.compile())}
        click.echo(calls_gbnf(compiled, format_name).rstrip())
    else:
        compiled = {"": compile_cached(document, closed=False)}
        click.echo(to_gbnf(compiled[""].tree).rstrip())
    for name, schema in compiled.items():
        for gap in schema.unenforced:
            place = f"{gap.pointer or '/'} of the tool {name!r}" if name else gap.pointer or "/"
            click.echo(printable(f"The grammar does not enforce {gap.keyword} at {place}."), err=True)


def _holds_tools(document: object) -> bool:
    if not isinstance(document, dict):
        return isinstance(document, list)
    if document.keys() & {"$schema", "$ref", "properties"} or document.get("type", "function") != "function":
        return False
    return bool(document.keys() & {"tools", "functions", "function", "name"})


def _tool_list(document: Any, name: str) -> list[Any]:
    """A list of definitions, one definition, or a request body or MCP listing that holds a list."""
    if isinstance(document, dict):
        document = document.get("tools", document.get("functions", [document]))
    if not isinstance(document, list) or not document:
        raise LocalmemError(f'{name} holds no tools. Write it like [{{"name": "f", "parameters": {{...}}}}].')
    return document

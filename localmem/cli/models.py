"""`localmem pull` and `localmem models`."""

from typing import Any

import click

from localmem.cli.options import echo_json, json_option
from localmem.models import pull as cache
from localmem.models.catalogue import Catalogue, ModelSpec, load_catalogue, user_file
from localmem.progress import size_text


@click.command()
@click.argument("names", metavar="[MODEL]...", nargs=-1)
def pull(names: tuple[str, ...]) -> None:
    """Download models, and the embedder, for use offline.

    MODEL is a catalogue name or hf.co/USER/REPO[:QUANT]; with none, the default model is pulled.
    An interrupted pull resumes. Prints the path of each model.
    """
    catalogue = load_catalogue()
    specs = [catalogue.find(name) for name in names or [None]]  # a misspelt name fails before any download
    for spec in specs:
        click.echo(cache.pull(spec))
    cache.pull(catalogue.embedder)


@click.command()
@json_option
def models(as_json: bool) -> None:
    """List the catalogue and what has been pulled."""
    rows = _rows(load_catalogue())
    if as_json:
        echo_json(rows)
        return
    width = max(len(row["name"]) for row in rows)
    click.echo(f"  {'NAME':{width}}  {'SIZE':>7}  {'PULLED':6}  DESCRIPTION")
    for row in rows:
        mark, pulled = "*" if row["default"] else " ", "yes" if row["path"] else "no"
        size = size_text(row["bytes"]) if row["bytes"] else "?"
        click.echo(f"{mark} {row['name']:{width}}  {size:>7}  {pulled:6}  {row['description']}".rstrip())
    click.echo(f"\n* is the default. Add or change models in {user_file()}", err=True)


def _rows(catalogue: Catalogue) -> list[dict[str, Any]]:
    return [_row(spec, catalogue.find(None)) for spec in cache.known_models(catalogue)]


def _row(spec: ModelSpec, default: ModelSpec) -> dict[str, Any]:
    path = cache.pulled_path(spec)
    return {
        "name": spec.name,
        "default": spec == default,
        "source": spec.path or f"hf.co/{spec.repo}",
        "path": path,
        "bytes": cache.weights_size(path) if path else spec.size and round(spec.size.gb * 1e9),
        "description": spec.description,
    }

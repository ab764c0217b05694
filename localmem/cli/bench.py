"""`localmem bench`: a leaderboard of models on this machine."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from localmem.cli.options import echo_json, json_option
from localmem.cli.terminal import printable
from localmem.errors import LocalmemError
from localmem.paths import home

if TYPE_CHECKING:
    from localmem.bench.cases import Suite
    from localmem.bench.leaderboard import Leaderboard

_OF_A_RUN = ("models", "suites", "only", "lines", "limit", "seed", "shard")


def _limit(_: click.Context, __: click.Parameter, given: str) -> int | None:
    if not re.fullmatch(r"all|[1-9][0-9]{0,8}", given):
        raise click.BadParameter(f"{given!r} is no number of cases. Give one from 1 up, or 'all'.")
    return None if given == "all" else int(given)


def _shard(_: click.Context, __: click.Parameter, given: str | None) -> tuple[int, int] | None:
    if given is None:
        return None
    if (found := re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", given)) and 1 <= int(found[1]) <= int(found[2]):
        return int(found[1]), int(found[2])
    raise click.BadParameter(f"{given!r} is no shard. Count from 1, as in 1/4 to 4/4.")


@click.command()
@click.argument("names", metavar="[MODEL]...", nargs=-1)
@click.option("-m", "--model", "models", metavar="MODEL", multiple=True, help="The same as an argument.")
@click.option(
    "-s",
    "--suite",
    "suites",
    metavar="SUITE",
    multiple=True,
    default=["memory"],
    help="memory (the default), workspace, bfcl, bfcl=PATH, locomo=PATH, or a file of cases. Repeatable.",
)
@click.option("--only", metavar="A,B", multiple=True, help="Only these categories.")
@click.option("--lines", type=click.Choice(["odd", "even", "all"]), default="odd", help="Of BFCL's files.")
@click.option("--limit", metavar="N|all", default="24", callback=_limit, help="Cases a suite. Default: 24.")
@click.option("--seed", type=int, default=0, help="Draws another sample.")
@click.option("--shard", metavar="I/N", callback=_shard, help="Run only this part of the sample.")
@click.option("--merge", is_flag=True, help="Run nothing, and report on the results folders given.")
@click.option("-o", "--out", type=click.Path(file_okay=False, path_type=Path), help="The results folder.")
@json_option
def bench(
    names: tuple[str, ...],
    models: tuple[str, ...],
    suites: tuple[str, ...],
    only: tuple[str, ...],
    lines: str,
    limit: int | None,
    seed: int,
    shard: tuple[int, int] | None,
    merge: bool,
    out: Path | None,
    as_json: bool,
) -> None:
    """Rank models by how well and how fast they call functions, with and without the grammar.

    MODEL is a catalogue name, a .gguf file, a folder of them, or hf.co/USER/REPO[:QUANT]. With none, every
    pulled model runs. The same command resumes a run. The exit status is 1 if any model could not finish.
    """
    from localmem.bench.choosing import choose_cases
    from localmem.bench.report import files, text
    from localmem.bench.suites import load_suite

    folder = (out or home() / "bench").expanduser()
    if merge:
        leaderboard = _merge([Path(name).expanduser() for name in names] or [folder])
    else:
        categories = [name.strip() for listed in only for name in listed.split(",")]
        chosen = choose_cases([load_suite(suite, lines) for suite in suites], categories, limit, seed, shard)
        leaderboard = _run([*names, *models], chosen, folder, "-{}-of-{}".format(*shard) if shard else "")
    if as_json:
        echo_json(text.summary(leaderboard))
    elif leaderboard.boards:
        click.echo(printable(text.terminal(leaderboard)))
    if shard:
        click.echo(f"\nWhen every shard has run: localmem bench --merge {folder}", err=True)
    elif leaderboard.boards:
        click.echo(f"\nEach case: {files.write_reports(leaderboard, folder).absolute().as_uri()}", err=True)
    if leaderboard.failed:
        raise SystemExit(1)


def _run(names: Sequence[str], suites: Sequence[Suite], folder: Path, part: str) -> Leaderboard:
    from localmem.bench.choosing import choose_models
    from localmem.bench.leaderboard import rank
    from localmem.bench.running import run_apart

    specs = choose_models(names)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    runs, failed = [], {}
    for spec in specs:
        try:
            runs.append(run_apart(spec, suites, folder, part))
        except (LocalmemError, OSError) as error:
            failed[spec.name] = str(error)
            click.echo(printable(f"{spec.name} did not finish. {error}"), err=True)
        except KeyboardInterrupt:
            click.echo("\nStopped. Finished cases are kept, and the same command does the rest.", err=True)
            raise SystemExit(130) from None
    return rank(runs, failed)


def _merge(places: Sequence[Path]) -> Leaderboard:
    from localmem.bench.leaderboard import rank
    from localmem.bench.runs import read_run, run_files

    context = click.get_current_context()
    if any(context.get_parameter_source(name) is ParameterSource.COMMANDLINE for name in _OF_A_RUN):
        raise click.UsageError("--merge reports on all that it is given. Give only folders, --out or --json.")
    if empty := [place for place in places if not run_files(place)]:
        raise LocalmemError(f"{empty[0]} holds no runs. Give the folder that was a run's --out.")
    return rank((read_run(file) for place in places for file in run_files(place)), {})

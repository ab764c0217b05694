"""Which models and which cases a command means."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from localmem.bench.cases import Suite, sample, shard
from localmem.errors import LocalmemError, suggest
from localmem.models.catalogue import ModelSpec, load_catalogue
from localmem.models.choose import gguf_models
from localmem.models.pull import pulled_hub_names, pulled_path


def choose_models(names: Sequence[str]) -> list[ModelSpec]:
    """A folder stands for the GGUF files in it. No name stands for every model that has been pulled."""
    catalogue = load_catalogue()
    if names:
        given = (name if name in catalogue.models else one for name in names for one in _unfolded(name))
        return list(dict.fromkeys(map(catalogue.find, given)))
    pulled: dict[Path | None, ModelSpec] = {}
    for spec in map(catalogue.find, [*catalogue.models, catalogue.default, *pulled_hub_names()]):
        pulled.setdefault(pulled_path(spec), spec)
    return [spec for path, spec in pulled.items() if path] or [catalogue.find(None)]


def choose_cases(
    suites: Sequence[Suite], only: Sequence[str], limit: int | None, seed: int, part: tuple[int, int] | None
) -> list[Suite]:
    """`only` names categories. A suite that has none of them is taken whole."""
    names = [suite.name for suite in suites]
    if twice := [name for name in names if names.count(name) > 1]:
        raise LocalmemError(f"Two suites are called {twice[0]!r}. Rename one, or give it once.")
    known = dict.fromkeys(case.category for suite in suites for case in suite.cases)
    if unknown := [category for category in only if category not in known]:
        raise LocalmemError(f"There is no category {unknown[0]!r}. {suggest(unknown[0], known)}")
    chosen = []
    for suite in suites:
        cases = sample([case for case in suite.cases if case.category in only] or suite.cases, limit, seed)
        chosen.append(Suite(suite.name, shard(cases, *part) if part else cases))
    return chosen


def _unfolded(name: str) -> Iterator[str | Path]:
    folder = Path(name).expanduser()
    if not folder.is_dir():
        yield name
        return
    found = {str(path): path for path in sorted(folder.rglob("*.[gG][gG][uU][fF]"))}
    if not (models := gguf_models(found)):
        raise LocalmemError(f"{folder} has no .gguf model in it. Check the path.")
    yield from (found[model] for model in models)

"""Finds a model in the cache, or fetches it there.

A repository's folder holds one folder for each finished model. Work in progress lies under `.partial`,
and becomes a finished model by a single rename.
"""

import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from localmem.errors import LocalmemError, suggest
from localmem.models.catalogue import Catalogue, EmbedderSpec, ModelSpec
from localmem.models.choose import (
    EMBEDDER_FOLDER,
    SOLE_MODEL_FOLDER,
    gguf_models,
    matching_ggufs,
    quant_of,
    shards,
)
from localmem.paths import cache
from localmem.progress import say, size_text

_PARTIAL = ".partial"

downloads_forbidden = threading.Event()  # set by a process that acts on others' requests


def pulled_path(spec: ModelSpec | EmbedderSpec) -> Path | None:
    """The GGUF file (the first, if it is split) or the embedder's folder. Never uses the network."""
    if isinstance(spec, EmbedderSpec):
        folder = spec.path or _repo_folder(spec) / EMBEDDER_FOLDER
        return folder if folder.is_dir() else None
    candidates = [spec.path] if spec.path else _cached_matches(spec)
    if len(candidates) != 1:
        return None
    files = model_files(candidates[0])
    return files[0] if all(file.is_file() for file in files) else None


def pulled_hub_names() -> list[str]:
    """An hf.co name for each model in the cache."""
    names = []
    for folder in sorted(_models_folder().glob("*/*/")):
        files = _finished_ggufs(folder)
        for name in gguf_models(files):
            quant = quant_of(name)
            unique = quant and matching_ggufs(files, None, quant) == [name]
            names.append(f"hf.co/{folder.parent.name}/{folder.name}:{quant if unique else name}")
    return names


def known_models(catalogue: Catalogue) -> list[ModelSpec]:
    """Those of the catalogue, and those pulled from the hub that it lacks."""
    default = catalogue.find(None)
    specs = list({**catalogue.models, default.name: default}.values())
    listed = {*map(pulled_path, specs), None}
    return specs + [
        spec for spec in map(catalogue.find, pulled_hub_names()) if pulled_path(spec) not in listed
    ]


def weights_size(path: Path) -> int:
    return sum(file.stat().st_size for file in model_files(path))


def model_files(path: Path) -> list[Path]:
    """Every shard of the GGUF model that `path` belongs to."""
    return [path.with_name(name) for name in shards(path.name)]


def pull(spec: ModelSpec | EmbedderSpec) -> Path:
    """Like `pulled_path`, but first downloads, and if need be converts, what is missing."""
    if path := pulled_path(spec):
        return path
    if spec.path:
        raise _not_found(spec, spec.path)
    if downloads_forbidden.is_set():
        raise LocalmemError(
            f"{spec.name} is not here, and a request starts no download. Run `localmem pull`."
        )
    with _lock(spec):
        if not pulled_path(spec):  # else the process that held the lock has pulled it
            _fetch(spec)
    if path := pulled_path(spec):
        return path
    raise LocalmemError(f"Several files in {_repo_folder(spec)} match {spec.name}. Name one in models.toml.")


def _fetch(spec: ModelSpec | EmbedderSpec) -> None:
    from localmem.models.plans import plan_pull

    plan = plan_pull(spec)
    finished = _repo_folder(spec) / plan.folder_name
    work = _repo_folder(spec) / _PARTIAL / plan.folder_name
    work.mkdir(parents=True, exist_ok=True)
    plan.clear_leftovers(work)
    have = sum(file.bytes_in(work / plan.DOWNLOADS) for file in plan.files)
    needed, free = plan.peak_size - have, shutil.disk_usage(work).free
    if needed > free:
        raise LocalmemError(
            f"{spec.name} needs {size_text(needed)} of disk, and {cache()} has {size_text(free)} free. "
            "Make room, or set LOCALMEM_CACHE to a larger disk."
        )
    what = "the embedder" if isinstance(spec, EmbedderSpec) else spec.name
    say(f"Pulling {what}: {plan.summary}" + (f" ({size_text(have)} is here already)" if have else ""))
    result = plan.run(work)
    shutil.rmtree(finished, ignore_errors=True)  # a model that has lost a file
    result.rename(finished)
    shutil.rmtree(work)


def _models_folder() -> Path:
    return cache().absolute() / "models"


def _repo_folder(spec: ModelSpec | EmbedderSpec) -> Path:
    return _models_folder() / str(spec.repo)


def _finished_ggufs(repo_folder: Path, model_folders: str = "[!.]*") -> dict[str, Path]:
    """Keyed by their names in the repository."""
    return {
        path.relative_to(folder).as_posix(): path
        for folder in repo_folder.glob(f"{model_folders}/")
        for path in folder.rglob("*.[gG][gG][uU][fF]")
    }


def _cached_matches(spec: ModelSpec) -> list[Path]:
    files = _finished_ggufs(_repo_folder(spec))
    names = matching_ggufs(files, spec.file, spec.quant)
    if not (names or spec.file or spec.quant):
        names = gguf_models(_finished_ggufs(_repo_folder(spec), SOLE_MODEL_FOLDER))
    return [files[name] for name in names]


@contextmanager
def _lock(spec: ModelSpec | EmbedderSpec) -> Iterator[None]:
    from filelock import FileLock, Timeout

    lock = FileLock(cache() / "locks" / f"{spec.repo}.lock")
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        say(f"Waiting for another pull from {spec.repo} to finish")
        held = lock.acquire()
    with held:
        yield


def _not_found(spec: ModelSpec | EmbedderSpec, path: Path) -> LocalmemError:
    if isinstance(spec, EmbedderSpec):
        return LocalmemError(f"The embedder's folder {path} does not exist. Correct its name in models.toml.")
    missing = next(file for file in model_files(path) if not file.is_file())
    if path.is_file():
        return LocalmemError(f"{missing} is missing. Put all the parts of a split model in one folder.")
    neighbours = sorted(file.name for file in path.parent.glob("*.gguf") if file.is_file())
    hint = suggest(path.name, neighbours) if neighbours else "Check the path."
    return LocalmemError(f"There is no file {path}. {hint}")

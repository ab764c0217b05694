"""Picks the files to use out of a repository's listing. Pure functions of names."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

from localmem.errors import LocalmemError, suggest

DEFAULT_QUANT = "Q4_K_M"

# Folders in the cache. The second tells a later run, offline, that the repository has no other model.
EMBEDDER_FOLDER = "embedder"
SOLE_MODEL_FOLDER = "sole-model"

_SHARD = re.compile(r"-\d{5}-of-(\d{5})\.gguf$")
_NOT_A_MODEL = re.compile(r"(^|[/._-])mmproj|imatrix[^/._-]*\.gguf$", re.IGNORECASE)
_QUANT_IN_NAME = re.compile(r"(?<![A-Z0-9])(?:[IT]?Q\d(?:_[A-Z0-9]+)*|B?F16|F32|MXFP4)(?![A-Z0-9])")


def shards(name: str) -> list[str]:
    """Every file of the GGUF model that `name` belongs to, in order."""
    if not (match := _SHARD.search(name)):
        return [name]
    count = max(int(match[1]), 1)
    return [f"{name[: match.start()]}-{number:05}-of-{match[1]}.gguf" for number in range(1, count + 1)]


def stem(name: str) -> str:
    """A folder name for the GGUF model that `name` belongs to."""
    return _SHARD.sub(".gguf", name)[: -len(".gguf")].replace("/", "--").lstrip(".")


def quant_of(name: str) -> str | None:
    """The last quantisation in a file's name: model-bf16-Q4_0.gguf is Q4_0."""
    quants = _QUANT_IN_NAME.findall(name.upper())
    return quants[-1] if quants else None


def gguf_models(names: Collection[str]) -> list[str]:
    """The first file of each language model among `names`."""
    return sorted({shards(n)[0] for n in names if n.lower().endswith(".gguf") and not _NOT_A_MODEL.search(n)})


def matching_ggufs(names: Collection[str], file: str | None, quant: str | None) -> list[str]:
    """The models that answer a request. More than one means that the request is ambiguous."""
    if file:
        return [name for name in shards(file)[:1] if name in names]
    quant = (quant or DEFAULT_QUANT).upper()
    if _QUANT_IN_NAME.fullmatch(quant):
        return [name for name in gguf_models(names) if quant_of(name) == quant]
    whole_word = re.compile(rf"(?<![A-Z0-9]){re.escape(quant)}(?![A-Z0-9_])")  # such as UD-Q4_K_XL or fp16
    return [name for name in gguf_models(names) if whole_word.search(name.upper())]


def choose_gguf(repo: str, names: Collection[str], file: str | None, quant: str | None) -> list[str]:
    """The files of the one model that answers a request."""
    found, models = matching_ggufs(names, file, quant), gguf_models(names)
    if not file and not quant and len(models) == 1:
        found = models
    if len(found) > 1:
        raise LocalmemError(
            f"{repo} has several such files: {', '.join(found)}. "
            "Name one, as hf.co/USER/REPO:FILE or with `file` in models.toml."
        )
    if not found:
        wanted = file or (quant or DEFAULT_QUANT).upper()
        quants = [] if file else sorted({quant for name in models if (quant := quant_of(name))})
        raise LocalmemError(f"{repo} has no {wanted}. {suggest(wanted, quants or models)}")
    if missing := [name for name in shards(found[0]) if name not in names]:
        raise LocalmemError(f"{repo} lacks {missing[0]}, a part of that model. Choose another file.")
    return shards(found[0])


def embedder_files(names: Collection[str], module_folders: Collection[str]) -> list[str]:
    """What sentence-transformers reads: each module's settings, and one copy of its weights."""
    wanted: list[str] = []
    for folder in sorted({"", *module_folders}):
        files = [path for path in map(PurePosixPath, names) if path.parent == PurePosixPath(folder)]
        weights = [path for path in files if re.fullmatch(r"model(-\d+-of-\d+)?\.safetensors", path.name)]
        weights = weights or [path for path in files if path.match("pytorch_model*.bin")]
        settings = [path for path in files if path.suffix in (".json", ".txt", ".model", ".jinja")]
        wanted += map(str, settings + weights)
    return wanted

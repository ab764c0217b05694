"""The built-in models.toml with the user's own laid over it, and the names that pick a model."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from localmem.errors import LocalmemError, suggest
from localmem.models.keys import Table, matching, number, one_of, record, rules_of, shares, text, truth, whole
from localmem.paths import home
from localmem.settings import read_toml

CALL_FORMATS = ("smollm2", "hermes", "llama3", "mistral", "mistral-args", "airoboros", "generic")
KV_CACHE_BITS = {"f16": 16.0, "q8_0": 8.5, "q4_0": 4.5}
DEFAULT_WINDOW = 8192
ASIDE_WINDOW = 1024

_REPO = r"\w[\w.-]{0,95}/\w[\w.-]{0,95}"
_QUANT = r"\w[\w.-]{0,63}"
_GGUF = r"(?i:[^\0]+\.gguf)"
_HUB_PREFIX = r"(?:https://)?(?:hf|huggingface)\.co/"
_FOLDER = r"(?:[/.~]|[A-Za-z]:[\\/])[^\0]*"

# A key that says where a model comes from displaces those of the built-in entry that would contradict it.
_DISPLACES = {
    "path": ("repo", "file", "quant", "size", "description"),
    "repo": ("path", "file", "size", "description"),
    "file": ("quant", "size"),
    "quant": ("file", "size"),
}
_CONFLICTS = (("path", "repo"), ("path", "file"), ("path", "quant"), ("file", "quant"))


@dataclass(frozen=True)
class Sampling:
    temperature: Annotated[float, number(0, 10)] = 0.0
    top_k: Annotated[int, whole(0, 1_000_000)] = 40
    top_p: Annotated[float, number(0, 1)] = 0.95
    min_p: Annotated[float, number(0, 1)] = 0.05


@dataclass(frozen=True)
class Size:
    """What decides a model's need for memory. The catalogue states it so that it is known before a pull."""

    gb: Annotated[float, number(0.001, 100_000)]
    layers: Annotated[int, whole(1, 9999)]
    kv_width: Annotated[int, whole(1, 1_000_000)]  # KV heads times the width of a head


@dataclass(frozen=True)
class ModelSpec:
    """A model and how to run it. Each `Annotated` field is a key of models.toml."""

    name: str
    description: Annotated[str, text] = ""
    path: Annotated[Path | None, matching(_GGUF, "the path of a .gguf file")] = None
    repo: Annotated[str | None, matching(_REPO, 'a hub repository, as in "user/repo"')] = None
    file: Annotated[str | None, matching(_GGUF, "the name of a .gguf file in the repository")] = None
    quant: Annotated[str | None, matching(_QUANT, 'a quantisation such as "Q4_K_M"')] = None
    size: Annotated[Size | None, record(Size)] = None
    context: Annotated[int | None, whole(256, 1 << 24)] = None
    call_format: Annotated[str | None, one_of(CALL_FORMATS)] = None
    chat_template: Annotated[str | None, text] = None
    calibrated: Annotated[bool, truth] = True
    max_tools: Annotated[int | None, whole(1, 1000)] = None
    memory: Annotated[str, one_of(("guided", "explicit"))] = "guided"
    sampling: Annotated[Sampling, Table(rules_of(Sampling))] = Sampling()
    threads: Annotated[int | None, whole(1, 512)] = None
    gpu_layers: Annotated[int, whole(-1, 9999)] = -1
    gpu_split: Annotated[tuple[float, ...], shares] = ()
    kv_cache: Annotated[str, one_of(KV_CACHE_BITS)] = "f16"

    def window(self, trained: int) -> int:
        """The context size, for a model trained on `trained` tokens."""
        return self.context or min(trained, DEFAULT_WINDOW)


@dataclass(frozen=True)
class EmbedderSpec:
    """A sentence-transformers model. Its name is a hub repository, or the absolute path of a folder."""

    name: Annotated[str, matching(f"{_FOLDER}|{_REPO}", '"user/repo", or a folder as in "./embedder"')]
    query_prefix: Annotated[str, text] = ""
    passage_prefix: Annotated[str, text] = ""

    @property
    def path(self) -> Path | None:
        return Path(self.name) if Path(self.name).is_absolute() else None

    @property
    def repo(self) -> str | None:
        return None if self.path else self.name


@dataclass(frozen=True)
class Catalogue:
    default: str
    models: dict[str, ModelSpec]
    embedder: EmbedderSpec

    def find(self, name: str | Path | None) -> ModelSpec:
        if isinstance(name, Path):
            return _local(name)
        name = self.default if name is None else name
        if name in self.models:
            return self.models[name]
        if re.match(_HUB_PREFIX, name):
            return _on_hub(name)
        if re.fullmatch(_GGUF, name):
            return _local(Path(name))
        hint = suggest(name.lower(), self.models)
        if "/" in name:
            hint = "Give the path of a .gguf file, or hf.co/USER/REPO[:QUANT] for a model on the hub."
        raise LocalmemError(f"There is no model called {name!r}. {hint}")


def find_model(name: str | Path | None = None) -> ModelSpec:
    """The default model, a catalogue name, the path of a .gguf file, or hf.co/user/repo[:quant]."""
    return load_catalogue().find(name)


def find_embedder() -> EmbedderSpec:
    return load_catalogue().embedder


def user_file() -> Path:
    return home() / "models.toml"


def load_catalogue() -> Catalogue:
    # A wheel carries the file inside this package; a checkout keeps it at the root.
    here = Path(__file__)
    packaged = here.with_name("models.toml")
    built_in = _read(packaged if packaged.exists() else here.parents[2] / "models.toml")
    path = user_file().absolute()
    try:
        return _build(_overlay(built_in, _read(path)) if path.exists() else built_in, path.parent)
    except LocalmemError as error:
        raise LocalmemError(f"{path}: {error}") from None


def _absolute(path: str | Path, folder: Path = Path()) -> Path:
    # Links are kept: llama.cpp finds the shards of a split file by the first one's name.
    try:
        return (folder / Path(path).expanduser()).absolute()
    except RuntimeError:
        raise LocalmemError(f"{str(path)!r} starts with no known user's home. Give the full path.") from None


def _local(path: Path) -> ModelSpec:
    path = _absolute(path)
    if not re.fullmatch(_GGUF, path.name):
        raise LocalmemError(f"{path} is not a .gguf file. Give a GGUF file, under a name that ends in .gguf.")
    return ModelSpec(str(path), path=path)


def _on_hub(name: str) -> ModelSpec:
    match = re.fullmatch(f"{_HUB_PREFIX}({_REPO})/?(?::({_QUANT}|{_GGUF}))?", name)
    if not match:
        raise LocalmemError(f"{name!r} is not a hub model. Write hf.co/USER/REPO or hf.co/USER/REPO:QUANT.")
    repo, quant = match.groups()
    if quant and quant.lower().endswith(".gguf"):
        return ModelSpec(f"hf.co/{repo}:{quant}", repo=repo, file=quant)
    return ModelSpec(f"hf.co/{repo}:{quant}" if quant else f"hf.co/{repo}", repo=repo, quant=quant)


def _entries(key: str, value: Any) -> Any:
    entries = value if isinstance(value, dict) else {}
    for name, entry in entries.items():
        for tail, inner in entry.items() if isinstance(entry, dict) else ():
            if tail[:1].isdigit() and isinstance(inner, dict):
                raise LocalmemError(f'a name with a dot needs quotes. Write [{key}."{name}.{tail}"].')
    return Table(dict.fromkeys(entries, Table(rules_of(ModelSpec))))(key, value)


def _read(path: Path) -> Any:
    return Table({"default": text, "embedder": Table(rules_of(EmbedderSpec)), "models": _entries})(
        "", read_toml(path)
    )


def _overlay(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    displaced = {
        old for key, new in changes.items() if isinstance(new, str) for old in _DISPLACES.get(key, ())
    }
    merged = {key: value for key, value in base.items() if key not in displaced}
    for key, value in changes.items():
        merged[key] = _overlay(merged.get(key, {}), value) if isinstance(value, dict) else value
    return merged


def _build(document: dict[str, Any], folder: Path) -> Catalogue:
    models: dict[str, ModelSpec] = {}
    for name, entry in document["models"].items():
        if "path" in entry:
            entry["path"] = _absolute(entry["path"], folder)
        elif "repo" not in entry:
            hint = f"To change an existing model, use its name. {suggest(name, models)}"
            raise LocalmemError(f"the new model {name!r} needs a path or a repo. {hint}")
        for key, other in _CONFLICTS:
            if key in entry and other in entry:
                raise LocalmemError(f"the model {name!r} has both {key} and {other}. Keep one.")
        models[name] = ModelSpec(name, **{**entry, "sampling": Sampling(**entry.get("sampling", {}))})

    embedder, default = document["embedder"], document["default"]
    if re.fullmatch(_FOLDER, embedder["name"]):
        embedder["name"] = str(_absolute(embedder["name"], folder))
    if default not in models and re.fullmatch(_GGUF, default) and not re.match(_HUB_PREFIX, default):
        default = str(_absolute(default, folder))
    catalogue = Catalogue(default, models, EmbedderSpec(**embedder))
    catalogue.find(default)  # a misspelt default is reported with the file's name
    return catalogue

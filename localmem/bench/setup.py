"""What a run records of the model, the software and the machine."""

import hashlib
import json
import platform
from dataclasses import asdict
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

from localmem.bench.runs import Setup
from localmem.models.catalogue import ModelSpec
from localmem.models.hardware import probe_hardware, usable_cores
from localmem.models.pull import model_files, pull, weights_size

_SOURCE_KEYS = ("name", "description", "path", "repo", "file", "quant", "size")  # the hash stands for these
_DECISIVE = ("agent", "bench", "grammar", "inference", "memory")


def short_name(spec: ModelSpec) -> str:
    return spec.path.stem if spec.path and spec.name == str(spec.path) else spec.name.rpartition("/")[2]


def describe(spec: ModelSpec) -> Setup:
    path, hardware = pull(spec), probe_hardware()
    settings = {key: value for key, value in asdict(spec).items() if key not in _SOURCE_KEYS}
    return Setup(
        model=short_name(spec),
        sha256=list(map(_sha256, model_files(path))),
        bytes=weights_size(path),
        settings=json.loads(json.dumps(settings)),
        versions={
            "localmem": f"{version('localmem')}+{_code()}",
            "llama-cpp-python": version("llama-cpp-python"),
        },
        hardware={
            "cpu": hardware.cpu,
            "cores": usable_cores(),
            "cpu_features": hardware.cpu_features,
            "ram_gb": round(hardware.ram.total / 1e9),
            "gpus": [gpu.name for gpu in hardware.gpus],
            "back_ends": hardware.back_ends,
            "system": f"{platform.system()} {platform.machine()}",
            "python": ".".join(platform.python_version_tuple()[:2]),
        },
        started=datetime.now().astimezone().isoformat(timespec="seconds"),
    )


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _code() -> str:
    """A hash of the code that can change a result, since two clones may share a version number."""
    package = Path(__file__).parents[1]
    files = sorted(file for part in _DECISIVE for file in (package / part).rglob("*.py"))
    texts = (file.read_text(encoding="utf-8") for file in files if file.parent.name != "report")
    return hashlib.sha256("".join(texts).encode()).hexdigest()[:8]

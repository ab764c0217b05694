"""Checks offload, `doctor`'s estimate, the guarantee and the speed on a GPU, with random weights.

    python -m benchmarks.gpu --models DIR --shape 70b SCHEMAS.jsonl.gz ...

`--models` is llama.cpp's folder of that name, which has Llama 3's vocabulary and template.
The model is written to `--folder`, and kept there. The 70b shape takes 40 GB.
"""

import argparse
import json
import logging
import multiprocessing
import platform
import re
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from importlib.metadata import version
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import gpu_speed, guarantee
from benchmarks.random_model import Shape, write_large_model
from localmem import LocalmemError, Model
from localmem.memory.embedder import load_embedder
from localmem.models.catalogue import ASIDE_WINDOW, DEFAULT_WINDOW, find_embedder, find_model
from localmem.models.fit import WORKING_BYTES, demands, footprint, remedy
from localmem.models.hardware import embedder_device, probe_hardware
from localmem.models.pull import pull

# Llama 3.2 1B, 3.1 8B and 3.3 70B, and one for trying this script.
SHAPES = {
    "tiny": Shape(2, 256, 256, 2, 1),
    "1b": Shape(16, 2048, 8192, 32, 8),
    "8b": Shape(32, 4096, 14336, 32, 8),
    "70b": Shape(80, 8192, 28672, 64, 8),
}
PLACEMENTS = {
    "default": {},
    "q8_0-cache": {"kv_cache": "q8_0"},
    "q4_0-cache": {"kv_cache": "q4_0"},
    "crowded": {},  # the GPU is filled until half the model fits, and `doctor`'s advice is taken
    "cpu": {"gpu_layers": 0},
}
BATCH_SIZES = (*range(1, 10), 12, 16, 17, 24, 32)


def measure(options: argparse.Namespace, path: Path, placement: str) -> tuple[dict[str, Any], np.ndarray]:
    """What one placement does, and its logits after a fixed prompt."""
    report: dict[str, Any] = {}
    settings = {"context": DEFAULT_WINDOW, **PLACEMENTS[placement]}
    if placement == "crowded":
        _ballast, settings["gpu_layers"], report["refusal"] = _crowd(path)
    spec, hardware = replace(find_model(path), **settings), probe_hardware()
    report["GB free"] = _gigabytes(_free())
    report["GB estimated"] = _gigabytes(sum(d.needed for d in demands(spec, footprint(spec), hardware)[1:]))
    report["GB used"] = used = {}

    def note_memory(stage: str) -> None:
        used[stage] = _gigabytes(sum(gpu.free for gpu in hardware.gpus) - _free())

    logger, log = logging.getLogger("localmem.llama"), BufferingHandler(sys.maxsize)
    logger.setLevel(logging.DEBUG)
    logger.addHandler(log)
    with guarantee.load_random_model(path, "llama3", options.models / "templates", **settings) as model:
        logger.setLevel(logging.NOTSET)
        text = "\n".join(record.getMessage() for record in log.buffer)
        report["layers on the GPU"] = "".join(re.findall(r"offloaded (\d+/\d+) layers", text))
        logits = model.engine.predict(gpu_speed.noise(64), 8)
        report |= _speed(model, placement)
        if requests := options.requests if placement == "default" else options.other_requests:
            schemas = guarantee.read_schemas(options.schemas)
            report["guarantee"] = guarantee.run(model, schemas, requests, f"{path.name} {placement}", 0.5)
        note_memory("model")
        model.aside.engine.predict(gpu_speed.noise(ASIDE_WINDOW // 8), 1)
        note_memory("and guided memory's cache")
        try:
            report["embedder"] = _check_embedder()
        except Exception as error:
            report["failed"] = repr(error)
        note_memory("and the embedder")
    return report, logits


def _speed(model: Model, placement: str) -> dict[str, Any]:
    if placement in ("crowded", "cpu"):
        return {
            "prompt tokens/s": gpu_speed.prompt_rate(model, gpu_speed.CONTEXT),
            "pass ms": gpu_speed.pass_costs(model, (1, 4, 16), repeats=1),
        }
    return {
        "prompt tokens/s": gpu_speed.prompt_rate(model, 4 * gpu_speed.CONTEXT),
        "pass ms": gpu_speed.pass_costs(model, BATCH_SIZES if placement == "default" else (1, 4), repeats=7),
        **({"generation": gpu_speed.generation(model)} if placement == "default" else {}),
    }


def _crowd(path: Path) -> tuple[object, int, str | None]:
    """What fills the GPU, the layers that `doctor` then advises, and the error from not heeding it."""
    import torch

    spec, refusal = find_model(path), None
    need = footprint(spec)
    excess = _free() - WORKING_BYTES - (need.weights + need.kv_cache) // 2
    ballast = torch.empty(max(excess, 0), dtype=torch.uint8, device=embedder_device())
    try:
        Model.load(path).close()
    except LocalmemError as error:
        refusal = str(error).replace(str(path), path.name)
    advice = re.search(r"gpu_layers = (\d+)", remedy(spec, need, probe_hardware()) or "")
    return ballast, int(advice[1]) if advice else -1, refusal


def _check_embedder() -> dict[str, Any]:
    from sentence_transformers import SentenceTransformer

    embedder = load_embedder()
    passages = [f"{number} " + "the tide turns at noon, " * (number % 20) for number in range(64)]
    vectors = embedder.embed_passages(passages)
    on_cpu = SentenceTransformer(str(pull(find_embedder())), device="cpu")
    difference = abs(vectors - on_cpu.encode(passages, normalize_embeddings=True)).max()
    return {
        "device": str(embedder._model.device),
        "largest difference from the CPU": float(f"{difference:.1e}"),
    }


def _free() -> int:
    return sum(gpu.free for gpu in probe_hardware().gpus)


def _gigabytes(size: int) -> float:
    return round(size / 1e9, 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("schemas", type=Path, nargs="+", help="JSON lines, each with a `schema`")
    parser.add_argument("--models", type=Path, required=True)
    parser.add_argument("--shape", choices=SHAPES, default="1b")
    parser.add_argument("--quant", choices=("Q4_0", "Q4_K"), default="Q4_0")
    parser.add_argument("--placements", choices=PLACEMENTS, nargs="+", default=list(PLACEMENTS))
    parser.add_argument(
        "--requests", type=int, default=200, help="for the guarantee, in the default placement"
    )
    parser.add_argument("--other-requests", type=int, default=0, help="and in each other one")
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir()))
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results" / "gpu.json")
    options = parser.parse_args()

    name, hardware = f"{options.shape}-{options.quant}", probe_hardware()
    if not hardware.gpus and options.shape != "tiny":
        sys.exit("This build of llama.cpp finds no GPU. `localmem doctor` says how to rebuild it.")
    if not (path := options.folder / f"random-{name}.gguf").exists():
        vocabulary, partial = options.models / "ggml-vocab-llama-bpe.gguf", path.with_suffix(".partial")
        write_large_model(vocabulary, partial, SHAPES[options.shape], options.quant).rename(path)
    report = json.loads(options.out.read_text()) if options.out.exists() else {}
    parts = report.setdefault(name, {})
    parts["machine"] = {
        "gpus": [gpu.name for gpu in hardware.gpus],
        "back ends": hardware.back_ends,
        "cpu": hardware.cpu,
        "python": platform.python_version(),
        **{package: version(package) for package in ("llama-cpp-python", "torch", "sentence-transformers")},
    }
    # A process to each placement: it starts with no memory held, and llama.cpp may abort it.
    context, logits = multiprocessing.get_context("forkserver"), {}
    context.set_forkserver_preload(["sentence_transformers"])
    for placement in options.placements:
        started = time.monotonic()
        with ProcessPoolExecutor(1, context) as pool:
            try:
                part, logits[placement] = pool.submit(measure, options, path, placement).result()
            except Exception as error:
                part = {"failed": repr(error)}
        if placement != "default" and {placement, "default"} <= logits.keys():
            part["RMS logit difference"] = round(float((logits[placement] - logits["default"]).std()), 3)
        parts[placement] = part | {"seconds": round(time.monotonic() - started)}
        options.out.write_text(json.dumps(report, indent=1) + "\n")
        print(name, placement, json.dumps(parts[placement]), flush=True)
    sys.exit(any("failed" in part or part.get("guarantee", {}).get("faults") for part in parts.values()))


if __name__ == "__main__":
    main()

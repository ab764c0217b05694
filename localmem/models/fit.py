"""Estimates the memory that a model needs, and where it would go."""

from dataclasses import dataclass, replace
from pathlib import Path

from localmem.models.catalogue import ASIDE_WINDOW, DEFAULT_WINDOW, KV_CACHE_BITS, ModelSpec
from localmem.models.hardware import Hardware, Memory
from localmem.models.pull import pulled_path, weights_size

# An allowance on each device for compute buffers, the embedder and the runtime.
WORKING_BYTES = 1_000_000_000


@dataclass(frozen=True)
class Footprint:
    weights: int
    kv_cache: int
    context: int
    layers: int
    aside_cache: int = 0


@dataclass(frozen=True)
class Demand:
    memory: Memory
    needed: int

    @property
    def fits(self) -> bool:
        return self.needed <= self.memory.free


def footprint(spec: ModelSpec) -> Footprint | None:
    """From the file, or for a model not yet pulled, from the catalogue. None if neither can tell."""
    if path := pulled_path(spec):
        weights = weights_size(path)
        layers, kv_width, trained = _dimensions(path)
    elif spec.size:
        weights = round(spec.size.gb * 1e9)
        layers, kv_width, trained = spec.size.layers, spec.size.kv_width, DEFAULT_WINDOW
    else:
        return None
    context = spec.window(trained)
    token_bytes = 2 * layers * kv_width * KV_CACHE_BITS[spec.kv_cache] / 8
    aside_tokens = ASIDE_WINDOW if spec.memory == "guided" else 0
    return Footprint(weights, int(context * token_bytes), context, layers, int(aside_tokens * token_bytes))


def demands(spec: ModelSpec, model: Footprint, hardware: Hardware) -> list[Demand]:
    """What RAM and each GPU in use must hold. A layer's KV cache lies with its weights."""
    size = model.weights + model.kv_cache + model.aside_cache
    offloaded = 1.0 if spec.gpu_layers < 0 else min(spec.gpu_layers / model.layers, 1.0)
    # With no split given, llama.cpp shares the layers out by free memory.
    shares = spec.gpu_split[: len(hardware.gpus)] or tuple(max(gpu.free, 1) for gpu in hardware.gpus)
    on_gpus = [
        (gpu, size * offloaded * share / sum(shares))
        for gpu, share in zip(hardware.gpus, shares, strict=False)
        if share and offloaded
    ]
    in_ram = size - sum(part for _, part in on_gpus)
    return [
        Demand(memory, round(part) + WORKING_BYTES) for memory, part in [(hardware.ram, in_ram), *on_gpus]
    ]


def remedy(spec: ModelSpec, model: Footprint, hardware: Hardware) -> str | None:
    """What to change, if the model does not fit."""

    def fits(candidate: ModelSpec) -> bool:
        return all(demand.fits for demand in demands(candidate, model, hardware))

    if fits(spec):
        return None
    for layers in range(model.layers, -1, -1) if hardware.gpus else ():
        if fits(replace(spec, gpu_layers=layers)):
            return f"Set gpu_layers = {layers} in models.toml."
    if all(demand.needed <= demand.memory.total for demand in demands(spec, model, hardware)):
        return "Close other programs to free memory."
    if all(demand.fits for demand in demands(spec, replace(model, kv_cache=0), hardware)):
        return "Lower `context`, or choose a smaller `kv_cache` type, in models.toml."
    return "Choose a smaller model or quantisation."


def _dimensions(path: Path) -> tuple[int, int, int]:
    """The layers, the width of a token's keys in one layer, and the trained context."""
    from localmem.models.header import open_header

    with open_header(path) as header:
        architecture = header.text("general.architecture")

        def number(key: str) -> int:
            return int(header.text(f"{architecture}.{key}") or 0)

        heads = number("attention.head_count")
        head_width = number("attention.key_length") or number("embedding_length") // max(heads, 1)
        kv_width = (number("attention.head_count_kv") or heads) * head_width
        return max(number("block_count"), 1), kv_width, number("context_length") or DEFAULT_WINDOW

"""`localmem doctor`."""

from collections.abc import Iterator
from dataclasses import asdict
from importlib.metadata import version
from typing import TYPE_CHECKING

import click

from localmem.cli.options import echo_json, json_option, model_option
from localmem.models.catalogue import ModelSpec, load_catalogue
from localmem.models.pull import pull, pulled_path
from localmem.progress import size_text

if TYPE_CHECKING:
    from localmem.models.hardware import Hardware

_GPU_BUILDS = {"CUDA": "-DGGML_CUDA=on", "Metal": "-DGGML_METAL=on"}
_GPU_BACK_ENDS = ("CUDA", "ROCm", "SYCL", "Vulkan")

Line = tuple[str, str]


@click.command()
@model_option
@json_option
def doctor(model: str | None, as_json: bool) -> None:
    """Show the hardware in use, and whether a model fits in memory."""
    from localmem.models.fit import demands, footprint, remedy
    from localmem.models.hardware import embedder_device, probe_hardware

    catalogue = load_catalogue()
    spec, embedder = catalogue.find(model), catalogue.embedder
    if spec.path:
        pull(spec)  # fetches nothing: it explains a file that is missing
    hardware = probe_hardware()
    if as_json:
        need = footprint(spec)
        echo_json(
            {
                **asdict(hardware),
                "model": {"name": spec.name, "path": pulled_path(spec)},
                "footprint": need and asdict(need),
                "fits": need and all(demand.fits for demand in demands(spec, need, hardware)),
                "remedy": need and remedy(spec, need, hardware),
                "embedder": {
                    "name": embedder.name,
                    "path": pulled_path(embedder),
                    "device": embedder_device(),
                },
            }
        )
        return
    _show(*_machine(hardware))
    _show(*_model(spec, hardware))
    state = "" if pulled_path(embedder) else ", not pulled"
    _show(("Embedder", f"{embedder.name}{state}, on {embedder_device()}"))
    if not hardware.gpus:
        _show_gpu_advice(hardware)


def _show(*lines: Line) -> None:
    for label, text in lines:
        click.echo(f"{label:14}{text}")


def _machine(hardware: Hardware) -> Iterator[Line]:
    yield "Back end", f"{', '.join(hardware.back_ends)} (llama-cpp-python {version('llama-cpp-python')})"
    yield "CPU", hardware.cpu
    yield "CPU features", " ".join(hardware.cpu_features)
    yield "RAM", f"{size_text(hardware.ram.free)} free of {size_text(hardware.ram.total)}"
    for gpu in hardware.gpus:
        yield "GPU", f"{gpu.name}, {size_text(gpu.free)} free of {size_text(gpu.total)}"
    if not hardware.gpus:
        yield "GPU", "none that this build of llama.cpp can use"


def _model(spec: ModelSpec, hardware: Hardware) -> Iterator[Line]:
    from localmem.models.fit import WORKING_BYTES, demands, footprint, remedy

    yield "Model", spec.name if pulled_path(spec) else f"{spec.name}, not pulled"
    if not (need := footprint(spec)):
        yield "Fits", "unknown until it is pulled, or has a `size` in models.toml"
        return
    kv_cache = f"{size_text(need.kv_cache)} of {spec.kv_cache} KV cache for {need.context:,} tokens"
    working = size_text(WORKING_BYTES + need.aside_cache)
    yield "Needs", f"{size_text(need.weights)} of weights, {kv_cache}, {working} to work in"
    for demand in demands(spec, need, hardware):
        amounts = f"{size_text(demand.needed)} of {size_text(demand.memory.free)} free"
        yield "Fits", f"{'yes' if demand.fits else 'NO'}: about {amounts} in {demand.memory.name}"
    if advice := remedy(spec, need, hardware):
        yield "", advice


def _show_gpu_advice(hardware: Hardware) -> None:
    if built := [name for name in hardware.back_ends if name in _GPU_BACK_ENDS]:
        click.echo(
            f"\nllama.cpp is built for {built[0]} but finds no device. "
            "Check the GPU's driver, and that a container or a variable does not hide the GPU."
        )
        return
    package = f"llama-cpp-python=={version('llama-cpp-python')}"
    install = f"pip install --force-reinstall --no-cache-dir --no-deps {package}"
    click.echo(
        "\nTo use a GPU, rebuild llama.cpp in localmem's environment. Layers then go to it by default."
    )
    _show(*((f"  {name}", f'CMAKE_ARGS="{flag}" {install}') for name, flag in _GPU_BUILDS.items()))
    click.echo("CUDA needs the CUDA toolkit. The embedder uses a GPU if the installed PyTorch supports it.")

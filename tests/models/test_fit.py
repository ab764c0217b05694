from dataclasses import replace

import pytest

from localmem.models.catalogue import ModelSpec, find_model
from localmem.models.fit import WORKING_BYTES, Footprint, demands, footprint, remedy
from localmem.models.hardware import Hardware, Memory, cpu_features
from localmem.models.pull import pull

GB = 10**9
SPEC = ModelSpec("m")
MODEL = Footprint(weights=36 * GB, kv_cache=4 * GB, context=8192, layers=80)


def machine(ram, *gpus, total_ram=None):
    memory = Memory("RAM", ram * GB, (total_ram or ram) * GB)
    return Hardware([], "", [], memory, [Memory("GPU", gpu * GB, gpu * GB) for gpu in gpus])


def test_the_catalogues_size_agrees_with_the_file(tmp_path, monkeypatch):
    spec = find_model("smollm2-135m")
    pull(spec)
    real = footprint(spec)
    monkeypatch.setenv("LOCALMEM_CACHE", str(tmp_path))
    stated = footprint(spec)
    assert stated.weights == pytest.approx(real.weights, rel=0.01)
    assert (stated.kv_cache, stated.layers) == (real.kv_cache, real.layers)
    assert real.kv_cache == 180 * 2**20  # as llama.cpp logs it
    assert footprint(replace(spec, context=4096, kv_cache="q8_0")).kv_cache == real.kv_cache // 2 * 17 // 32
    assert footprint(find_model("hf.co/a/b")) is None


def test_guided_memory_needs_room_for_its_cache():
    spec = find_model("llama-2-70b")
    [guided], [explicit] = (
        demands(spec, footprint(replace(spec, memory=memory)), machine(64))
        for memory in ("guided", "explicit")
    )
    assert guided.needed - explicit.needed == 320 * 2**20


@pytest.mark.parametrize(
    ("settings", "gpus", "gigabytes"),
    [
        ({}, [], [40]),
        ({}, [30, 10], [0, 30, 10]),
        ({"gpu_layers": 0}, [24], [40]),
        ({"gpu_layers": 20}, [24], [30, 10]),
        ({"gpu_split": (1, 1)}, [30, 10], [0, 20, 20]),
        ({"gpu_split": (1,)}, [30, 10], [0, 40]),
    ],
)
def test_where_the_model_goes(settings, gpus, gigabytes):
    placed = demands(replace(SPEC, **settings), MODEL, machine(64, *gpus))
    assert [(demand.needed - WORKING_BYTES) / GB for demand in placed] == gigabytes


def test_remedies():
    assert remedy(SPEC, MODEL, machine(41)) is None
    assert "gpu_layers = 46" in remedy(SPEC, MODEL, machine(32, 24))
    assert "Close other programs" in remedy(SPEC, MODEL, machine(20, total_ram=64))
    assert "Lower `context`" in remedy(SPEC, MODEL, machine(38))
    assert "smaller model" in remedy(SPEC, MODEL, machine(16, 8))


def test_cpu_features_leave_out_other_back_ends():
    info = "CUDA : ARCHS = 890 | USE_GRAPHS = 1 | CPU : AVX2 = 1 | SVE = 0 | FMA = 1 | BLAS : X = 1 | "
    assert cpu_features(info) == ["AVX2", "FMA"]

"""Where a model goes. One that does not fit says what to change, and gives its memory back."""

import subprocess
import sys

import pytest

from localmem.models.catalogue import find_model
from localmem.models.pull import pull

UNDER_A_CAP = """
import resource, psutil
from localmem import LocalmemError, Model

def is_mapped():
    return any(region.path.endswith(".gguf") for region in psutil.Process().memory_maps())

resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 10**10,) * 2)
try:
    Model.load("smollm2-135m", context=2**24, gpu_layers=0, threads=1)
except LocalmemError as error:
    print(error, is_mapped(), sep="\\n")
with Model.load("smollm2-135m", context=256, gpu_layers=0, threads=1) as model:
    try:
        model.engine.aside(2**24)
    except LocalmemError as error:
        print(error, is_mapped(), model.call("Hello", max_tokens=1).usage.completion_tokens, sep="\\n")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
def test_a_cache_too_large_for_memory_is_explained():
    pull(find_model("smollm2-135m"))
    output = subprocess.check_output([sys.executable, "-c", UNDER_A_CAP], text=True)
    at_load, mapped_at_load, for_aside, *after_aside = output.splitlines()
    assert at_load.startswith("smollm2-135m does not fit in memory")
    assert "`kv_cache`" in at_load
    assert mapped_at_load == "False"
    assert for_aside.endswith("lower `context` in models.toml.")
    assert after_aside == ["True", "1"]

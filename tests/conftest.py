import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """Each worker keeps to its own cores: llama.cpp processes that share some slow each other many times."""
    if (worker := getattr(config, "workerinput", None)) and hasattr(os, "sched_setaffinity"):
        cores, count = sorted(os.sched_getaffinity(0)), worker["workercount"]
        os.sched_setaffinity(0, cores[int(worker["workerid"].removeprefix("gw")) % count :: count] or cores)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("LOCALMEM_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def memory():
    from localmem.memory.store import Memory

    with Memory.open("sam", create=True) as opened:
        yield opened


@pytest.fixture(scope="session")
def small_model():
    from localmem import Model

    with Model.load("smollm2-135m", context=2048, memory="explicit") as model:
        yield model

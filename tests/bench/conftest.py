import pytest

from localmem.bench.contestant import Contestant, Sitting
from localmem.models.catalogue import find_model
from localmem.models.overrides import with_settings
from tests.agent.conftest import Script


@pytest.fixture(scope="package")
def loaded():
    with Contestant(with_settings(find_model("smollm2-135m"), {"context": 2048})) as model:
        yield model


@pytest.fixture
def attempt(loaded, monkeypatch, tmp_path):
    """Puts a case to a real model whose logits are scripted, so that it wants to say `steps`."""
    script = Script(loaded, monkeypatch)

    def run(case, *steps, grammar=True):
        script.steps, loaded.sitting = list(steps), Sitting(grammar)
        return case.attempt(loaded, tmp_path)

    run.call, run.script = script.call, script
    return run

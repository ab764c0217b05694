import json
from dataclasses import replace

import pytest
from click.testing import CliRunner

from localmem.cli.doctor import doctor
from localmem.cli.models import models, pull
from localmem.errors import LocalmemError
from localmem.models import hardware
from tests.models.local_hub import hub as local_hub  # noqa: F401

QWEN = "unsloth/Qwen3-4B-Instruct-2507-GGUF"


def run(command, *arguments):
    return CliRunner().invoke(command, arguments, catch_exceptions=False)


@pytest.fixture
def hub(local_hub):  # noqa: F811
    local_hub.repos[QWEN] = {"Qwen3-4B-Instruct-2507-Q4_K_M.gguf": b"q" * 2000, "x-Q8_0.gguf": b"x"}
    local_hub.repos["sentence-transformers/all-MiniLM-L6-v2"] = {"model.safetensors": b"e"}
    return local_hub


def test_pull_fetches_the_embedder_too_and_prints_only_paths(hub):
    result = run(pull, "qwen3-4b", f"hf.co/{QWEN}:Q8_0")
    assert [line.rpartition("/")[2] for line in result.stdout.splitlines()] == list(hub.repos[QWEN])
    assert hub.downloads == [*hub.repos[QWEN], "model.safetensors"]

    hub.requests.clear()
    rows = {row["name"]: row for row in json.loads(run(models, "--json").stdout)}
    assert [name for name, row in rows.items() if row["path"]] == ["qwen3-4b", f"hf.co/{QWEN}:Q8_0"]
    assert rows["qwen3-4b"]["bytes"] == 2000
    assert ["*", "smollm2-1.7b", "991", "MB", "no"] in [
        line.split()[:5] for line in run(models).stdout.splitlines()
    ]
    assert hub.requests == []


def test_pull_checks_every_name_first(hub):
    with pytest.raises(LocalmemError, match="Did you mean 'llama-2-70b'"):
        run(pull, "qwen3-4b", "llama2-70b")
    assert hub.requests == []


def test_doctor_judges_a_model_that_is_not_pulled_offline(hub, home):
    home.mkdir()
    (home / "models.toml").write_text(
        '[models.huge]\nrepo = "a/b"\nsize = { gb = 90000, layers = 100, kv_width = 1024 }'
    )
    text = run(doctor, "-m", "huge").stdout
    assert "huge, not pulled" in text
    assert "3.4 GB of f16 KV cache for 8,192 tokens" in text
    assert "NO: about" in text
    assert "unknown until it is pulled" in run(doctor, "-m", "hf.co/a/b").stdout

    report = json.loads(run(doctor, "--json", "-m", "huge").stdout)
    assert "CPU" in report["back_ends"]
    assert report["cpu_features"]
    assert report["fits"] is False
    assert hub.requests == []


@pytest.mark.parametrize(("back_ends", "rebuild"), [(["CPU"], True), (["CUDA", "CPU"], False)])
def test_doctor_advises_a_rebuild_only_where_the_build_is_at_fault(monkeypatch, back_ends, rebuild):
    machine = replace(hardware.probe_hardware(), back_ends=back_ends, gpus=[])
    monkeypatch.setattr(hardware, "probe_hardware", lambda: machine)
    text = run(doctor).stdout
    assert ("GGML_CUDA=on" in text, "driver" in text) == (rebuild, not rebuild)


def test_doctor_explains_a_file_that_is_not_a_model(tmp_path):
    with pytest.raises(LocalmemError, match="There is no file"):
        run(doctor, "-m", str(tmp_path / "m.gguf"))
    (tmp_path / "m.gguf").write_text("<html>Sign in</html>")
    with pytest.raises(LocalmemError, match=r"llama\.cpp cannot read"):
        run(doctor, "-m", str(tmp_path / "m.gguf"))

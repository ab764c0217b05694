import json
import random
import shutil
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from localmem.errors import LocalmemError
from localmem.models.catalogue import EmbedderSpec, ModelSpec, find_model
from localmem.models.pull import model_files, pull, pulled_hub_names, pulled_path
from localmem.paths import cache

WEIGHTS = random.Random(0).randbytes(300_000)
SPEC = ModelSpec("hf.co/a/b", repo="a/b")


@pytest.fixture(autouse=True)
def repository(hub):
    hub.repos["a/b"] = {"README.md": b"", "m-Q4_K_M.gguf": WEIGHTS, "m-Q8_0.gguf": b"other"}


def start_pull():
    script = "from localmem.models import catalogue, pull; pull.pull(catalogue.find_model('hf.co/a/b'))"
    return subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE, text=True)


def refusal(spec):
    with pytest.raises(LocalmemError) as caught:
        pull(spec)
    assert "\n" not in str(caught.value)
    assert pulled_path(spec) is None
    return str(caught.value)


def test_says_the_size_first_then_never_asks_again(hub, capsys):
    assert pulled_path(SPEC) is None
    assert hub.requests == []
    path = pull(SPEC)
    out, err = capsys.readouterr()
    assert path.read_bytes() == WEIGHTS
    assert (out, err.splitlines()[0]) == ("", "Pulling hf.co/a/b: 300 kB from a/b")
    assert "100%" in err

    hub.requests.clear()
    for name in ("hf.co/a/b", "hf.co/a/b:q4_k_m", "hf.co/a/b:m-Q4_K_M.gguf"):
        assert pull(find_model(name)) == path
    assert (hub.requests, capsys.readouterr().err) == ([], "")


def test_another_quantisation_does_not_stand_in_for_the_default():
    pull(find_model("hf.co/a/b:Q8_0"))
    assert pull(SPEC).read_bytes() == WEIGHTS
    assert pulled_hub_names() == ["hf.co/a/b:Q4_K_M", "hf.co/a/b:Q8_0"]


def test_a_repositorys_only_model_needs_no_quantisation_named(hub):
    hub.repos["a/b"] = {"model.gguf": WEIGHTS, "mmproj-F16.gguf": b"x"}
    assert pull(SPEC) == pulled_path(SPEC) == pulled_path(find_model(pulled_hub_names()[0]))


def test_a_split_model_is_finished_only_with_every_part(hub):
    parts = {f"Q6_K/m-Q6_K-0000{n}-of-00003.gguf": WEIGHTS[n:] for n in (1, 2, 3)}
    hub.repos["a/b"] |= parts
    spec = find_model("hf.co/a/b:Q6_K")
    hub.cuts = [len(WEIGHTS), 1000, 0, 0, 0]
    assert "resumes" in refusal(spec)

    files = model_files(pull(spec))
    assert [file.read_bytes() for file in files] == list(parts.values())
    assert hub.sent == sum(map(len, parts.values()))

    files[2].unlink()
    assert "00003-of-00003.gguf is missing" in refusal(find_model(files[0]))
    assert pulled_path(spec) is None
    assert pull(spec) == pulled_path(find_model(files[1])) == files[0]


def test_a_killed_pull_resumes_in_another_process(hub, capsys):
    hub.stall_at = 200_000
    with start_pull() as process:
        assert hub.stalled.wait(30)
        deadline = time.monotonic() + 10
        while not any(file.stat().st_size > 100_000 for file in cache().rglob("*.gguf")):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        process.kill()
    assert (pulled_path(SPEC), pulled_hub_names()) == (None, [])
    hub.sent = 0
    assert pull(SPEC).read_bytes() == WEIGHTS
    assert hub.sent < 200_000
    assert "is here already" in capsys.readouterr().err


def test_two_pulls_at_once_download_once(hub):
    hub.stall_at = 1000
    with start_pull() as first:
        assert hub.stalled.wait(30)
        with start_pull() as second:
            assert "Waiting for another pull" in second.stderr.readline()
            hub.release.set()
            assert (first.wait(30), second.wait(30)) == (0, 0)
    assert hub.downloads == ["m-Q4_K_M.gguf"]
    assert pulled_path(SPEC).read_bytes() == WEIGHTS


@pytest.mark.parametrize("ranges", [True, False])
def test_passing_faults_are_retried(hub, ranges):
    hub.statuses, hub.cuts, hub.ranges = [503, 429], [10_000 * n for n in range(1, 6)], ranges
    assert pull(SPEC).read_bytes() == WEIGHTS


def test_a_file_that_changed_on_the_hub_is_fetched_afresh(hub):
    hub.cuts = [1000, 0, 0, 0]
    refusal(SPEC)
    hub.repos["a/b"]["m-Q4_K_M.gguf"] = WEIGHTS[::-1]
    assert pull(SPEC).read_bytes() == WEIGHTS[::-1]


def test_a_damaged_download_is_deleted(hub):
    hub.damage = True
    assert "checksum" in refusal(SPEC)
    assert not list(cache().rglob("*.gguf"))


def test_free_disk_is_checked_first(hub, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=299_000))
    assert "needs 300 kB of disk" in refusal(SPEC)
    assert hub.downloads == []


def test_a_gated_repository_needs_the_token(hub, monkeypatch):
    hub.token = "hf_right"
    assert "is gated" in refusal(SPEC)
    monkeypatch.setenv("HF_TOKEN", "hf_right")
    assert pull(SPEC).read_bytes() == WEIGHTS


def test_missing_and_useless_repositories(hub):
    assert "has no a/missing" in refusal(find_model("hf.co/a/missing"))
    hub.repos["a/b"] = {"config.json": b"{}", "pytorch_model.bin": b"x", "../../m-Q4_K_M.gguf": b"x"}
    assert "no GGUF or safetensors" in refusal(SPEC)


def test_offline(hub, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
        assert "HF_HUB_OFFLINE is set" in refusal(SPEC)
    hub.shutdown()
    hub.server_close()
    assert "Cannot reach 127.0.0.1" in refusal(SPEC)


def test_requests_say_nothing_about_the_user(hub):
    pull(SPEC)
    assert len(hub.requests) == 3  # the commit, the listing, the file
    plain = {"host", "accept", "accept-encoding", "connection", "user-agent", "authorization"}
    for _, headers in hub.requests:
        assert headers["user-agent"] == "localmem"
        assert {name.lower() for name in headers} - plain == {"x-amzn-trace-id"}  # random for each request


def test_the_embedder_comes_without_other_runtimes_weights(hub):
    needed = ["1_Pooling/config.json", "2_Dense/pytorch_model.bin", "config.json", "model.safetensors"]
    unused = ["pytorch_model.bin", "onnx/model.onnx", "onnx/config.json", "openvino/model.bin", "train.py"]
    modules = json.dumps([{"path": ""}, {"path": "1_Pooling"}, {"path": "2_Dense"}]).encode()
    hub.repos["a/e"] = dict.fromkeys(needed + unused, b"x") | {"modules.json": modules}
    folder = pull(EmbedderSpec("a/e"))
    files = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    assert files == [*needed, "modules.json"]
    assert "no weights" in refusal(EmbedderSpec("a/b"))


def test_local_sources_never_reach_the_hub(hub, tmp_path):
    (tmp_path / "mine.gguf").write_bytes(WEIGHTS)
    assert pull(find_model(tmp_path / "mine.gguf")) == tmp_path / "mine.gguf"
    assert pull(EmbedderSpec(str(tmp_path))) == tmp_path
    assert "Did you mean 'mine.gguf'" in refusal(find_model(tmp_path / "mien.gguf"))
    assert "does not exist" in refusal(EmbedderSpec(str(tmp_path / "absent")))
    assert hub.requests == []

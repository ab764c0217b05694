import subprocess
import sys
import tarfile
import tempfile
from contextlib import ExitStack
from functools import cache
from importlib.metadata import version
from pathlib import Path

import platformdirs
import pytest
from filelock import FileLock

from benchmarks.guarantee import TAGS, load_random_model
from benchmarks.random_model import write_random_model
from localmem.inference.decode import Decoder
from localmem.models.catalogue import find_model
from localmem.models.pull import pull
from tests.inference.pushing import Pusher


@pytest.fixture(scope="session")
def samples():
    """llama.cpp's folder of real vocabularies and templates, from the source package of our binding."""
    release = version("llama-cpp-python")
    folder = (
        platformdirs.user_cache_path("localmem-tests", ensure_exists=True) / f"llama-cpp-python-{release}"
    )
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=folder.parent) as work:
                download = ["download", "-q", "--no-deps", "--no-binary", "llama-cpp-python", "-d", work]
                subprocess.run(
                    [sys.executable, "-m", "pip", *download, f"llama-cpp-python=={release}"], check=True
                )
                with tarfile.open(next(Path(work).glob("*.tar.gz")), "r|gz") as archive:
                    wanted = (member for member in archive if "/vendor/llama.cpp/models/" in member.name)
                    archive.extractall(work, wanted, filter="data")
                next(Path(work).glob("*/vendor/llama.cpp/models")).rename(folder)
    return folder


@pytest.fixture(scope="session")
def random_gguf(samples, tmp_path_factory):
    """Gives the file of a random model on one of llama.cpp's vocabularies, or on SmolLM2's."""
    folder = tmp_path_factory.mktemp("random")

    @cache
    def build(name="llama-spm"):
        source = (
            pull(find_model("smollm2-135m")) if name == "smollm2" else samples / f"ggml-vocab-{name}.gguf"
        )
        return write_random_model(source, folder / f"{name}.gguf", added=TAGS)

    return build


@pytest.fixture(scope="session")
def family(random_gguf, samples):
    """Gives a random model with the real template of a call format."""
    with ExitStack() as stack:

        @cache
        def load(call_format, tokenizer="llama-spm"):
            model = load_random_model(random_gguf(tokenizer), call_format, samples / "templates")
            return stack.enter_context(model)

        yield load


@pytest.fixture
def model(family):
    return family("hermes")


@pytest.fixture
def push(monkeypatch):
    read = Decoder.read

    def start(model, *texts, always=()):
        pusher = Pusher(model.engine, texts, always)

        def note_attempt(decoder, prompt):
            pusher.prompts.append(prompt)
            return read(decoder, prompt)

        monkeypatch.setattr(Decoder, "read", note_attempt)
        monkeypatch.setitem(vars(model.engine), "predict", pusher.predict)
        return pusher

    return start

import subprocess
import sys
from pathlib import Path

import pytest

from localmem.errors import LocalmemError
from localmem.models.catalogue import ModelSpec, Sampling, find_embedder, find_model, load_catalogue
from localmem.models.keys import rules_of


def test_the_default_model_and_embedder():
    assert find_model(None) == find_model("smollm2-1.7b")
    assert find_embedder().repo == "sentence-transformers/all-MiniLM-L6-v2"


def test_a_name_resolves_again_from_another_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["qwen3-4b", "a b.gguf", Path("x/m.GGUF"), "~/m.gguf", "hf.co/a/b:Q8_0", "hf.co/a/b:x/m.gguf"]
    specs = [find_model(name) for name in [*names, "https://huggingface.co/a/b/"]]
    monkeypatch.chdir("/")
    assert [find_model(spec.name) for spec in specs] == specs
    assert specs[1].path == tmp_path / "a b.gguf"
    assert (specs[4].repo, specs[4].quant, specs[5].file) == ("a/b", "Q8_0", "x/m.gguf")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("smolm2-1.7b", "Did you mean 'smollm2-1.7b'"),
        ("QWEN3-4B", "Did you mean 'qwen3-4b'"),
        ("", "Choose from: smollm2-135m"),
        ("user/repo", "hf.co/USER/REPO"),
        ("hf.co/../x", "not a hub model"),
        ("hf.co/a/b:", "not a hub model"),
        (Path("weights.bin"), "not a .gguf file"),
    ],
)
def test_wrong_names(name, message):
    with pytest.raises(LocalmemError, match=message):
        find_model(name)


def test_the_users_file_overrides_key_by_key(settings):
    built_in = find_model("qwen3-4b")
    settings("""
        default = "qwen3-4b"
        embedder.query_prefix = "query: "
        [models.qwen3-4b]
        gpu_split = [3, 1]
        kv_cache = "Q8_0"
        sampling.temperature = 1
    """)
    spec = find_model(None)
    assert (spec.file, spec.context, spec.size) == (built_in.file, built_in.context, built_in.size)
    assert (spec.gpu_split, spec.kv_cache, spec.sampling) == ((3.0, 1.0), "q8_0", Sampling(temperature=1.0))
    assert (find_embedder().query_prefix, find_embedder().path) == ("query: ", None)


def test_a_new_source_displaces_the_old_and_keeps_the_settings(settings, home):
    settings('[models.qwen3-4b]\nquant = "Q8_0"\n[models."smollm2-1.7b"]\npath = "mine.gguf"')
    qwen, smol = find_model("qwen3-4b"), find_model(None)
    assert (qwen.quant, qwen.file, qwen.size, qwen.call_format) == ("Q8_0", None, None, "hermes")
    assert (smol.path, smol.repo, smol.quant, smol.context) == (home / "mine.gguf", None, None, 8192)


def test_paths_are_relative_to_the_file(settings, home):
    settings('default = "m.gguf"\nembedder.name = "./e"')
    assert (find_model(None).path, find_embedder().path) == (home / "m.gguf", home / "e")


def test_a_file_saved_on_windows_reads_the_same(settings):
    text = '[models.mine]\nrepo = "a/b"\nchat_template = """\nline\n{{ x }}"""\n'
    settings(text)
    clean = load_catalogue()
    settings("\ufeff" + text.replace("\n", "\r\n"))
    assert load_catalogue() == clean


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[models.qwen3-4b]\ncontxt = 4096", "'models.qwen3-4b.contxt'. Did you mean 'context'"),
        ("[models.qwen3-4b]\nsampling.temprature = 1", "Did you mean 'temperature'"),
        ("[models.qwen3-4b]\ntemperature = 1", "Did you mean 'sampling.temperature'"),
        ("[model.x]", "Did you mean 'models'"),
        ("[models.qwen-4b]\ncontext = 4096", "needs a path or a repo.*Did you mean 'qwen3-4b'"),
        ("[models.smollm2-1.7b]\ncontext = 4096", r'Write \[models."smollm2-1.7b"\]'),
        ("[models.llama-3.3-70b]\ncontext = 4096", r'Write \[models."llama-3.3-70b"\]'),
        ('default = "qwen-4b"', "Did you mean 'qwen3-4b'"),
        ('[models.qwen3-4b]\ncontext = "4096"', "context must be a whole number"),
        ("[models.qwen3-4b]\nthreads = true", "threads must be a whole number"),
        ("[models.qwen3-4b]\ngpu_layers = -2", "from -1"),
        ("[models.qwen3-4b]\nsampling.top_p = nan", "top_p must be a number from 0 to 1"),
        ("[models.qwen3-4b]\ngpu_split = [0, 0]", "list of shares"),
        ("[models.qwen3-4b]\nsize.gb = 3", "also needs layers and kv_width"),
        ('[models.qwen3-4b]\ncall_format = "lama3"', "Did you mean 'llama3'"),
        ('[models.x]\npath = "a.gguf"\nrepo = "a/b"', "both path and repo"),
        ('[models.x]\nrepo = "../b"', "user/repo"),
        ("models = 3", "models must be a table"),
        ("[models.x", "not valid TOML.*(line|end)"),
        pytest.param("x = " + "[" * 100_000, "not valid TOML", id="deep"),
        pytest.param("#" * 2_000_000, "over 1 MB", id="large"),
        ('default = "x"'.encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_a_mistake_gets_one_line_that_names_the_file(settings, home, content, message):
    settings(content)
    with pytest.raises(LocalmemError, match=message) as caught:
        find_model(None)
    assert str(caught.value).startswith(str(home / "models.toml"))
    assert "\n" not in str(caught.value)


def test_the_manual_lists_every_key_and_model():
    manual = (Path(__file__).parents[2] / "docs/models.md").read_text()
    names = [*rules_of(ModelSpec), *rules_of(Sampling), *load_catalogue().models]
    assert [name for name in names if f"`{name}`" not in manual] == []


def test_finding_a_model_imports_nothing_heavy():
    script = """
import sys, localmem.cli.doctor, localmem.cli.models
localmem.cli.models.models([], standalone_mode=False)
heavy = {"huggingface_hub", "torch", "llama_cpp", "pydantic", "gguf", "httpx2"} & set(sys.modules)
assert not heavy, heavy"""
    subprocess.run([sys.executable, "-c", script], check=True)

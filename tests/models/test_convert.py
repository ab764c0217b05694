"""Conversion of tiny checkpoints, pulled from the local hub and compared with transformers."""

import json

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from tokenizers import normalizers

from localmem.errors import LocalmemError
from localmem.models.architecture import Architecture
from localmem.models.catalogue import find_model
from localmem.models.convert import convert
from localmem.models.header import open_header
from localmem.models.pull import pull, pulled_path
from localmem.models.quantise import BITS_PER_WEIGHT, quantise
from localmem.native import llama
from localmem.paths import cache
from tests.models.checkpoints import (
    CORPUS,
    LLAMA3_SPLIT,
    TEXT,
    Native,
    byte_level_tokenizer,
    reference_logits,
    save_checkpoint,
    sentencepiece_tokenizer,
)

LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 500.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
TOKENS = list(range(10, 500, 5))


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "checkpoint"


def converted(folder):
    architecture = Architecture.from_config("a/b", json.loads((folder / "config.json").read_text()))
    convert(folder, architecture, folder.with_suffix(".gguf"), name="b")
    return Native(folder.with_suffix(".gguf"))


def error_of(native, model):
    """The typical difference between logits, as a share of their spread."""
    expected = reference_logits(model, TOKENS)
    return (native.logits(TOKENS) - expected).std() / expected.std()


def cached_files():
    return [path.name for path in (cache() / "models").rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    "config",
    [
        {},
        {"tie_word_embeddings": True, "dtype": torch.bfloat16},
        {"dtype": torch.float16, "max_shard_size": "50KB"},
        {"attention_bias": True, "mlp_bias": True, "dtype": torch.bfloat16},
        {"head_dim": 32, "num_key_value_heads": 4},
        {"rope_parameters": LLAMA3_ROPE},
        {"rope_parameters": {"rope_type": "linear", "factor": 4.0, "rope_theta": 500.0}},
    ],
    ids=lambda config: "-".join(config) or "plain",
)
def test_logits_match(folder, config):
    model = save_checkpoint(folder, byte_level_tokenizer(), **config)
    assert error_of(converted(folder), model) < 0.02


def test_rope_settings_in_the_older_layout(folder):
    model = save_checkpoint(folder, byte_level_tokenizer(), rope_parameters=LLAMA3_ROPE)
    config = json.loads((folder / "config.json").read_text())
    scaling = config.pop("rope_parameters")
    config["rope_theta"] = scaling.pop("rope_theta")
    (folder / "config.json").write_text(json.dumps(config | {"rope_scaling": scaling}))
    assert error_of(converted(folder), model) < 0.02
    (folder / "config.json").write_text(json.dumps(config))
    assert error_of(converted(folder), model) > 0.2  # the comparison can tell


@pytest.mark.parametrize(
    "make",
    [
        byte_level_tokenizer,
        lambda: byte_level_tokenizer(LLAMA3_SPLIT, ignore_merges=True),
        lambda: byte_level_tokenizer(LLAMA3_SPLIT),
        lambda: byte_level_tokenizer(LLAMA3_SPLIT.replace("{1,3}", "")),
        sentencepiece_tokenizer,
        lambda: sentencepiece_tokenizer(metaspace=True),
    ],
    ids=["gpt2", "llama3", "llama3-merged", "single-digits", "llama2", "llama2-metaspace"],
)
def test_tokens_match(folder, make):
    tokenizer = make()
    save_checkpoint(folder, tokenizer)
    native = converted(folder)
    for text in (TEXT, CORPUS, "Stop</s>"):
        assert native.tokenize(text) == tokenizer.encode(text).ids


def test_a_pull_converts_once_and_leaves_one_file(hub, folder, capsys):
    model = save_checkpoint(folder, sentencepiece_tokenizer(), max_shard_size="100KB")
    (folder / "chat_template.jinja").write_text("{{ messages }}")
    (folder / "generation_config.json").write_text('{"eos_token_id": [2, 3]}')
    (folder / "consolidated.safetensors").write_bytes(b"another copy")
    hub.add_folder("a/Tiny", folder)
    capsys.readouterr()

    path = pull(find_model("hf.co/a/Tiny:q8_0"))
    assert "to convert to Q8_0" in capsys.readouterr().err.splitlines()[0]
    assert cached_files() == ["Tiny-Q8_0.gguf"]
    assert "consolidated.safetensors" not in hub.downloads
    native = Native(path)
    assert error_of(native, model) < 0.05
    assert [token for token in range(640) if llama.llama_vocab_is_eog(native.vocab, token)] == [2, 3]
    with open_header(path) as header:
        assert header.text("general.name") == "Tiny"
        assert header.text("tokenizer.chat_template") == "{{ messages }}"
        assert header.text("general.file_type") == str(llama.LLAMA_FTYPE_MOSTLY_Q8_0)


def test_an_interrupted_conversion_keeps_only_the_download(hub, folder, monkeypatch):
    def interrupted(source, target, quant):
        target.write_bytes(b"GGUF")
        raise KeyboardInterrupt

    save_checkpoint(folder, byte_level_tokenizer())
    hub.add_folder("a/b", folder)
    spec = find_model("hf.co/a/b")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("localmem.models.plans.quantise", interrupted)
        pull(spec)
    assert pulled_path(spec) is None
    assert set(cached_files()) == set(hub.repos["a/b"])
    assert pull(spec).name == "b-Q4_K_M.gguf"
    assert hub.downloads.count("model.safetensors") == 1


def refusal(hub, name="hf.co/a/b"):
    with pytest.raises(LocalmemError) as caught:
        pull(find_model(name))
    assert cached_files() == []
    return str(caught.value)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"architectures": ["Qwen3ForCausalLM"]}, "its architecture is Qwen3ForCausalLM"),
        ({"rope_scaling": {"type": "dynamic", "factor": 2}}, "RoPE scaling is 'dynamic'"),
        ({"quantization_config": {"quant_method": "awq"}}, "already quantised"),
        ({"hidden_act": "gelu"}, "activation is gelu"),
        ({"hidden_size": None}, "malformed"),
        ({"vocab_size": 100}, "more tokens than"),
    ],
)
def test_other_models_are_refused_before_their_weights_are_fetched(hub, folder, change, reason):
    save_checkpoint(folder, byte_level_tokenizer())
    hub.add_folder("a/b", folder)
    files = hub.repos["a/b"]
    files["config.json"] = json.dumps(json.loads(files["config.json"]) | change).encode()
    message = refusal(hub)
    assert reason in message
    assert message.endswith("Use a GGUF file of this model instead.")
    assert "model.safetensors" not in hub.downloads


def test_other_tokenizers_are_refused_before_the_weights_are_fetched(hub, folder):
    lowering, composing = sentencepiece_tokenizer(metaspace=True), byte_level_tokenizer()
    lowering.normalizer, composing.normalizer = normalizers.Lowercase(), normalizers.NFC()
    cases = {
        "pre-tokenizer": byte_level_tokenizer(r"\w+"),
        "NFC": composing,
        "split text differently": lowering,
    }
    for reason, tokenizer in cases.items():
        save_checkpoint(folder, tokenizer)
        hub.add_folder("a/b", folder)
        assert reason in refusal(hub)
    del hub.repos["a/b"]["tokenizer.json"]
    assert "no tokenizer.json" in refusal(hub)
    assert "Did you mean 'Q4_K_M'" in refusal(hub, "hf.co/a/b:Q4_KM")
    assert "model.safetensors" not in hub.downloads


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"model.layers.0.self_attn.q_norm.weight": torch.ones(16)}, "no place for"),
        ({"model.norm.weight": torch.ones(3)}, "no model.norm.weight of the shape"),
        ({"model.norm.weight": torch.ones(64, dtype=torch.int8)}, "is I8"),
    ],
)
def test_unexpected_tensors_are_refused(hub, folder, change, reason):
    save_checkpoint(folder, byte_level_tokenizer())
    save_file(load_file(folder / "model.safetensors") | change, folder / "changed")
    (folder / "changed").replace(folder / "model.safetensors")
    hub.add_folder("a/b", folder)
    assert reason in refusal(hub)


def test_the_quantiser_reports_why_it_failed(tmp_path):
    assert all(hasattr(llama, f"LLAMA_FTYPE_MOSTLY_{quant}") for quant in BITS_PER_WEIGHT)
    (tmp_path / "in").write_bytes(np.arange(100).tobytes())
    with pytest.raises(LocalmemError, match=r"Quantising failed .*magic"):
        quantise(tmp_path / "in", tmp_path / "out", "Q8_0")

"""The real SmolLM2-135M, converted, against transformers. The first run downloads it."""

import json

import numpy as np
import platformdirs
import pytest
import torch
from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast

from localmem.models.architecture import Architecture
from localmem.models.catalogue import find_model
from localmem.models.convert import convert
from localmem.models.hub import Repo
from localmem.models.pull import pull
from localmem.native import llama
from tests.models.checkpoints import CORPUS, TEXT, Native, reference_logits

CHAT = [
    {"role": "user", "content": "I moved to Lisbon in 2019. Which river is near me?"},
    {"role": "assistant", "content": "Lisbon lies on the Tagus, the longest river of the Iberian Peninsula."},
]


@pytest.fixture(scope="module")
def checkpoint():
    repo = find_model("smollm2-135m").repo
    files = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
    folder = platformdirs.user_cache_path("localmem-tests", ensure_exists=True) / "smollm2-135m"
    if not folder.exists():
        Repo(repo).download(files, partial := folder.with_suffix(".partial"), quiet=True)
        partial.rename(folder)
    return folder


@pytest.fixture(scope="module")
def tokenizer(checkpoint):
    return PreTrainedTokenizerFast.from_pretrained(checkpoint)


@pytest.fixture(scope="module")
def reference(checkpoint, tokenizer):
    tokens = tokenizer.encode(tokenizer.apply_chat_template(CHAT, tokenize=False))
    model = AutoModelForCausalLM.from_pretrained(checkpoint, dtype=torch.float32)
    return tokens, reference_logits(model, tokens)


@pytest.fixture(scope="module")
def unquantised(checkpoint, tmp_path_factory):
    path = tmp_path_factory.mktemp("smollm2") / "bf16.gguf"
    architecture = Architecture.from_config("a/b", json.loads((checkpoint / "config.json").read_text()))
    convert(checkpoint, architecture, path, name="SmolLM2")
    yield Native(path)
    path.unlink()


def compare(native, reference):
    """The mean KL divergence, and the share of positions with the same best token."""
    tokens, expected = reference
    logits = native.logits(tokens)
    theirs, ours = (torch.tensor(rows).log_softmax(-1) for rows in (expected, logits))
    divergence = float((theirs.exp() * (theirs - ours)).sum(-1).mean())
    agreement = np.mean(logits.argmax(-1) == expected.argmax(-1))
    print(f"{len(tokens)} positions: KL {divergence:.5f}, same best token {agreement:.1%}")
    return divergence, agreement


def test_tokens_and_template_match(unquantised, tokenizer):
    for text in (TEXT, CORPUS, tokenizer.apply_chat_template(CHAT, tokenize=False), " a  1  \n\n 22\r\n", ""):
        assert unquantised.tokenize(text) == tokenizer.encode(text)
    assert llama.llama_model_chat_template(unquantised.model, None).decode() == tokenizer.chat_template
    assert llama.llama_vocab_eos(unquantised.vocab) == tokenizer.eos_token_id


def test_unquantised_logits_match(unquantised, reference):
    divergence, agreement = compare(unquantised, reference)
    assert divergence < 0.001
    assert agreement > 0.95


def test_the_pulled_file_stays_close(reference):
    divergence, agreement = compare(Native(pull(find_model("smollm2-135m"))), reference)
    assert divergence < 0.02
    assert agreement > 0.85

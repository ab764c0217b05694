import os

import pytest

from localmem.inference.vocabulary import Vocabulary
from localmem.native import llama

NAMES = ["llama-spm", "llama-bpe", "qwen2", "phi-3", "gemma-4", "command-r", "deepseek-llm", "falcon", "mpt"]


@pytest.fixture(scope="module", params=NAMES)
def vocabulary(request, samples):
    parameters = llama.llama_model_default_params()
    parameters.vocab_only = True
    model = llama.llama_model_load_from_file(
        os.fsencode(samples / f"ggml-vocab-{request.param}.gguf"), parameters
    )
    yield Vocabulary(model, "")
    llama.llama_model_free(model)


def read_back(vocabulary, *texts):
    """The texts as the model reads them side by side, which must be with no control token."""
    tokens = vocabulary.encode("".join(map(vocabulary.escape, texts)))[vocabulary.wants_bos :]
    assert not {*vocabulary.markup, *vocabulary.endings}.intersection(tokens)
    return vocabulary.join(tokens).decode()[vocabulary.adds_space :]


def test_no_text_becomes_a_control_token(vocabulary):
    controls = [vocabulary.text(token) for token in {*vocabulary.markup, *vocabulary.endings}]
    for glue in ("", " ", "\n", "<"):
        assert read_back(vocabulary, glue.join(controls)) == glue.join(controls)
    for control in controls[:20]:
        for cut in range(1, len(control)):
            assert read_back(vocabulary, control[:cut], control[cut:]) == control


def test_the_templates_own_markup_does(vocabulary):
    assert vocabulary.encode(vocabulary.text(vocabulary.eos))[-1] == vocabulary.eos


@pytest.mark.parametrize("text", ["Zoë à São Paulo", "東京 𠮷 서울", "🙂👩‍👩‍👧", "a\0b\r\n\tc  d", "e\u0301"])
def test_text_is_read_intact(vocabulary, text):
    assert read_back(vocabulary, text) == text


def test_a_lone_surrogate_is_replaced(vocabulary):
    assert read_back(vocabulary, "a\ud800b\udc00") == "a?b?"


@pytest.mark.parametrize("unit", ["a", " ", "1", "漢", "!", "!\u3000", "\u3000\t"])
def test_a_very_long_run_does_not_overflow_the_stack(vocabulary, unit):
    assert read_back(vocabulary, unit * 30_000) == unit * 30_000


def test_ordinary_text_is_tokenised_as_llama_cpp_would(vocabulary):
    text = "A <b>plain</b> text, with a[0] < b. " * 50
    assert vocabulary.escape(text) == text

"""Tiny random Llama checkpoints, and both runtimes' logits."""

import json
from pathlib import Path

import numpy as np
import torch
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, pre_tokenizers, processors, trainers
from transformers import LlamaConfig, LlamaForCausalLM

from localmem.native import llama

CORPUS = Path(json.__file__).read_text()
TEXT = "The json module's 1234567 values:\n\n  they'RE   encoded, naïvely, as 文字 🙂\tand decoded."
LLAMA3_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
SPECIAL = ["<unk>", "<s>", "</s>", "<|turn|>"]


def byte_level_tokenizer(split=None, ignore_merges=False):
    tokenizer = Tokenizer(models.BPE(ignore_merges=ignore_merges))
    steps = [pre_tokenizers.Split(Regex(split), "isolated")] if split else []
    to_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=not split)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*steps, to_bytes])
    return _trained(tokenizer, SPECIAL, pre_tokenizers.ByteLevel.alphabet())


def sentencepiece_tokenizer(metaspace=False):
    """As Llama 2's: merges over characters, with single bytes for what is left."""
    learner = Tokenizer(models.BPE())
    learner.pre_tokenizer = pre_tokenizers.Metaspace()
    single_bytes = [f"<0x{byte:02X}>" for byte in range(256)]
    learnt = json.loads(_trained(learner, SPECIAL + single_bytes, []).to_str())["model"]
    merges = [tuple(merge) for merge in learnt["merges"]]
    tokenizer = Tokenizer(models.BPE(learnt["vocab"], merges, byte_fallback=True, unk_token="<unk>"))
    tokenizer.add_special_tokens([AddedToken(token, normalized=False) for token in SPECIAL])
    if metaspace:
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    else:
        tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    return tokenizer


def _trained(tokenizer, special, alphabet):
    trainer = trainers.BpeTrainer(
        vocab_size=600, special_tokens=special, initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator([CORPUS], trainer)
    return tokenizer


def save_checkpoint(folder, tokenizer, dtype=torch.float32, max_shard_size="1GB", **config):
    """Returns the model, as float32."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "vocab_size": 640}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    model = LlamaForCausalLM(LlamaConfig(**sizes | heads | config))
    for name, parameter in model.named_parameters():
        parameter.data.normal_(1.0 if "norm" in name else 0.0, 0.15)
        parameter.data = parameter.data.to(dtype)
    model.save_pretrained(folder, max_shard_size=max_shard_size)
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text(json.dumps({"bos_token": "<s>", "eos_token": "</s>"}))
    return model.float().eval()


def reference_logits(model, tokens):
    with torch.no_grad():
        return model(torch.tensor([tokens])).logits[0].numpy()


class Native:
    """A GGUF file in llama.cpp, with nothing of localmem's decoder in between."""

    def __init__(self, path):
        parameters = llama.llama_model_default_params()
        parameters.n_gpu_layers = 0
        self.model = llama.llama_model_load_from_file(bytes(path), parameters)
        self.vocab = llama.llama_model_get_vocab(self.model)

    def __del__(self):
        llama.llama_model_free(self.model)

    def tokenize(self, text):
        data, tokens = text.encode(), (llama.llama_token * 50_000)()
        return tokens[: llama.llama_tokenize(self.vocab, data, len(data), tokens, len(tokens), True, True)]

    def logits(self, tokens):
        parameters = llama.llama_context_default_params()
        parameters.n_ctx, parameters.n_threads, parameters.n_threads_batch = 256, 1, 1
        context = llama.llama_init_from_model(self.model, parameters)
        batch = llama.llama_batch_init(len(tokens), 0, 1)
        batch.n_tokens = len(tokens)
        for i, token in enumerate(tokens):
            batch.token[i], batch.pos[i], batch.logits[i] = token, i, True
            batch.n_seq_id[i], batch.seq_id[i][0] = 1, 0
        assert llama.llama_decode(context, batch) == 0
        shape = len(tokens), llama.llama_vocab_n_tokens(self.vocab)
        logits = np.ctypeslib.as_array(llama.llama_get_logits(context), shape).copy()
        llama.llama_batch_free(batch)
        llama.llama_free(context)
        return logits

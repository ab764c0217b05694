"""Translates a checkpoint's tokenizer.json into GGUF's tokenizer metadata."""

import json
import logging
import re
from pathlib import Path
from typing import Any

import gguf
from gguf import TokenType

from localmem.models.architecture import Architecture

TOKENIZER_FILES = (
    "config.json",
    "generation_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "chat_template.jinja",
)

# With no handler, Python would print the gguf package's warnings, which are about cases unused here.
logging.getLogger("gguf").addHandler(logging.NullHandler())

_GPT2 = "the pattern built into ByteLevel"
_LLAMA3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# llama.cpp has its pre-tokenizers built in, by name. Keyed by the splits, and by BPE's `ignore_merges`.
_PRE_TOKENIZERS = {
    ((_GPT2,), False): "gpt-2",
    ((r"\p{N}", _GPT2), False): "smollm",
    ((_LLAMA3,), True): "llama-bpe",
    ((_LLAMA3,), False): "smaug-bpe",
    ((_LLAMA3.replace("{1,3}", ""),), False): "qwen2",
}


def describe_vocabulary(folder: Path, architecture: Architecture, writer: gguf.GGUFWriter) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    model = tokenizer["model"]
    if model.get("type") != "BPE":
        raise architecture.refusal(f"its tokenizer is {model.get('type')}, not BPE")
    merges = [merge.split(" ") if isinstance(merge, str) else merge for merge in model["merges"]]
    tokens, types = _tokens(tokenizer, architecture)

    if model.get("byte_fallback"):
        _describe_sentencepiece(tokenizer, tokens, merges, writer)
    else:
        _describe_byte_level(tokenizer, merges, architecture, writer)
    writer.add_token_list(tokens)
    writer.add_token_types(types)

    special = gguf.SpecialVocab(folder, n_vocab=len(tokens))
    # llama.cpp's defaults differ by pre-tokenizer, so say what transformers would do.
    special.add_special_token = {"bos": special.add_special_token.get("bos", False), "eos": False}
    special.add_to_gguf(writer, quiet=True)
    _describe_stop_tokens(folder, special.special_token_ids, len(tokens), writer)


def _tokens(tokenizer: dict[str, Any], architecture: Architecture) -> tuple[list[str], list[TokenType]]:
    model = tokenizer["model"]
    known: dict[int, tuple[str, TokenType]] = {}
    for text, index in model["vocab"].items():
        is_byte = model.get("byte_fallback") and re.fullmatch("<0x[0-9A-F]{2}>", text)
        known[index] = text, TokenType.BYTE if is_byte else TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        control = added["special"] or re.fullmatch(r"<[|｜].+[|｜]>", added["content"])
        known[added["id"]] = added["content"], TokenType.CONTROL if control else TokenType.USER_DEFINED
    if max(known) >= architecture.vocab_size:
        raise architecture.refusal("its tokenizer has more tokens than the model has embeddings")
    rows = [known.get(index, (f"[PAD{index}]", TokenType.UNUSED)) for index in range(architecture.vocab_size)]
    return [text for text, _ in rows], [kind for _, kind in rows]


def _steps(stage: dict[str, Any] | None) -> list[dict[str, Any]]:
    """The steps of a normaliser or pre-tokenizer, with sequences flattened."""
    if stage is None:
        return []
    if stage["type"] != "Sequence":
        return [stage]
    return [
        step for part in stage.get("pretokenizers", stage.get("normalizers", [])) for step in _steps(part)
    ]


def _describe_sentencepiece(
    tokenizer: dict[str, Any], tokens: list[str], merges: list[list[str]], writer: gguf.GGUFWriter
) -> None:
    # llama.cpp merges the pair whose result scores highest; tokenizer.json lists the merges in that order.
    ranks = {left + right: rank for rank, (left, right) in reversed(list(enumerate(merges)))}
    steps = _steps(tokenizer["normalizer"]) + _steps(tokenizer["pre_tokenizer"])
    writer.add_tokenizer_model("llama")
    writer.add_token_scores([-float(ranks.get(token, len(merges))) for token in tokens])
    writer.add_add_space_prefix(
        any(
            step["type"] == "Prepend"
            or step.get("prepend_scheme") in ("first", "always")
            or step.get("add_prefix_space")
            for step in steps
        )
    )


def _describe_byte_level(
    tokenizer: dict[str, Any], merges: list[list[str]], architecture: Architecture, writer: gguf.GGUFWriter
) -> None:
    if normalisers := _steps(tokenizer["normalizer"]):
        raise architecture.refusal(f"llama.cpp lacks its tokenizer's {normalisers[0]['type']} normaliser")
    splits = tuple(split for step in _steps(tokenizer["pre_tokenizer"]) if (split := _split_pattern(step)))
    name = _PRE_TOKENIZERS.get((splits, bool(tokenizer["model"].get("ignore_merges"))))
    if name is None:
        raise architecture.refusal("its pre-tokenizer is not one that localmem knows")
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(name)
    writer.add_token_merges([" ".join(merge) for merge in merges])


def _split_pattern(step: dict[str, Any]) -> str | None:
    match step:
        case {"type": "ByteLevel", "add_prefix_space": False}:
            return _GPT2 if step.get("use_regex", True) else None
        case {"type": "Digits", "individual_digits": True}:
            return r"\p{N}"
        case {"type": "Split", "behavior": "Isolated", "invert": False, "pattern": {"Regex": str(pattern)}}:
            return pattern
    return "unknown"


def _describe_stop_tokens(folder: Path, named: dict[str, int], count: int, writer: gguf.GGUFWriter) -> None:
    """Chat models often end a turn with another token than `eos_token`. GGUF has room for two more."""
    path = folder / "generation_config.json"
    listed = json.loads(path.read_bytes()).get("eos_token_id") if path.exists() else None
    known = {named.get(kind) for kind in ("eos", "eot", "eom")}
    others = [
        i for i in (listed if isinstance(listed, list) else [listed]) if i in range(count) and i not in known
    ]
    for kind in ("eot", "eom"):
        if others and kind not in named:
            getattr(writer, f"add_{kind}_token_id")(others.pop())

"""The worst model possible: a tiny Llama with random weights, on a real tokenizer."""

import re
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import gguf
import numpy as np

WIDTH = 8
_STRING, _ARRAY = gguf.GGUFValueType.STRING, gguf.GGUFValueType.ARRAY
_LAYOUTS = dict(zip((0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "BbHhIif?Qqd", strict=True))
_SCALAR_TYPES = {int: gguf.GGUFValueType.UINT32, bool: gguf.GGUFValueType.BOOL, str: _STRING}
_CLOSER = re.compile(rb'["\]}][\]},]*')


def write_random_model(
    tokenizer: Path, path: Path, *, added: Mapping[str, gguf.TokenType] = {}, seed: int = 0
) -> Path:
    """Write to `path` a model with the vocabulary of the GGUF file `tokenizer`, and the `added` tokens.

    Uniform noise would next to never end a string or try a control token, so the output weights lean
    towards closing punctuation, backslashes, lone bytes and control tokens.
    """
    fields = _tokenizer_fields(tokenizer)
    tokens, types = fields["tokenizer.ggml.tokens"], fields["tokenizer.ggml.token_type"]
    for text, kind in added.items():
        if text.encode() not in tokens:
            tokens.append(text.encode())
            types.append(int(kind))
            fields.get("tokenizer.ggml.scores", []).append(0.0)

    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(8192)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_block_count(1)
    writer.add_head_count(1)
    writer.add_layer_norm_rms_eps(1e-5)
    for key, value in fields.items():
        if isinstance(value, list):
            writer.add_array(key, value)
        else:
            value = value.decode() if isinstance(value, bytes) else value
            writer.add_key_value(key, value, _SCALAR_TYPES[type(value)])
    for name, weights in _weights(_leanings(tokens, types), np.random.default_rng(seed)).items():
        writer.add_tensor(f"{name}.weight", weights.astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def _leanings(tokens: list[bytes], types: list[int]) -> np.ndarray:
    """For each token, about how much is added to its logit."""
    leanings = np.zeros(len(tokens))
    whole = np.log(len(tokens))
    leanings[[len(token) <= 2 or token.startswith((b"<0x", b"\\")) for token in tokens]] = whole - 8
    leanings[np.isin(types, (gguf.TokenType.CONTROL, gguf.TokenType.USER_DEFINED))] = whole - 1
    leanings[[_CLOSER.fullmatch(token) is not None for token in tokens]] = whole
    return leanings


def _weights(leanings: np.ndarray, random: np.random.Generator) -> dict[str, np.ndarray]:
    embeddings, output = random.normal(size=(2, len(leanings), WIDTH))
    # The first dimension is the same for every token, and so acts as a bias.
    embeddings[:, 0], output[:, 0] = 3, leanings / 2
    matrices = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
    return {
        "token_embd": embeddings,
        "output": output,
        **{name: np.ones(WIDTH) for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm")},
        **{f"blk.0.{name}": random.normal(scale=0.2, size=(WIDTH, WIDTH)) for name in matrices},
    }


def _tokenizer_fields(path: Path) -> dict[str, Any]:
    """gguf's own reader makes an array of each string, and takes many seconds over a vocabulary."""
    with path.open("rb") as file:
        *_, count = struct.unpack("<4sIQQ", file.read(24))
        fields = {_read(file, _STRING).decode(): _read(file, _read(file, 4)) for _ in range(count)}
    return {key: value for key, value in fields.items() if key.startswith("tokenizer.")}


def _read(file: BinaryIO, kind: int) -> Any:
    if kind == _STRING:
        return file.read(int.from_bytes(file.read(8), "little"))
    if kind == _ARRAY:
        item, count = struct.unpack("<IQ", file.read(12))
        return [_read(file, item) for _ in range(count)]
    layout = "<" + _LAYOUTS[kind]
    return struct.unpack(layout, file.read(struct.calcsize(layout)))[0]

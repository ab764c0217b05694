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
_MATRICES = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
_LLAMA_LAYER = {f"{name}.weight": (WIDTH, WIDTH) for name in _MATRICES} | {"ffn_norm.weight": (WIDTH,)}
_MAMBA_LAYER = {
    "ssm_in.weight": (4 * WIDTH, WIDTH),
    "ssm_conv1d.weight": (2 * WIDTH, 4),
    "ssm_x.weight": (3 * WIDTH, 2 * WIDTH),
    "ssm_out.weight": (WIDTH, 2 * WIDTH),
    **dict.fromkeys(("ssm_dt.weight", "ssm_a"), (2 * WIDTH, WIDTH)),
    **dict.fromkeys(("ssm_conv1d.bias", "ssm_dt.bias", "ssm_d"), (2 * WIDTH,)),
}


def write_random_model(
    tokenizer: Path,
    path: Path,
    *,
    added: Mapping[str, gguf.TokenType] = {},
    seed: int = 0,
    recurrent: bool = False,
) -> Path:
    """Write to `path` a model with the vocabulary of the GGUF file `tokenizer`, and the `added` tokens.

    A `recurrent` one is a Mamba, whose state cannot be wound back.

    Uniform noise would next to never end a string or try a control token, so the output weights lean
    towards long tokens, closing punctuation, backslashes, lone bytes and control tokens.
    """
    fields = _tokenizer_fields(tokenizer)
    tokens, types = fields["tokenizer.ggml.tokens"], fields["tokenizer.ggml.token_type"]
    for text, kind in added.items():
        if text.encode() not in tokens:
            tokens.append(text.encode())
            types.append(int(kind))
            fields.get("tokenizer.ggml.scores", []).append(0.0)

    writer = gguf.GGUFWriter(path, "mamba" if recurrent else "llama")
    writer.add_context_length(8192)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_block_count(1)
    writer.add_head_count(1)
    writer.add_layer_norm_rms_eps(1e-5)
    if recurrent:
        writer.add_ssm_conv_kernel(4)
        writer.add_ssm_inner_size(2 * WIDTH)
        writer.add_ssm_state_size(WIDTH)
        writer.add_ssm_time_step_rank(WIDTH)
    for key, value in fields.items():
        if isinstance(value, list):
            writer.add_array(key, value)
        else:
            value = value.decode() if isinstance(value, bytes) else value
            writer.add_key_value(key, value, _SCALAR_TYPES[type(value)])
    layer = _MAMBA_LAYER if recurrent else _LLAMA_LAYER
    for name, weights in _weights(_leanings(tokens, types), layer, np.random.default_rng(seed)).items():
        writer.add_tensor(name, weights.astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def _leanings(tokens: list[bytes], types: list[int]) -> np.ndarray:
    """For each token, about how much is added to its logit."""
    whole = np.log(len(tokens))
    leanings = 0.8 * np.minimum([len(token) for token in tokens], 8)
    leanings[[token.startswith((b"<0x", b"\\")) for token in tokens]] = whole - 1
    is_added = np.isin(types, (gguf.TokenType.CONTROL, gguf.TokenType.USER_DEFINED))
    leanings[is_added & [not token.startswith(b"[PAD") for token in tokens]] = whole + 8
    leanings[[_CLOSER.fullmatch(token) is not None for token in tokens]] = whole + 8
    return leanings


def _weights(
    leanings: np.ndarray, layer: Mapping[str, Any], random: np.random.Generator
) -> dict[str, np.ndarray]:
    embeddings, output = random.normal(size=(2, len(leanings), WIDTH))
    # The first dimension is the same for every token, and so acts as a bias.
    embeddings[:, 0], output[:, 0] = 3, leanings / 2
    weights = {f"blk.0.{name}": random.normal(scale=0.2, size=shape) for name, shape in layer.items()}
    if "ssm_a" in layer:
        weights["blk.0.ssm_a"] = -abs(weights["blk.0.ssm_a"])  # or the state would grow without end
    norms = dict.fromkeys(("output_norm.weight", "blk.0.attn_norm.weight"), np.ones(WIDTH))
    return {"token_embd.weight": embeddings, "output.weight": output, **norms, **weights}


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

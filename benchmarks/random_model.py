"""The worst model possible: a Llama with random weights, tiny or full-sized, on a real tokenizer."""

import re
import struct
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import gguf
import numpy as np

WIDTH = 8
_STRING, _ARRAY = gguf.GGUFValueType.STRING, gguf.GGUFValueType.ARRAY
_LAYOUTS = dict(zip((0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "BbHhIif?Qqd", strict=True))
_SCALAR_TYPES = {int: gguf.GGUFValueType.UINT32, bool: gguf.GGUFValueType.BOOL, str: _STRING}
_CLOSER = re.compile(rb'["\]}][\]},]*')
_MATRICES = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
_LLAMA_LAYER = {f"{name}.weight": (WIDTH, WIDTH) for name in _MATRICES} | {"ffn_norm.weight": (WIDTH,)}
_GEMMA_NORMS = ("attn_q_norm", "attn_k_norm", "post_attention_norm", "post_ffw_norm")
_GEMMA_LAYER = _LLAMA_LAYER | {f"{name}.weight": (WIDTH,) for name in _GEMMA_NORMS}
_MAMBA_LAYER = {
    "ssm_in.weight": (4 * WIDTH, WIDTH),
    "ssm_conv1d.weight": (2 * WIDTH, 4),
    "ssm_x.weight": (3 * WIDTH, 2 * WIDTH),
    "ssm_out.weight": (WIDTH, 2 * WIDTH),
    **dict.fromkeys(("ssm_dt.weight", "ssm_a"), (2 * WIDTH, WIDTH)),
    **dict.fromkeys(("ssm_conv1d.bias", "ssm_dt.bias", "ssm_d"), (2 * WIDTH,)),
}
_Q4_0 = gguf.GGMLQuantizationType.Q4_0
_Q4_BLOCK = 32


class Shape(NamedTuple):
    layers: int
    width: int
    feed_forward: int
    heads: int
    kv_heads: int


def write_random_model(
    tokenizer: Path,
    path: Path,
    *,
    added: Mapping[str, gguf.TokenType] = {},
    seed: int = 0,
    recurrent: bool = False,
    sliding_window: int = 0,
) -> Path:
    """Write to `path` a model with the vocabulary of the GGUF file `tokenizer`, and the `added` tokens.

    A `recurrent` one is a Mamba, whose state cannot be wound back. One with a `sliding_window` is a Gemma.

    Uniform noise would next to never end a string or try a control token, so the output weights lean
    towards long tokens, closing punctuation, backslashes, lone bytes and control tokens.
    """
    writer = gguf.GGUFWriter(path, "mamba" if recurrent else "gemma3" if sliding_window else "llama")
    leanings = _describe(writer, Shape(1, WIDTH, WIDTH, 1, 1), tokenizer, added)
    if recurrent:
        writer.add_ssm_conv_kernel(4)
        writer.add_ssm_inner_size(2 * WIDTH)
        writer.add_ssm_state_size(WIDTH)
        writer.add_ssm_time_step_rank(WIDTH)
    if sliding_window:
        writer.add_sliding_window(sliding_window)
    layer = _MAMBA_LAYER if recurrent else _GEMMA_LAYER if sliding_window else _LLAMA_LAYER
    for name, weights in _weights(leanings, layer, np.random.default_rng(seed)).items():
        writer.add_tensor(name, weights.astype(np.float32))
    _write(writer)
    return path


def write_large_model(
    tokenizer: Path, path: Path, shape: Shape, quant: str, added: Mapping[str, gguf.TokenType] = {}
) -> Path:
    """The same in a real model's `shape`, with layers of Q4_0 or Q4_K, as fast as the disk takes it."""
    writer, random = gguf.GGUFWriter(path, "llama"), np.random.default_rng(0)
    leanings = _describe(writer, shape, tokenizer, added)
    width, kv_width = shape.width, shape.width // shape.heads * shape.kv_heads
    ones = np.ones(width, np.float32)
    # The first block is the same for every token, and so acts as a bias.
    tables = {"token_embd": (1, np.full(len(leanings), 2)), "output": (2 / width**0.5, leanings / 56)}
    for name, (deviation, first) in tables.items():
        table = _random_blocks(_Q4_0, len(leanings) * width, deviation, random).reshape(len(leanings), -1)
        bias = gguf.quantize(np.repeat(first[:, None], _Q4_BLOCK, 1).astype(np.float32), _Q4_0)
        table[:, : bias.shape[1]] = bias
        writer.add_tensor(f"{name}.weight", table, raw_dtype=_Q4_0)
    writer.add_tensor("output_norm.weight", ones)

    kind, largest = gguf.GGMLQuantizationType[quant], width * shape.feed_forward
    pool = cache(lambda deviation: _random_blocks(kind, 2 * largest, deviation, random))
    block = gguf.GGML_QUANT_SIZES[kind][0]
    # All the layers together add about as much as the embedding, so that the bias lasts.
    loud, quiet = width**-0.5, (2 * shape.layers * shape.feed_forward) ** -0.5
    matrices = {
        **dict.fromkeys(("attn_k", "attn_v"), (kv_width, width, loud)),
        **dict.fromkeys(("ffn_gate", "ffn_up"), (shape.feed_forward, width, loud)),
        "attn_q": (width, width, loud),
        "attn_output": (width, width, quiet),
        "ffn_down": (width, shape.feed_forward, quiet),
    }
    for layer in range(shape.layers):
        for name in ("attn_norm", "ffn_norm"):
            writer.add_tensor(f"blk.{layer}.{name}.weight", ones)
        for name, (rows, columns, deviation) in matrices.items():
            # A view from a random start, so that the model is never held in memory.
            blocks = pool(deviation)[random.integers(largest // block) :][: rows * columns // block]
            writer.add_tensor(f"blk.{layer}.{name}.weight", blocks.reshape(rows, -1), raw_dtype=kind)
    _write(writer)
    return path


def _random_blocks(
    kind: gguf.GGMLQuantizationType, weights: int, deviation: float, random: np.random.Generator
) -> np.ndarray:
    """Quantised blocks of weights with a mean of zero, one block to a row."""
    block, size = gguf.GGML_QUANT_SIZES[kind]
    blocks = random.integers(256, size=(weights // block, size), dtype=np.uint8)
    step = deviation / np.arange(16).std()
    if kind == _Q4_0:  # its values run from -8 to 7, so the scales take either sign
        blocks[:, :2] = random.choice(np.float16([-step, step]), (len(blocks), 1)).view(np.uint8)
    else:  # a scale and an offset, then six-bit factors of each, all set to 63
        blocks[:, :4] = np.float16([step / 63, 7.5 * step / 63]).view(np.uint8)
        blocks[:, 4:16] = 255
    return blocks


def _describe(
    writer: gguf.GGUFWriter, shape: Shape, tokenizer: Path, added: Mapping[str, gguf.TokenType]
) -> np.ndarray:
    """Add the dimensions and the vocabulary. Returns the tokens' leanings."""
    fields = _tokenizer_fields(tokenizer)
    tokens, types = fields["tokenizer.ggml.tokens"], fields["tokenizer.ggml.token_type"]
    for text, kind in added.items():
        if text.encode() not in tokens:
            tokens.append(text.encode())
            types.append(int(kind))
            fields.get("tokenizer.ggml.scores", []).append(0.0)

    writer.add_context_length(8192)
    writer.add_embedding_length(shape.width)
    writer.add_feed_forward_length(shape.feed_forward)
    writer.add_block_count(shape.layers)
    writer.add_head_count(shape.heads)
    writer.add_head_count_kv(shape.kv_heads)
    writer.add_layer_norm_rms_eps(1e-5)
    for key, value in fields.items():
        if isinstance(value, list):
            writer.add_array(key, value)
        else:
            value = value.decode() if isinstance(value, bytes) else value
            writer.add_key_value(key, value, _SCALAR_TYPES[type(value)])
    return _leanings(tokens, types)


def _write(writer: gguf.GGUFWriter) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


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

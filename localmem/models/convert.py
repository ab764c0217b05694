"""Rewrites a Llama safetensors checkpoint as an unquantised GGUF file, one tensor at a time."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as TensorType
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

from localmem.models.architecture import Architecture
from localmem.models.vocabulary import describe_vocabulary
from localmem.progress import byte_bar

_FLOAT_TYPES = ("BF16", "F16", "F32")
_PROBES = (
    "Hello, world! It's 2024; they'LL pay $1234567.89 (or 3.14%).",
    "def f(x):\n\tif x:\n        return  [1,22,  333]\r\n\n\n# done  ",
    "Naïve café, ΑΒΓ Привет, 你好世界, こんにちは 🙂",
    '{"name": "search", "arguments": {"query": "what\'s new?"}}',
)


def convert(folder: Path, architecture: Architecture, target: Path, *, name: str) -> None:
    """Matrices keep the checkpoint's number type, so nothing is rounded before the quantiser."""
    tensors = _checked_tensors(folder, architecture)
    gguf_names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, architecture.layers)
    with _writer(folder, architecture, target) as writer:
        writer.add_name(name)
        if (rope_factors := architecture.rope_factors()) is not None:
            writer.add_tensor_info(
                "rope_freqs.weight", rope_factors.shape, rope_factors.dtype, rope_factors.nbytes
            )
        for key, tensor in tensors.items():
            kind = TensorType.F32 if len(tensor.shape) == 1 else TensorType[tensor.dtype]
            gguf_name = str(gguf_names.get_name(key, try_suffixes=(".weight", ".bias")))
            writer.add_tensor_info(
                gguf_name, tensor.shape, np.dtype("f4"), _size(tensor, kind), raw_dtype=kind
            )
        _write_metadata(writer)
        if rope_factors is not None:
            writer.write_tensor_data(rope_factors)
        with byte_bar("Converting", sum(tensor.data_range.size for tensor in tensors.values())) as bar:
            for key, tensor in tensors.items():
                writer.write_tensor_data(_tensor_data(key, tensor, architecture))
                bar.update(tensor.data_range.size)


def check_tokenizer(folder: Path, architecture: Architecture, scratch: Path) -> None:
    """Refuses a tokenizer that llama.cpp reads differently from the original. Needs no weights."""
    from tokenizers import Tokenizer

    from localmem.models.header import open_header

    with _writer(folder, architecture, scratch) as writer:
        _write_metadata(writer)
    original = Tokenizer.from_file(str(folder / "tokenizer.json"))
    original.no_truncation()
    original.no_padding()
    with open_header(scratch) as header:
        for probe in _PROBES:
            if header.tokenize(probe) != original.encode(probe, add_special_tokens=False).ids:
                raise architecture.refusal("llama.cpp would split text differently from its tokenizer")


@contextmanager
def _writer(folder: Path, architecture: Architecture, target: Path) -> Iterator[gguf.GGUFWriter]:
    with closing(gguf.GGUFWriter(target, "llama")) as writer:
        architecture.describe(writer)
        try:
            describe_vocabulary(folder, architecture, writer)
        except (KeyError, TypeError, ValueError) as error:
            raise architecture.refusal(f"its tokenizer files are malformed ({error})") from error
        yield writer


def _write_metadata(writer: gguf.GGUFWriter) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()


def _size(tensor: LocalTensor, kind: TensorType) -> int:
    return math.prod(tensor.shape) * gguf.GGML_QUANT_SIZES[kind][1]


def _checked_tensors(folder: Path, architecture: Architecture) -> dict[str, LocalTensor]:
    found: dict[str, LocalTensor] = {}
    for path in sorted(folder.rglob("*.safetensors")):
        try:
            found |= SafetensorsLocal(path).tensors
        except (KeyError, ValueError) as error:
            raise architecture.refusal(f"{path.name} is not a safetensors file") from error

    shapes = architecture.tensor_shapes()
    for key in found:
        # Some checkpoints also store what transformers computes, or ties, as it loads them.
        if key not in shapes and not key.endswith(("rotary_emb.inv_freq", "lm_head.weight")):
            raise architecture.refusal(f"a Llama model has no place for its tensor {key}")
    if "lm_head.weight" in found and "lm_head.weight" not in shapes:
        embeddings = found.get("model.embed_tokens.weight", found["lm_head.weight"])
        if not _same_bytes(embeddings, found["lm_head.weight"]):  # transformers then leaves them untied
            shapes["lm_head.weight"] = shapes["model.embed_tokens.weight"]
    for key, shape in shapes.items():
        if key not in found or found[key].shape != shape:
            raise architecture.refusal(f"it has no {key} of the shape that config.json gives")
        if found[key].dtype not in _FLOAT_TYPES:
            raise architecture.refusal(f"{key} is {found[key].dtype}, not one of {', '.join(_FLOAT_TYPES)}")
    return {key: found[key] for key in shapes}


def _same_bytes(first: LocalTensor, second: LocalTensor) -> bool:
    return first.mmap_bytes().data == second.mmap_bytes().data


def _tensor_data(key: str, tensor: LocalTensor, architecture: Architecture) -> NDArray[Any]:
    data: NDArray[Any] = tensor.mmap_bytes()
    if len(tensor.shape) == 1:  # llama.cpp wants norms and biases as float32
        data = gguf.dequantize(np.array(data), TensorType[tensor.dtype])
    if ".q_proj." in key or ".k_proj." in key:
        # RoPE turns row i of a head with row i + half in transformers, and with its neighbour in llama.cpp.
        heads = tensor.shape[0] // architecture.head_width
        data = data.reshape(heads, 2, architecture.head_width // 2, -1).swapaxes(1, 2).reshape(-1)
    return data

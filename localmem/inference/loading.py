"""From a model's settings to llama.cpp's weights and the parameters of its contexts."""

import ctypes
import hashlib
import os
import re
from pathlib import Path

import llama_cpp

from localmem.errors import LocalmemError
from localmem.models.catalogue import KV_CACHE_BITS, ModelSpec
from localmem.native import llama, take_error

MAX_OUTPUTS = 32
_KV_TYPES = {"f16": llama.GGML_TYPE_F16, "q8_0": llama.GGML_TYPE_Q8_0, "q4_0": llama.GGML_TYPE_Q4_0}
_NO_MEMORY = re.compile(r"out of memory|insufficient memory|(failed|unable) to allocate", re.IGNORECASE)
_NO_DEVICES = (ctypes.c_void_p * 1)()


class NoMemory(Exception):
    pass


def uses_gpu(spec: ModelSpec) -> bool:
    return bool(spec.gpu_layers and llama.llama_supports_gpu_offload())


def cache_key(path: Path, spec: ModelSpec) -> str:
    """Of all that the contents of a KV cache depend on."""
    file, gpu = path.stat(), (spec.gpu_layers, spec.gpu_split) if uses_gpu(spec) else None
    identity = (path.resolve(), file.st_size, file.st_mtime_ns, llama_cpp.__version__, spec.kv_cache, gpu)
    return hashlib.sha256(repr(identity).encode()).hexdigest()[:32]


def context_parameters(spec: ModelSpec, window: int, batch: int, threads: int) -> llama.llama_context_params:
    parameters: llama.llama_context_params = llama.llama_context_default_params()
    parameters.n_ctx = window
    parameters.n_batch = parameters.n_ubatch = batch
    parameters.n_outputs_max = parameters.n_outputs_max_per_seq = MAX_OUTPUTS
    parameters.n_threads = parameters.n_threads_batch = threads
    parameters.type_k = parameters.type_v = _KV_TYPES[spec.kv_cache]
    if not uses_gpu(spec) and spec.kv_cache == "f16":
        # On a CPU it slows decoding, the more so the longer the context. A quantised cache needs it.
        parameters.flash_attn_type = llama.LLAMA_FLASH_ATTN_TYPE_DISABLED
    return parameters


def load_weights(path: Path, spec: ModelSpec) -> llama.llama_model_p:
    parameters = llama.llama_model_default_params()
    parameters.n_gpu_layers = spec.gpu_layers
    if not spec.gpu_layers:
        # Else llama.cpp still takes buffers on a GPU, and passes over its faster layout for a CPU.
        parameters.devices = ctypes.addressof(_NO_DEVICES)
    if spec.gpu_split:
        devices = max(llama.llama_max_devices(), len(spec.gpu_split))
        parameters.tensor_split = (ctypes.c_float * devices)(*spec.gpu_split)
    take_error()
    model: llama.llama_model_p | None = llama.llama_model_load_from_file(os.fsencode(path), parameters)
    if model is None:
        raise LocalmemError(
            f"Cannot load {path} ({failure_cause()}). Check that it is a whole GGUF file, "
            "and that it fits in memory with `localmem doctor`."
        )
    return model


def failure_cause() -> str:
    """Why llama.cpp has just failed. Lack of memory is raised instead, as it has remedies of its own."""
    if _NO_MEMORY.search(cause := take_error()):
        raise NoMemory(cause)
    return cause


def free_all(
    contexts: list[tuple[llama.llama_batch_ext_p, llama.llama_context_p]], model: llama.llama_model_p
) -> None:
    for batch, context in contexts:
        llama.llama_batch_ext_free(batch)
        llama.llama_free(context)
    llama.llama_model_free(model)


def token_bytes(model: llama.llama_model_p, spec: ModelSpec) -> float:
    """About what a token takes in the cache."""
    share = llama.llama_model_n_head_kv(model) / max(llama.llama_model_n_head(model), 1)
    values: float = 2 * llama.llama_model_n_layer(model) * llama.llama_model_n_embd(model) * share
    return values * KV_CACHE_BITS[spec.kv_cache] / 8

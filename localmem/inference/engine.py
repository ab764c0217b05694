"""A model's weights and KV cache in llama.cpp."""

import ctypes
import math
import os
import shutil
import threading
import time
import weakref
from collections.abc import Sequence
from copy import copy
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from localmem.errors import LocalmemError
from localmem.inference import loading
from localmem.inference.vocabulary import Vocabulary
from localmem.inference.yielding import give_way, must_stop_promptly
from localmem.models.catalogue import ModelSpec
from localmem.models.fit import footprint, remedy
from localmem.models.hardware import probe_hardware, usable_cores
from localmem.native import llama, take_error
from localmem.sequences import shared_length

Logits = NDArray[np.float32]

# Ctrl-C is noticed only between batches, and a context's buffers grow with them. Only a GPU gains by size.
_SMALL_BATCH, _LARGE_BATCH = 128, 512
_STOPPABLE_BATCH = 16  # the smallest that a CPU reads at nearly its full rate
_COPY_RATE = 3e8  # bytes a second, at which a slow machine writes a cache
_MIN_COPY_GAIN = 32
_SPARE_DISK = 1_000_000_000


class Engine:
    _owner: Engine | None = None
    _cached: list[int]

    def __init__(self, path: Path, spec: ModelSpec) -> None:
        self._uses_gpu = loading.uses_gpu(spec)
        self._spec = spec
        self.threads = spec.threads or usable_cores()
        self._token_seconds = math.inf  # at the best rate yet
        self._contexts: list[tuple[llama.llama_batch_ext_p, llama.llama_context_p]] = []
        try:
            self._open(path)
        except loading.NoMemory as cause:
            need = footprint(spec)
            raise self._no_room(cause, remedy(spec, need, probe_hardware()) if need else None) from None
        self.key = loading.cache_key(path, spec)
        self.template = spec.chat_template or self.metadata("tokenizer.chat_template")
        self.vocabulary = Vocabulary(self._model, self.template)
        # A recurrent state cannot drop a rejected draft.
        self.can_rewind = not (
            llama.llama_model_is_recurrent(self._model) or llama.llama_model_is_hybrid(self._model)
        )
        self._lock = threading.Lock()

    def aside(self, window: int) -> Engine:
        """An engine on the same weights with a cache of its own. The two close together."""
        with self._lock:
            self.check_open()
            other = copy(self)
            try:
                other._start_context(window, _SMALL_BATCH)
            except loading.NoMemory as cause:
                raise self._no_room(cause) from None
            other._owner = self  # whose collection would free the weights
            return other

    def metadata(self, key: str) -> str:
        size = llama.llama_model_meta_val_str(self._model, key.encode(), b"", 0)
        buffer = ctypes.create_string_buffer(size + 2)
        llama.llama_model_meta_val_str(self._model, key.encode(), buffer, len(buffer))
        return buffer.value.decode(errors="replace")

    @property
    def cached(self) -> list[int]:
        return list(self._cached)

    def cached_length(self, tokens: list[int]) -> int:
        """How many of the first `tokens` need not be read again."""
        return self.reusable(self._cached, tokens)

    def reusable(self, cached: list[int], tokens: list[int]) -> int:
        """The same, for a cache of the tokens `cached`."""
        shared = shared_length(cached, tokens)
        return shared if self.can_rewind or shared == len(cached) else 0

    def predict(self, tokens: list[int], outputs: int, rows: Sequence[int] | None = None) -> Logits:
        """The logits that follow each of the last `outputs` of `tokens`, from one forward pass.

        With `rows`, in order, the others are left at zero: a row costs about a sixth as much as its token.
        """
        rows = range(outputs) if rows is None else rows
        with self._lock:
            self._advance(tokens, outputs, rows)
            found = np.ctypeslib.as_array(
                llama.llama_get_logits(self._context), (len(rows), self.vocabulary.size)
            )
            if len(rows) == outputs:
                return found.copy()
            logits = np.zeros((outputs, self.vocabulary.size), np.float32)
            logits[list(rows)] = found
            return logits

    def read(self, tokens: list[int]) -> None:
        """Leave just `tokens` in the cache."""
        with self._lock:
            self._advance(tokens)

    def is_worth_copying(self, gain: int, length: int) -> bool:
        """Whether moving a cache of `length` tokens is much quicker than reading `gain` of them."""
        seconds = length * self._token_bytes / _COPY_RATE
        return gain >= _MIN_COPY_GAIN and gain * self._token_seconds > seconds

    def save(self, wanted: list[int], path: Path, disk: Path) -> None:
        """Write a cache of just `wanted` to `path`, if the folder `disk` has room to spare."""
        with self._lock:
            self._advance(wanted)
            tokens = (llama.llama_token * len(self._cached))(*self._cached)
            if shutil.disk_usage(disk).free < len(tokens) * self._token_bytes + _SPARE_DISK:
                raise OSError("the disk is nearly full")
            if not llama.llama_state_seq_save_file(self._context, os.fsencode(path), 0, tokens, len(tokens)):
                raise OSError(take_error())

    def load(self, path: Path) -> bool:
        """Replace the cache with one that was saved. If that fails, the cache is empty."""
        with self._lock:
            self._advance([])
            tokens, count = (llama.llama_token * self.window)(), ctypes.c_size_t()
            if llama.llama_state_seq_load_file(
                self._context, os.fsencode(path), 0, tokens, self.window, ctypes.pointer(count)
            ):
                self._cached = tokens[: count.value]
            return bool(self._cached)

    def close(self) -> None:
        with self._lock:
            self.vocabulary.close()
            self._free()

    def check_open(self) -> None:
        self.vocabulary.check_open()

    def _open(self, path: Path) -> None:
        self._model = loading.load_weights(path, self._spec)
        self._free = weakref.finalize(self, loading.free_all, self._contexts, self._model)
        window = self._spec.window(llama.llama_model_n_ctx_train(self._model))
        self._token_bytes = loading.token_bytes(self._model, self._spec)
        try:
            self._start_context(window, _LARGE_BATCH if self._uses_gpu else _SMALL_BATCH)
        except BaseException:
            self._free()  # else the error would hold the memory that a second try needs
            raise

    def _no_room(self, cause: loading.NoMemory, advice: str | None = None) -> LocalmemError:
        keys = "`gpu_layers` or `context`" if self._uses_gpu else "`context`"
        advice = advice or f"Close other programs, or lower {keys} in models.toml."
        return LocalmemError(f"{self._spec.name} does not fit in memory ({cause}). {advice}")

    def _start_context(self, window: int, batch_size: int) -> None:
        self.window, self._batch_size = window, batch_size
        take_error()
        context = llama.llama_init_from_model(
            self._model, loading.context_parameters(self._spec, window, batch_size, self.threads)
        )
        if context is None:
            raise LocalmemError(
                f"Cannot start {self._spec.name} with a context of {window} tokens "
                f"({loading.failure_cause()}). Lower `context` or change `kv_cache` in models.toml."
            )
        batch, memory = llama.llama_batch_ext_init(context), llama.llama_get_memory(context)
        assert batch is not None
        self._contexts.append((batch, context))
        if memory is None or llama.llama_model_has_encoder(self._model):
            raise LocalmemError(f"{self._spec.name} is not a text-generation model. Choose a chat model.")
        self._context, self._batch, self._memory = context, batch, memory
        self._cached = []

    def _advance(self, tokens: list[int], outputs: int = 0, rows: Sequence[int] = ()) -> None:
        self.check_open()
        kept = min(self.cached_length(tokens), len(tokens) - outputs)
        del self._cached[kept:]
        # Done even when nothing seems stale: an interrupt may have come between a pass and its record.
        if not llama.llama_memory_seq_rm(self._memory, 0, kept, -1) or self._has_gap(kept):
            self._cached, kept = [], 0
            llama.llama_memory_clear(self._memory, False)
        size = _STOPPABLE_BATCH if must_stop_promptly() and not self._uses_gpu else self._batch_size
        while len(tokens) - kept > max(size, outputs):
            self._forward(tokens[kept : min(kept + size, len(tokens) - outputs)], ())
            kept = len(self._cached)
        if kept < len(tokens):
            self._forward(tokens[kept:], [len(tokens) - kept - outputs + row for row in rows])

    def _has_gap(self, kept: int) -> bool:
        """A saved cache has only the last stretch of a sliding window, and so cannot be wound far back."""
        if (span := llama.llama_model_n_swa(self._model)) <= 0 or not kept:
            return False
        return not 0 <= llama.llama_memory_seq_pos_min(self._memory, 0) <= max(0, kept - span + 1)

    def _forward(self, tokens: list[int], rows: Sequence[int]) -> None:
        give_way()
        started = time.perf_counter()
        llama.llama_batch_ext_clear(self._batch)
        for position, token in enumerate(tokens, len(self._cached)):
            index = llama.llama_batch_ext_add_token(self._batch, 0, token)
            llama.llama_batch_ext_set_pos(self._batch, index, ctypes.pointer(llama.llama_pos(position)))
            llama.llama_batch_ext_set_output_logits(self._batch, index, index in rows)
        if llama.llama_process(self._context, llama.LLAMA_PROCESS_TYPE_DECODE, self._batch):
            raise LocalmemError(f"llama.cpp could not run the model ({take_error()}). Try `localmem doctor`.")
        llama.llama_synchronize(self._context)
        self._cached += tokens
        self._token_seconds = min(self._token_seconds, (time.perf_counter() - started) / len(tokens))

"""A GGUF file's metadata and vocabulary, read by llama.cpp without its weights."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from localmem.errors import LocalmemError
from localmem.native import llama, take_error


@dataclass(frozen=True)
class Header:
    _model: Any

    def text(self, key: str) -> str | None:
        """A short metadata value. llama.cpp keeps no arrays here."""
        buffer = ctypes.create_string_buffer(256)
        found = llama.llama_model_meta_val_str(self._model, key.encode(), buffer, len(buffer)) >= 0
        return buffer.value.decode(errors="replace") if found else None

    def tokenize(self, text: str) -> list[int]:
        data = text.encode()
        tokens = (llama.llama_token * (3 * len(data) + 3))()
        vocab: Any = llama.llama_model_get_vocab(self._model)
        return list(tokens[: llama.llama_tokenize(vocab, data, len(data), tokens, len(tokens), False, False)])


@contextmanager
def open_header(path: Path) -> Iterator[Header]:
    params = llama.llama_model_default_params()
    params.vocab_only = True
    model = llama.llama_model_load_from_file(os.fsencode(path), params)
    if not model:
        raise LocalmemError(f"llama.cpp cannot read {path}: {take_error()}.")
    try:
        yield Header(model)
    finally:
        llama.llama_model_free(model)

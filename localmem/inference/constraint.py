"""Which tokens may come next: llama.cpp's grammar sampler, with its gaps closed."""

from __future__ import annotations

import codecs
import ctypes
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from localmem.errors import LocalmemError
from localmem.inference.vocabulary import Vocabulary
from localmem.native import llama, take_error

Tokens = NDArray[np.intp]

_CANDIDATE = np.dtype([("id", np.int32), ("logit", np.float32), ("p", np.float32)])


class Constraint:
    """A position in a grammar. `accept` takes only what `admits` has passed: llama.cpp aborts otherwise."""

    def __init__(
        self, vocabulary: Vocabulary, sampler: llama.llama_sampler_p, unfinished: bytes = b""
    ) -> None:
        self._vocabulary = vocabulary
        self._sampler = sampler
        self._unfinished = unfinished  # the first bytes of a character

    @classmethod
    def parse(cls, vocabulary: Vocabulary, gbnf: str) -> Constraint:
        sampler = llama.llama_sampler_init_grammar(vocabulary.handle, gbnf.encode(), b"root")
        if not sampler:
            raise LocalmemError(f"llama.cpp refused the grammar ({take_error()}). Simplify the schema.")
        return cls(vocabulary, sampler)

    def copy(self) -> Constraint:
        return Constraint(self._vocabulary, llama.llama_sampler_clone(self._sampler), self._unfinished)

    def admits(self, tokens: Tokens, markup: Collection[int] = ()) -> NDArray[np.bool_]:
        """For each token, whether it may come next. Of control tokens, only endings and `markup` ever may."""
        vocabulary = self._vocabulary
        candidates = np.zeros(len(tokens), _CANDIDATE)
        candidates["id"] = tokens
        data = ctypes.cast(candidates.ctypes.data, llama.llama_token_data_p)
        array = llama.llama_token_data_array(data, len(tokens), -1, False)
        llama.llama_sampler_apply(self._sampler, ctypes.byref(array))  # type: ignore[arg-type]
        admitted: NDArray[np.bool_] = candidates["logit"] == 0
        for index in np.flatnonzero(admitted & ~vocabulary.is_text[tokens]):
            token = int(tokens[index])
            admitted[index] = not self._unfinished and (token in vocabulary.endings or token in markup)
        # The grammar engine takes overlong encodings for characters.
        for index in np.flatnonzero(admitted & vocabulary.is_fragment[tokens]):
            try:
                self._unfinished_after(int(tokens[index]))
            except UnicodeDecodeError:
                admitted[index] = False
        return admitted

    def accept(self, token: int) -> None:
        llama.llama_sampler_accept(self._sampler, token)
        self._unfinished = self._unfinished_after(token)

    def next_bytes(self) -> tuple[bytes, bool]:
        """The bytes that may come next, and whether the text may end here instead."""
        admitted = self.admits(self._vocabulary.probes)
        return self._vocabulary.probe_bytes[admitted[:-1]].tobytes(), bool(admitted[-1])

    def accept_byte(self, byte: int) -> None:
        self.accept(self._vocabulary.byte_tokens[byte])

    def _unfinished_after(self, token: int) -> bytes:
        data = self._unfinished + self._vocabulary.pieces[token]
        return data[codecs.utf_8_decode(data, "strict", False)[1] :]

    def __del__(self, free: object = llama.llama_sampler_free) -> None:
        free(self._sampler)  # type: ignore[operator]  # bound early: modules are emptied at exit

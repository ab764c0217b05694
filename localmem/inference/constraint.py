"""Which tokens may come next: llama.cpp's grammar sampler, with its gaps closed."""

import ctypes
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from localmem.errors import LocalmemError
from localmem.inference.vocabulary import Vocabulary, unfinished
from localmem.native import llama, take_error

Tokens = NDArray[np.intp]

_CANDIDATE = np.dtype([("id", np.int32), ("logit", np.float32), ("p", np.float32)])
# Past this many tokens, it is quicker first to ask which bytes may come next.
_MANY_TOKENS = 1000


class Constraint:
    """A position in a grammar. `accept` takes only what `admits` has passed: llama.cpp aborts otherwise."""

    def __init__(self, vocabulary: Vocabulary, sampler: llama.llama_sampler_p, pending: bytes = b"") -> None:
        self._vocabulary = vocabulary
        self._sampler = sampler
        self._pending = pending  # the first bytes of a character
        self._next: tuple[bytes, bool] | None = None

    @classmethod
    def parse(cls, vocabulary: Vocabulary, gbnf: str) -> Constraint:
        with vocabulary.held() as handle:
            sampler = llama.llama_sampler_init_grammar(handle, gbnf.encode(), b"root")
        if not sampler:
            raise LocalmemError(f"llama.cpp refused the grammar ({take_error()}). Simplify the schema.")
        return cls(vocabulary, sampler)

    def copy(self) -> Constraint:
        other = Constraint(self._vocabulary, llama.llama_sampler_clone(self._sampler), self._pending)
        other._next = self._next
        return other

    def admits(self, tokens: Tokens, markup: Collection[int] = ()) -> NDArray[np.bool_]:
        """For each token, whether it may come next. Of control tokens, only endings and `markup` ever may."""
        if len(tokens) <= _MANY_TOKENS:
            return self._ask(tokens, markup)
        admitted: NDArray[np.bool_] = self._possible_starts()[self._vocabulary.starts[tokens]]
        admitted[admitted] = self._ask(tokens[admitted], markup)
        return admitted

    def accept(self, token: int) -> None:
        with self._vocabulary.held():
            llama.llama_sampler_accept(self._sampler, token)
        self._pending = unfinished(self._pending + self._vocabulary.pieces[token]) or b""
        self._next = None

    def next_bytes(self) -> tuple[bytes, bool]:
        """The bytes that may come next, and whether the text may end here instead."""
        if self._next is None:
            admitted = self._ask(self._vocabulary.probes, ())
            self._next = self._vocabulary.probe_bytes[admitted[:-1]].tobytes(), bool(admitted[-1])
        return self._next

    def accept_byte(self, byte: int) -> None:
        self.accept(self._vocabulary.byte_tokens[byte])

    def _ask(self, tokens: Tokens, markup: Collection[int]) -> NDArray[np.bool_]:
        vocabulary = self._vocabulary
        candidates = np.zeros(len(tokens), _CANDIDATE)
        candidates["id"] = tokens
        data = ctypes.cast(candidates.ctypes.data, llama.llama_token_data_p)
        array = llama.llama_token_data_array(data, len(tokens), -1, False)
        with vocabulary.held():
            llama.llama_sampler_apply(self._sampler, ctypes.byref(array))  # type: ignore[arg-type, unused-ignore]
        admitted: NDArray[np.bool_] = candidates["logit"] == 0
        if self._pending:
            for index in admitted.nonzero()[0]:
                admitted[index] = unfinished(self._pending + vocabulary.pieces[tokens[index]]) is not None
        else:
            admitted &= ~vocabulary.is_stray[tokens]
        for index in (admitted & ~vocabulary.is_text[tokens]).nonzero()[0]:
            token = int(tokens[index])
            admitted[index] = not self._pending and (token in vocabulary.endings or token in markup)
        return admitted

    def _possible_starts(self) -> NDArray[np.bool_]:
        """For each pair of bytes, whether a token that starts so can be admitted. Zero stands for no byte."""
        vocabulary = self._vocabulary
        possible = np.ones((256, 256), np.bool_)
        probed = vocabulary.probe_bytes
        firsts = np.frombuffer(self.next_bytes()[0], np.uint8)
        possible[probed], possible[firsts] = False, True
        for first in firsts[vocabulary.start_counts[firsts] > _MANY_TOKENS]:
            further = self.copy()
            further.accept_byte(int(first))
            possible[first, probed] = False
            possible[first, np.frombuffer(further.next_bytes()[0], np.uint8)] = True
        return possible.ravel()

    def __del__(self, free: object = llama.llama_sampler_free) -> None:
        free(self._sampler)  # type: ignore[operator]  # bound early: modules are emptied at exit

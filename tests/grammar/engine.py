"""llama.cpp's own grammar engine, driven one byte at a time."""

import ctypes
import math
import random

import gguf
import numpy as np

from localmem.native import llama, take_error

END = 256
_CANDIDATE = np.dtype([("id", np.int32), ("logit", np.float32), ("p", np.float32)])


def write_byte_vocabulary(path):
    """A vocabulary-only GGUF in which token N is byte N, and token 256 ends the text."""
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model("llama")
    writer.add_token_list([f"<0x{byte:02X}>" for byte in range(256)] + ["</s>", "<s>", "<unk>"])
    writer.add_token_types(
        [gguf.TokenType.BYTE] * 256 + [gguf.TokenType.CONTROL] * 2 + [gguf.TokenType.UNKNOWN]
    )
    writer.add_eos_token_id(END)
    writer.add_bos_token_id(END + 1)
    writer.add_unk_token_id(END + 2)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    return path


class Engine:
    def __init__(self, path):
        parameters = llama.llama_model_default_params()
        parameters.vocab_only = True
        self._model = llama.llama_model_load_from_file(str(path).encode(), parameters)
        assert self._model, take_error()
        self._vocabulary = llama.llama_model_get_vocab(self._model)

    def load(self, gbnf):
        sampler = llama.llama_sampler_init_grammar(self._vocabulary, gbnf.encode(), b"root")
        assert sampler, take_error()
        return Cursor(sampler)


class Cursor:
    """A place in a grammar."""

    def __init__(self, sampler):
        self._sampler = sampler

    def __del__(self, free=llama.llama_sampler_free):
        free(self._sampler)

    def allowed(self, tokens=range(END + 1)):
        candidates = np.zeros(len(tokens), _CANDIDATE)
        candidates["id"] = tokens
        data = candidates.ctypes.data_as(llama.llama_token_data_p)
        llama.llama_sampler_apply(
            self._sampler, ctypes.byref(llama.llama_token_data_array(data, len(tokens), -1, False))
        )
        return candidates["id"][candidates["logit"] > -math.inf].tolist()

    def after(self, text):
        """The place after `text`, or None if the grammar does not admit it."""
        cursor = Cursor(llama.llama_sampler_clone(self._sampler))
        for byte in text.encode():
            if not cursor.allowed([byte]):
                return None
            llama.llama_sampler_accept(cursor._sampler, byte)
        return cursor

    def admits(self, text):
        cursor = self.after(text)
        return cursor is not None and bool(cursor.allowed([END]))

    def wander(self, rng: random.Random, length):
        """Random text of about `length` bytes at most, and whether the grammar has ended."""
        cursor, text = self.after(""), bytearray()
        while True:
            allowed = cursor.allowed()
            assert allowed, f"dead end after {bytes(text)!r}"
            if len(text) >= length and not any(0x80 <= token < 0xC0 for token in allowed):
                return text.decode(), False
            # llama.cpp takes overlong UTF-8 for legal, and no grammar can tell it otherwise.
            if text[-1:] in (b"\xe0", b"\xf0"):
                allowed = [token for token in allowed if token >= (0xA0 if text[-1] == 0xE0 else 0x90)]
            likely = [token for token in allowed if token == END or token in b'"\\,]}abc019.e-']
            token = rng.choice(likely if likely and rng.random() < 0.7 else allowed)
            if token == END:
                return text.decode(), True
            llama.llama_sampler_accept(cursor._sampler, token)
            text.append(token)

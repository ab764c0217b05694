"""Text to tokens and back, keeping users' text apart from the model's control tokens."""

import codecs
import ctypes
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np

from localmem.errors import LocalmemError
from localmem.native import llama

# A lone surrogate, so no text that survives `escape` can hold one. Tokens never span it.
_BREAK = "\ud800"
_CONTROL = llama.LLAMA_TOKEN_ATTR_CONTROL | llama.LLAMA_TOKEN_ATTR_UNKNOWN
_TAG = re.compile(r"[<\[].+[>\]]")
_USUAL_MARKUP = re.compile(r"<\|.+\|>|</?(tool_call|tool_response|think)>")
# Some tokenizers find words with C++'s std::regex, which overflows the stack on a very long one.
_LONGEST_RUN = 500
_LONG_RUNS = [re.compile(f"(?<!{kind}){kind}{{{_LONGEST_RUN + 1},}}") for kind in (r"\s", "[^ \n\ud800]")]


class Vocabulary:
    def __init__(self, model: llama.llama_model_p, template: str) -> None:
        handle = llama.llama_model_get_vocab(model)
        assert handle is not None
        self._handle = handle
        self._lock = threading.Lock()
        self._is_open = True
        self.size: int = llama.llama_vocab_n_tokens(handle)
        self.pieces = self._read_pieces()
        self.longest_piece = max(map(len, self.pieces))
        attributes = [llama.llama_vocab_get_attr(handle, token) for token in range(self.size)]
        added = [t for t, a in enumerate(attributes) if a & (_CONTROL | llama.LLAMA_TOKEN_ATTR_USER_DEFINED)]
        self.markup = {
            token: text
            for token in added
            if (text := self.text(token)) and (attributes[token] & _CONTROL or _is_markup(text, template))
        }
        self.endings = frozenset(t for t in range(self.size) if llama.llama_vocab_is_eog(handle, t))
        if not self.endings:
            raise LocalmemError("The model has no token that ends a reply. Choose a chat model.")
        self.bos: int = llama.llama_vocab_bos(handle)
        self.eos: int = llama.llama_vocab_eos(handle)
        self.wants_bos: bool = llama.llama_vocab_get_add_bos(handle) and self.bos >= 0

        # llama.cpp's grammar reads a piece only as far as a NUL, and matches markup as its printed text.
        self.is_text = np.array([bool(piece) and b"\0" not in piece for piece in self.pieces])
        self.is_text[[*self.markup, *self.endings]] = False
        self.is_fragment = np.array([not _is_utf8(piece) for piece in self.pieces])
        # Pieces that are no start of UTF-8 text. The grammar engine takes overlong encodings for characters.
        self.is_stray = self.is_fragment.copy()
        self.is_stray[self.is_fragment] = [
            unfinished(self.pieces[token]) is None for token in np.flatnonzero(self.is_fragment)
        ]
        # The first two bytes of each piece, as an index into a square table.
        starts = np.array([piece[:2] for piece in self.pieces], "S2").view(np.uint8).reshape(-1, 2)
        self.starts = np.where(self.is_text, starts[:, 0].astype(np.intp) * 256 + starts[:, 1], 0)
        self.start_counts = np.bincount(self.starts >> 8, minlength=256)
        self.byte_tokens = {p[0]: t for t, p in enumerate(self.pieces) if len(p) == 1 and self.is_text[t]}
        # Offering these to a grammar shows what it admits next: each byte alone, and last an ending.
        self.probes = np.array([*self.byte_tokens.values(), min(self.endings)])
        self.probe_bytes = np.array(list(self.byte_tokens), np.uint8)

        self._short_pieces = {piece for piece in self.pieces if len(piece) <= 4}
        self._missing_bytes = {byte for byte in range(256) if bytes([byte]) not in self._short_pieces}

        specials = {self.text(token) for token in (*self.markup, *self.endings)} - {""}
        firsts = re.escape("".join({special[0] for special in specials})) or _BREAK
        whole = "|".join(map(re.escape, sorted(specials)))
        self._special_start = re.compile(f"(?=[{firsts}])(?={whole}).", re.S)
        self._unfinished_specials = tuple(
            {text[:end] for text in specials if not text[0].isalnum() for end in range(1, len(text))}
        )
        # SentencePiece puts a space before a text. Text that continues other text is read after a newline.
        self.adds_space = self.join(self._tokenize("a")) != b"a"
        self._lead = "\n" if self.adds_space else ""
        self._lead_tokens = len(self._tokenize(self._lead))

    def text(self, token: int) -> str:
        return self.pieces[token].decode(errors="replace") if token >= 0 else ""

    def join(self, tokens: Iterable[int]) -> bytes:
        return b"".join([self.pieces[token] for token in tokens])

    def escape(self, text: str) -> str:
        """Make `text` safe to set into a prompt: `encode` will spell out any control token in it."""
        text = self._special_start.sub(rf"\g<0>{_BREAK}", self._spellable(text))
        for run in _LONG_RUNS:
            text = run.sub(_broken_up, text)
        # A template may trim two texts and set them side by side.
        body = text.rstrip()
        return body + _BREAK + text[len(body) :] if body.endswith(self._unfinished_specials) else text

    def encode(self, prompt: str) -> list[int]:
        """The tokens of a whole prompt, in which whatever is not markup has been escaped."""
        first, _, rest = prompt.partition(_BREAK)
        tokens = self._tokenize(first) + self.encode_more(rest)
        return [self.bos, *tokens] if self.wants_bos and tokens[:1] != [self.bos] else tokens

    def encode_more(self, text: str) -> list[int]:
        """The tokens of text that follows other text."""
        parts = (self._tokenize(self._lead + part)[self._lead_tokens :] for part in text.split(_BREAK))
        return [token for part in parts for token in part]

    @contextmanager
    def held(self) -> Iterator[llama.llama_vocab_p]:
        """llama.cpp's vocabulary, which no other thread can free meanwhile."""
        with self._lock:
            self.check_open()
            yield self._handle

    def check_open(self) -> None:
        if not self._is_open:
            raise LocalmemError("The model has been closed. Load it again.")

    def close(self) -> None:
        with self._lock:
            self._is_open = False

    def _spellable(self, text: str) -> str:
        """`text` with "?" for each character that no tokens spell: llama.cpp drops it, or aborts."""
        data = text.encode(errors="replace")
        if self._missing_bytes.isdisjoint(data):
            return data.decode()
        lacking = (c for c in set(data.decode()) if not self._missing_bytes.isdisjoint(c.encode()))
        return data.decode().translate({ord(c): "?" for c in lacking if c.encode() not in self._short_pieces})

    def _tokenize(self, text: str) -> list[int]:
        data = text.encode()
        room = 2 * len(data) + 8
        while True:
            buffer = (llama.llama_token * room)()
            with self.held() as handle:
                count = llama.llama_tokenize(handle, data, len(data), buffer, room, False, True)
            if count >= 0:
                return list(buffer[:count])
            room = -count

    def _read_pieces(self) -> list[bytes]:
        pieces = []
        buffer = ctypes.create_string_buffer(64)
        for token in range(self.size):
            while (size := llama.llama_token_to_piece(self._handle, token, buffer, len(buffer), 0, True)) < 0:
                buffer = ctypes.create_string_buffer(-size)
            pieces.append(buffer.raw[:size])
        return pieces


def unfinished(data: bytes) -> bytes | None:
    """The bytes at the end of `data` that only begin a character, or None if it is not UTF-8."""
    try:
        rest = data[codecs.utf_8_decode(data, "strict", False)[1] :]
    except UnicodeDecodeError:
        return None
    return None if b"\xed\xa0" <= rest < b"\xee" else rest  # Python objects to a surrogate only at its end


def _is_markup(added: str, template: str) -> bool:
    """Added tokens are often plain text, such as runs of spaces or HTML."""
    return bool(_USUAL_MARKUP.fullmatch(added) or (_TAG.fullmatch(added) and added in template))


def _is_utf8(piece: bytes) -> bool:
    return piece.isascii() or unfinished(piece) == b""


def _broken_up(run: re.Match[str]) -> str:
    text = run.group()
    return _BREAK.join(text[start : start + _LONGEST_RUN] for start in range(0, len(text), _LONGEST_RUN))

"""A reply as it is being generated."""

import codecs
import re
from collections.abc import Callable, Collection

from localmem.inference.vocabulary import Vocabulary

_ENDS_IN_STRING = re.compile(r'(?:[^"\\]++|\\.|"(?:[^"\\]++|\\.)*+")*+"', re.S)
_LOOP_MIN_TOKENS = 64
_LOOP_MIN_REPEATS = 4
_LOOP_MAX_PERIOD = 64


class Output:
    def __init__(
        self, vocabulary: Vocabulary, context: bytes, json_part: Callable[[str], str], markup: Collection[int]
    ) -> None:
        """`markup` are the control tokens that the reply's syntax is made of."""
        self.vocabulary = vocabulary
        self._context = context
        self._json_part = json_part
        self._markup = markup
        self.tokens: list[int] = []
        self.data = b""
        self.ended = False  # by itself, rather than by a limit

    @property
    def text(self) -> str:
        """The whole characters so far."""
        return codecs.utf_8_decode(self.data, "strict", False)[0]

    def append(self, token: int) -> None:
        self.tokens.append(token)
        self.data += self.vocabulary.pieces[token]

    def markup(self) -> Collection[int]:
        """The control tokens that may come next. The grammar alone would take them inside a string too."""
        return () if self._markup and self._open_string() is not None else self._markup

    def is_looping(self) -> bool:
        """Whether a string has been repeating itself for long, other than by quoting the prompt."""
        tokens = self.tokens
        for period in range(1, min(_LOOP_MAX_PERIOD, len(tokens) // _LOOP_MIN_REPEATS) + 1):
            span = max(_LOOP_MIN_TOKENS, _LOOP_MIN_REPEATS * period)
            if tokens[-1] == tokens[-1 - period] and len(tokens) >= span:
                tail = tokens[-span:]
                if tail[period:] == tail[:-period]:
                    repeated = self.vocabulary.join(tail)
                    return len(self._open_string() or b"") > len(repeated) and repeated not in self._context
        return False

    def _open_string(self) -> bytes | None:
        """What has been written of the JSON string that the reply ends in, if it does."""
        part = self._json_part(self.text)
        opened = _ENDS_IN_STRING.match(part)
        return part[opened.end() :].encode() if opened else None

"""The values in the latest request, in their order. A call's arguments are mostly these."""

import re
from decimal import Decimal

from localmem.inference.vocabulary import Vocabulary

_MAX_TOKENS = 256
_MIN_TOKENS = 5  # fewer between two control tokens are a role's name
_NUMBER = re.compile(rb"(?<![\w^.])(-?\d{1,15}(?:,\d{3})*(?:\.\d{1,15})?)( ?%)?")
_NAME = re.compile(rb"(?<=\s)['\"]([^'\"\n]{1,60})['\"]|(?<=[\w,] )([A-Z]\w+(?: [A-Z]\w+)*)")


def last_message_span(vocabulary: Vocabulary, prompt: list[int]) -> slice[int, int]:
    """Or the end of the prompt, if its template marks messages with plain text."""
    start = end = len(prompt)
    while start > max(0, len(prompt) - _MAX_TOKENS):
        if not vocabulary.is_text[prompt[start - 1]]:
            if end - start >= _MIN_TOKENS:
                break
            end = start - 1
        start -= 1
    return slice(start, end)


def numbers_in(request: bytes) -> list[list[bytes]]:
    """The ways to write each number: a percentage may be passed as a fraction."""
    plain = [(number.replace(b",", b""), percent) for number, percent in _NUMBER.findall(request)]
    return [[b"%a" % float(Decimal(n.decode()) / 100), n] if percent else [n] for n, percent in plain]


def names_in(request: bytes) -> list[list[bytes]]:
    """What is quoted or capitalised, as JSON strings."""
    return [[b'"%s"' % (quoted or capitalised)] for quoted, capitalised in _NAME.findall(request)]

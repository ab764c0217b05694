"""The values in the latest request, in their order. A call's arguments are mostly these."""

import re
from decimal import Decimal

from localmem.inference.vocabulary import Vocabulary

_MAX_TOKENS = 256
_MIN_TOKENS = 5  # fewer between two control tokens are a role's name
_NUMBER = re.compile(rb"(?<![\w^.])(-?\d{1,15}(?:,\d{3})*(?:\.\d{1,15})?)( ?%)?")
_NAME = re.compile(rb"(?<=\s)['\"]([^'\"\n]{1,60})['\"]|(?<=[\w,] )([A-Z]\w+(?: [A-Z]\w+)*)")


def last_message(vocabulary: Vocabulary, prompt: list[int]) -> bytes:
    """Or the end of the prompt, if its template marks messages with plain text."""
    found: list[int] = []
    for token in reversed(prompt[-_MAX_TOKENS:]):
        if vocabulary.is_text[token]:
            found.append(token)
        elif len(found) >= _MIN_TOKENS:
            break
        else:
            found.clear()
    return vocabulary.join(reversed(found))


def numbers_in(request: bytes) -> list[list[bytes]]:
    """The ways to write each number: a percentage may be passed as a fraction."""
    plain = [(number.replace(b",", b""), percent) for number, percent in _NUMBER.findall(request)]
    return [[b"%a" % float(Decimal(n.decode()) / 100), n] if percent else [n] for n, percent in plain]


def names_in(request: bytes) -> list[list[bytes]]:
    """What is quoted or capitalised, as JSON strings."""
    return [[b'"%s"' % (quoted or capitalised)] for quoted, capitalised in _NAME.findall(request)]

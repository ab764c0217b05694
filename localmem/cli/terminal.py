"""Stored and generated text, made safe to show."""

import re

# C0 and C1 controls but for tab and newline, and the marks that override the direction of text.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """`text` with control characters spelt out, as in `\\x1b`, so that it cannot drive the terminal.

    Each character is treated alone, so a stream can be passed through piece by piece.
    """
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r", ""))

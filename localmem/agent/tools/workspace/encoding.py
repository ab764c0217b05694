"""A file's text, and what it takes to save that text the way it was."""

import codecs
import re
from contextlib import suppress

from localmem.memory.documents.decoding import encoding_of, with_line_feeds

_MARKED = ("utf-8", "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")  # UTF-32's mark begins with UTF-16's
# A few accents in ASCII, as source files have, are too little for a guess.
_FEW_ACCENTS = re.compile(rb"(?:[\x01-\x7f]*+[\x80-\xff]{1,2}+(?![\x80-\xff])){1,12}+[\x01-\x7f]*+")


def saved_as(data: bytes) -> tuple[bytes, str | None]:
    """The byte order mark, and the encoding of the rest. That is None if `data` is binary."""
    for encoding in _MARKED:
        if data.startswith(mark := "\ufeff".encode(encoding)):
            return mark, encoding
    if b"\0\0\0" in data:  # which not even UTF-16 has
        return b"", None
    # A guess is slow, and takes ASCII for some code page, in which a new accent would spoil the file.
    with suppress(UnicodeDecodeError):
        if "\0" not in data.decode():
            return b"", "utf-8"
    if _FEW_ACCENTS.fullmatch(data):
        return b"", "cp1252"
    return b"", (guess := encoding_of(data)) and codecs.lookup(guess).name


def text_of(data: bytes) -> str | None:
    """With every line ending in a line feed."""
    mark, encoding = saved_as(data)
    return encoding and with_line_feeds(data.removeprefix(mark).decode(encoding, "replace"))

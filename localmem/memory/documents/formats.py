"""Chooses a file's reader. Readers are imported when a file needs them."""

import io
from collections.abc import Iterable
from pathlib import Path, PurePath
from typing import NamedTuple

from localmem.memory.documents.decoding import decode
from localmem.memory.documents.problems import Skipped, Unreadable
from localmem.memory.documents.sections import Section, Unit
from localmem.memory.documents.versions import digest_of

MAX_TEXT_BYTES = 50_000_000
MAX_CHARACTERS = 100_000_000

_SNIFFED_BYTES = 8192


class Contents(NamedTuple):
    """`gap` says what part of the file could not be read, if any."""

    unit: Unit
    sections: list[Section]
    gap: str = ""
    digest: str = ""


def read_file(path: Path, name: str) -> Contents:
    """The ending of `name` gives the format."""
    with path.open("rb") as stream:
        if decode(stream.read(_SNIFFED_BYTES)) is None:
            raise Skipped("binary")
        stream.seek(0)
        data = stream.read(MAX_TEXT_BYTES)
    text = decode(data)
    if text is None:
        raise Unreadable("It is not text.")
    return read_string(text, name)._replace(digest=digest_of(io.BytesIO(data)))


def read_string(text: str, name: str) -> Contents:
    """For text that has no file."""
    sections: Iterable[Section]
    if PurePath(name).suffix.lower() in (".html", ".htm", ".xhtml"):
        from localmem.memory.documents.readers.html import read_html

        sections = read_html(text)
    else:
        from localmem.memory.documents.readers.text import read_text

        sections = read_text(text)
    return Contents("line", list(sections))

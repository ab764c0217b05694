"""Turns bytes into text."""

import chardet

# Unicode and the code pages of Windows. Rarer encodings would win wrong guesses on short files.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030", "big5", "euc-jp"),
    *("koi8-r", "iso8859-2"),  # older web pages declare these
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1259))),
)


def encoding_of(data: bytes) -> str | None:
    return chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]


def decode(data: bytes) -> str | None:
    """The text, with every line ending in a line feed, or None if `data` is binary."""
    encoding = encoding_of(data)
    return encoding and with_line_feeds(data.decode(encoding, "replace"))


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")

"""Text and JSON from files and pipes."""

import io
import json
import os
import stat
import sys
from typing import Any, BinaryIO

from localmem.errors import LocalmemError

MAX_BYTES = 8 << 20


def read_text(source: BinaryIO, name: str = "The input") -> str:
    try:
        text = io.TextIOWrapper(io.BytesIO(_read(source, name)), encoding="utf-8-sig").read()
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise LocalmemError(f"{name} is not UTF-8 text. Save it as UTF-8.")
    return text.rstrip("\n")


def read_json(source: BinaryIO) -> Any:
    def no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members: dict[str, Any] = {}
        for key, value in pairs:
            if members.setdefault(key, value) != value:
                raise LocalmemError(f"{source.name} gives the key {key!r} two values. Keep one.")
        return members

    try:
        return json.loads(_read(source, source.name), object_pairs_hook=no_repeats)
    except UnicodeDecodeError:
        raise LocalmemError(f"{source.name} is not UTF-8 text. Save it as UTF-8.") from None
    except ValueError as error:
        raise LocalmemError(f"{source.name} is not valid JSON ({error}). Mend it there.") from None
    except RecursionError:
        raise LocalmemError(f"{source.name} is nested too deeply. Flatten it with $ref.") from None


def with_piped_input(text: str | None) -> str:
    """What is piped or redirected to the command, followed by `text`."""
    mode = os.fstat(sys.stdin.fileno()).st_mode if sys.stdin else 0
    # A script often inherits a socket or a device that is not meant for it and never ends.
    is_meant = stat.S_ISFIFO(mode) or stat.S_ISREG(mode) or (text is None and mode and not sys.stdin.isatty())
    joined = "\n\n".join(filter(None, [read_text(sys.stdin.buffer) if is_meant else "", text]))
    if not joined.strip():
        raise LocalmemError("The message is empty. Give some text, or pipe it in.")
    return joined


def _read(source: BinaryIO, name: str) -> bytes:
    data = source.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise LocalmemError(f"{name} is too long: over {MAX_BYTES >> 20} MB. Give a part of it.")
    return data

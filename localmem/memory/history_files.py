"""Tells what kind of file a history is in, and finds the JSON in it."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from io import BufferedReader
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from localmem.errors import LocalmemError
from localmem.memory.json_stream import check_size, json_items

MAX_EXPANSION = 200

_ALWAYS_UNPACKED = 64_000_000
_CONVERSATIONS = re.compile(r"conversations(-\d+)?\.json")

Items = Iterator[tuple[str, Any]]


def recognise(stream: BufferedReader) -> Literal["zip", "json"]:
    """Goes by the first bytes, which it leaves unread, because a pipe has no name and names mislead."""
    return "zip" if stream.peek(2).startswith(b"PK") else "json"


def read_path(path: Path) -> Items:
    """The messages and conversations in a file or an export's folder, each with its place."""
    try:
        if path.is_dir():
            yield from _read_folder(path)
        else:
            with path.open("rb") as stream:
                if recognise(stream) == "json":
                    check_size(path.stat().st_size, str(path))
                yield from read_stream(stream, str(path))
    except OSError as error:
        raise LocalmemError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def read_stream(stream: BufferedReader, name: str) -> Items:
    return {"zip": _read_zip, "json": json_items}[recognise(stream)](stream, name)


def _read_folder(folder: Path) -> Items:
    files = sorted(
        path for path in folder.iterdir() if _CONVERSATIONS.fullmatch(path.name) and path.is_file()
    )
    if not files:
        raise LocalmemError(f"{folder} has no conversations.json. Name the files to import.")
    for path in files:
        yield from read_path(path)


def _read_zip(stream: BufferedReader, name: str) -> Items:
    if not stream.seekable():
        raise LocalmemError(f"{name} is a zip file, which cannot be read from a pipe. Give its path.")
    try:
        with zipfile.ZipFile(stream) as archive:
            for member in _conversations_in(archive, name):
                with archive.open(member) as unpacked:
                    yield from json_items(unpacked, f"{name}/{member.filename}")
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError) as error:
        raise LocalmemError(f"{name} is a damaged or incomplete zip file. Download it again.") from error


def _conversations_in(archive: zipfile.ZipFile, name: str) -> list[zipfile.ZipInfo]:
    members = [m for m in archive.infolist() if _CONVERSATIONS.fullmatch(PurePosixPath(m.filename).name)]
    if not members:
        raise LocalmemError(f"{name} has no conversations.json. Unpack it, and name the files to import.")
    # Only with these two methods does zipfile unpack a piece at a time. The flag marks a password.
    if any(
        m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or m.flag_bits & 1 for m in members
    ):
        raise LocalmemError(f"{name} has a password or unusual compression. Unpack it, and give the folder.")
    size = sum(member.file_size for member in members)  # zipfile reads no further than a member declares
    check_size(size, name)
    if size > max(_ALWAYS_UNPACKED, MAX_EXPANSION * sum(member.compress_size for member in members)):
        raise LocalmemError(
            f"{name} unpacks to over {MAX_EXPANSION} times its size, which no export does. "
            "If you trust it, unpack it and give the folder."
        )
    return sorted(members, key=lambda member: member.filename)

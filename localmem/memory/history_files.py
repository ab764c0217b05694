"""Tells how a history or an agent is packed, and finds the JSON in it."""

import gzip
import re
import zipfile
import zlib
from collections.abc import Callable, Generator
from io import BufferedReader
from pathlib import Path, PurePosixPath
from typing import IO, Any, Literal, cast

from localmem.errors import LocalmemError
from localmem.memory.json_stream import check_size, json_items

MAX_EXPANSION = 200

_ALWAYS_UNPACKED = 64_000_000
_CONVERSATIONS = re.compile(r"conversations(-\d+)?\.json")

Items = Generator[tuple[str, Any]]


def recognise(stream: BufferedReader) -> Literal["zip", "gzip", "json"]:
    """Goes by the first bytes, which it leaves unread, because a pipe has no name and names mislead."""
    start = stream.peek(2)[:2]
    return "zip" if start == b"PK" else "gzip" if start.startswith(b"\x1f") else "json"


def read_path(path: Path) -> Items:
    """The messages and conversations in a file or an export's folder, each with its place."""
    try:
        if path.is_dir():
            yield from _read_folder(path)
        else:
            with path.open("rb") as stream:
                if recognise(stream) != "zip":
                    check_size(path.stat().st_size, str(path))
                yield from read_stream(stream, str(path))
    except OSError as error:
        raise LocalmemError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def read_stream(stream: BufferedReader, name: str) -> Items:
    return {"zip": _read_zip, "gzip": _read_gzip, "json": json_items}[recognise(stream)](stream, name)


def _read_folder(folder: Path) -> Items:
    files = sorted(
        path for path in folder.iterdir() if _CONVERSATIONS.fullmatch(path.name) and path.is_file()
    )
    if not files:
        raise LocalmemError(f"{folder} has no conversations.json. Name the files to import.")
    for path in files:
        yield from read_path(path)


class _Counted:
    """A stream that calls `check` with the number of bytes that have been read from it."""

    def __init__(self, stream: BufferedReader | gzip.GzipFile, check: Callable[[int], None]) -> None:
        self._stream, self._check, self.size = stream, check, 0

    def read(self, size: int) -> bytes:
        data = self._stream.read(size)
        self.size += len(data)
        self._check(self.size)
        return data


def _read_gzip(stream: BufferedReader, name: str) -> Items:
    packed = _Counted(stream, lambda size: check_size(size, name))
    try:
        with gzip.GzipFile(mode="rb", fileobj=cast(IO[bytes], packed)) as opened:
            unpacked = _Counted(opened, lambda size: _check_expansion(size, packed.size, name))
            yield from json_items(cast(IO[bytes], unpacked), name)
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise LocalmemError(f"{name} is damaged or cut short. Copy or export it again, whole.") from error


def _check_expansion(size: int, packed_size: int, name: str) -> None:
    if size > max(_ALWAYS_UNPACKED, MAX_EXPANSION * packed_size):
        raise LocalmemError(
            f"{name} unpacks to over {MAX_EXPANSION} times its size. "
            "If you trust it, unpack it and import that."
        )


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
    _check_expansion(size, sum(member.compress_size for member in members), name)
    return sorted(members, key=lambda member: member.filename)

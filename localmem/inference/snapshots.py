"""A KV cache in a file, which is used only if it is whole and was made by the same model and settings.

The file is llama.cpp's own, followed by a label in JSON, the label's length, and a CRC-32 of all before it.
"""

import json
import logging
import os
import struct
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from localmem.inference.engine import Engine

_NUMBER = struct.Struct("<I")
_CHUNK = 1 << 20
_MAX_LABEL = 1 << 28

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Snapshot:
    path: Path
    tokens: list[int]
    notes: Any

    def restore(self, engine: Engine) -> bool:
        """A file that turns out to be damaged is deleted."""
        with suppress(OSError):
            with self.path.open("rb") as file:
                checksum = _checksum(file, os.fstat(file.fileno()).st_size - _NUMBER.size)
                is_whole = file.read() == _NUMBER.pack(checksum)
            if is_whole and engine.load(self.path):
                self.path.touch()
                return True
            self.path.unlink()
        return False


def find_snapshot(engine: Engine, path: Path) -> Snapshot | None:
    """Reads only the label."""
    with suppress(OSError, ValueError, TypeError, struct.error), path.open("rb") as file:
        file.seek(-2 * _NUMBER.size, os.SEEK_END)
        [length] = _NUMBER.unpack(file.read(_NUMBER.size))
        file.seek(-length - _NUMBER.size, os.SEEK_CUR)
        sealed = file.read(min(length, _MAX_LABEL))
        # Checked apart from the rest, as the notes are used before that is read.
        if sealed[: _NUMBER.size] == _NUMBER.pack(zlib.crc32(label := sealed[_NUMBER.size :])):
            key, tokens, notes = json.loads(label)
            return Snapshot(path, tokens, notes) if key == engine.key else None
    return None


def write_snapshot(engine: Engine, tokens: list[int], path: Path, notes: Any = None) -> None:
    """It only saves time, so a failure is only logged, and no write waits for the disk."""
    draft = path.with_name(f"{path.name}.partial")
    try:
        os.close(os.open(draft, os.O_CREAT | os.O_WRONLY, 0o600))
        engine.save(tokens, draft, path.parent)
        label = json.dumps([engine.key, tokens, notes]).encode()
        sealed = _NUMBER.pack(zlib.crc32(label)) + label
        with draft.open("a+b") as file:
            file.write(sealed + _NUMBER.pack(len(sealed)))
            file.write(_NUMBER.pack(_checksum(file, file.tell())))
        draft.replace(path)
    except OSError as error:
        _log.info("Not saving %s: %s", path, error)
    finally:
        with suppress(OSError):
            draft.unlink()


def trim(paths: Iterable[Path], most_bytes: int) -> None:
    """Deletes those that were used longest ago, until the rest fit."""
    with suppress(OSError):  # another process is at it
        for path in sorted(paths, key=lambda path: -path.stat().st_mtime_ns):
            if (most_bytes := most_bytes - path.stat().st_size) < 0:
                path.unlink()


def _checksum(file: BinaryIO, length: int) -> int:
    file.seek(0)
    checksum = 0
    for start in range(0, length, _CHUNK):
        checksum = zlib.crc32(file.read(min(_CHUNK, length - start)), checksum)
    return checksum

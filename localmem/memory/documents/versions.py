"""How a stored document is told from what its file has become."""

import hashlib
import io
import json
import os
import time
from typing import NamedTuple

# Raise it when a reader's output changes: files are then read again, and only new sections are embedded.
READERS_FORMAT = 1
# The coarsest clock of a file system, FAT's. A file written within one tick could change unseen.
_TICK_SECONDS = 2


class Version(NamedTuple):
    """`stamp` is cheap to compare, and `digest` decides when it differs.

    `mount` is where the file's drive was mounted, `is_named` that the user gave the file itself, and `gap`
    what part of it could not be read. `depth` counts the parts of the innermost given folder that held it.
    """

    stamp: str = ""
    digest: str = ""
    mount: str = ""
    is_named: bool = False
    gap: str = ""
    depth: int = 0

    @classmethod
    def parse(cls, text: str) -> Version:
        """An imported document can have any text here, and then matches no file."""
        try:
            stamp, digest, mount, is_named, gap, depth = cls(*json.loads(text))
            return cls(str(stamp), str(digest), str(mount), bool(is_named), str(gap), int(depth))
        except ValueError, TypeError, OverflowError:
            return cls()

    def __str__(self) -> str:
        return json.dumps(self)


def stamp_of(status: os.stat_result) -> str:
    """Empty for a file so fresh that its times cannot be trusted yet."""
    if abs(time.time() - status.st_ctime) < _TICK_SECONDS:
        return ""
    return f"{READERS_FORMAT}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def digest_of(stream: io.BufferedReader | io.BytesIO) -> str:
    return f"{READERS_FORMAT}:{hashlib.file_digest(stream, 'sha256').hexdigest()[:32]}"

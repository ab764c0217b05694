"""Why a file was not read."""

from dataclasses import dataclass

from localmem.errors import LocalmemError


class Unreadable(LocalmemError):
    """The message follows the file's name: the cause, then the remedy."""


class Skipped(LocalmemError):
    """The file is no document, which in a folder is no fault. The message completes "It is"."""


@dataclass(frozen=True)
class Problem:
    """`kept` is how many documents that were stored from `path` before are still there, as they were.

    With `is_partial`, the rest of the file was ingested.
    """

    path: str
    cause: str
    kept: int = 0
    is_partial: bool = False

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}" + (" What was stored before is kept." if self.kept else "")


def cause_of(error: OSError) -> str:
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return "It does not exist. Check the path, and that its drive is mounted."
    return f"{error.strerror or error}. Check the path and its permissions."

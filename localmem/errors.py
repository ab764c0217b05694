"""The error that users see."""

from collections.abc import Iterable
from difflib import get_close_matches


class LocalmemError(Exception):
    """Something the user can mend. The message is one line: the cause, then the remedy."""


def suggest(wrong: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest of `known`, or all of them when none is near."""
    names = list(known)
    if nearest := get_close_matches(wrong, names, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {', '.join(names)}." if names else "There are none yet."

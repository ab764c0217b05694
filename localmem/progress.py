"""Progress, as the user is told of it. All of it goes to stderr."""

import sys
from typing import Any


def say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def size_text(size: float) -> str:
    """Decimal units, as the hub shows them."""
    if size >= 999.5e6:
        return f"{size / 1e9:.1f} GB"
    return f"{size / 1e6:.0f} MB" if size >= 999.5e3 else f"{size / 1e3:.0f} kB"


def byte_bar(label: str, total: int | None, done: int = 0, *, quiet: bool = False) -> Any:
    from tqdm import tqdm

    # A log file gets an occasional line rather than ten a second.
    interval = 0.1 if sys.stderr.isatty() else 15
    return tqdm(
        desc=label, total=total, initial=done, unit="B", unit_scale=True, mininterval=interval, disable=quiet
    )

"""Where localmem keeps things."""

import os
from contextlib import suppress
from pathlib import Path

import platformdirs


def home() -> Path:
    """The agents and the user's settings."""
    return Path(os.environ.get("LOCALMEM_HOME") or platformdirs.user_data_dir("localmem")).expanduser()


def cache() -> Path:
    """Downloaded models. Kept apart from the home, so that a new home downloads nothing."""
    return Path(os.environ.get("LOCALMEM_CACHE") or platformdirs.user_cache_dir("localmem")).expanduser()


def prepared() -> Path:
    """What saves a model time, and holds nothing of users'. It can be deleted, and need not be writable."""
    folder = cache() / "prepared"
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder

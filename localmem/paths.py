"""Where localmem keeps things."""

import os
from pathlib import Path

import platformdirs


def home() -> Path:
    """The agents and the user's settings."""
    return Path(os.environ.get("LOCALMEM_HOME") or platformdirs.user_data_dir("localmem")).expanduser()


def cache() -> Path:
    """Downloaded models. Kept apart from the home, so that a new home downloads nothing."""
    return Path(os.environ.get("LOCALMEM_CACHE") or platformdirs.user_cache_dir("localmem")).expanduser()

"""Loads what search needs while the user is still typing."""

import threading
from contextlib import suppress
from importlib import import_module

# Python cannot abandon a native import, so these, the slow ones, are split into short steps.
_MODULES = (
    "numpy",
    "pyarrow",
    "localmem.memory.table",
    "torch",
    "scipy.stats",
    "sklearn.metrics",
    "transformers",
    "torch._dynamo",
    "transformers.modeling_utils",
    "sentence_transformers",
)
# Two threads that import the same packages can deadlock.
loading = threading.RLock()


def warm_up(stop: threading.Event) -> None:
    """Does the imports and loads the embedder, until `stop` is set. It never downloads."""
    for module in (*_MODULES, None):
        # What fails here fails again in the first search, which can tell the user.
        with suppress(Exception), loading:
            if not stop.is_set():
                import_module(module) if module else _preload_embedder()


def _preload_embedder() -> None:
    from localmem.memory.embedder import preload_embedder

    preload_embedder()

"""Loads what search needs while the user is still typing."""

import threading
from contextlib import suppress
from importlib import import_module

# Python cannot safely abandon a thread inside a native import, so an exit waits for the current step.
# These are the slow imports, split so that each step is short.
_STEPS = (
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


class WarmUp:
    """A thread that does the imports and loads the embedder, unless it is stopped or the program ends."""

    def __init__(
        self,
    ) -> None:
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name="localmem-warm-up", daemon=False)
        self._thread.start()

    def stop(self) -> None:
        """Returns when the current step has ended."""
        self._stopped.set()
        self._thread.join()

    def _wanted(self) -> bool:
        return threading.main_thread().is_alive() and not self._stopped.is_set()

    def _run(self) -> None:
        # What fails here fails again in the first search, which can tell the user.
        for module in _STEPS:
            with suppress(Exception):
                if self._wanted():
                    import_module(module)
        with suppress(Exception):
            if self._wanted():
                from localmem.memory.embedder import preload_embedder

                preload_embedder()

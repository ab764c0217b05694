"""What the embedder and the reranker share: loading a model quietly, and running it fast."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from localmem.errors import LocalmemError


@contextmanager
def loading(what: str, folder: Path) -> Iterator[None]:
    from transformers.utils import logging as transformers_logging

    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    logging.getLogger("sentence_transformers").setLevel(logging.ERROR)
    try:
        yield
    except Exception as error:
        raise LocalmemError(
            f"Cannot load the {what} in {folder}: {_first_line(error)} "
            "Pull it again, or name another in models.toml."
        ) from error


@contextmanager
def explained(what: str) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise LocalmemError(
            f"The {what} failed: {_first_line(error)} Free some memory and try again."
        ) from error


def has_fast_bfloat16(model: Any) -> bool:
    """A CPU without instructions for it emulates it, more slowly than it runs float32."""
    import torch

    return model.device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def batch_size(model: Any) -> int:
    """A CPU gains nothing from a large batch, and pays for its padding."""
    return 4 if model.device.type == "cpu" else 32


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") + "."

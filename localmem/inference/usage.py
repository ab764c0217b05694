"""What a generation cost."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class Usage:
    prompt_tokens: int = 0
    cached_tokens: int = 0  # of the prompt's tokens, those that were not read again
    completion_tokens: int = 0
    prompt_seconds: float = 0.0
    completion_seconds: float = 0.0
    passes: int = 0  # forward passes that the completion took
    resamples: int = 0  # answers thrown away because they broke the schema

    @contextmanager
    def reading(self) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.prompt_seconds += time.perf_counter() - started

    @contextmanager
    def completing(self) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.completion_seconds += time.perf_counter() - started

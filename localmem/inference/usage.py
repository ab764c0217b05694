"""What a generation cost."""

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

"""Tokens to try in the next forward pass: what the grammar forces, and guesses while they are worth it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import accumulate

from localmem.inference.constraint import Constraint
from localmem.inference.engine import MAX_OUTPUTS
from localmem.inference.guesses import Guess
from localmem.inference.vocabulary import Vocabulary

_MAX_BYTES = 120
_MIN_CHANCE = 0.25
# The model may split even forced text differently from the tokenizer.
_SAME_TOKEN = 0.985
# What a token costs on average when calls are drafted well, in single-token passes.
_TOKEN_WORTH = 0.55


def cpu_cost(batch: int) -> float:
    """The time of a pass, in single-token passes. llama.cpp's CPU kernels take rows four at a time."""
    return 0.4 + 1.3 * (batch // 4) + 0.6 * (batch % 4)


def gpu_cost(batch: int) -> float:
    return 1 + 0.05 * (batch - 1)


@dataclass(frozen=True)
class Drafter:
    vocabulary: Vocabulary
    guess: Callable[[bytes], Iterable[Guess]]
    cost: Callable[[int], float]

    def propose(self, constraint: Constraint, output: bytes, room: int) -> list[int]:
        text, chances = self._look_ahead(constraint.copy(), output)
        try:
            tokens = self.vocabulary.encode_more(text.decode())
        except UnicodeDecodeError as cut:
            tokens = self.vocabulary.encode_more(text[: cut.start].decode())
        ends = accumulate(
            len(self.vocabulary.pieces[token]) for token in tokens[: min(room, MAX_OUTPUTS - 1)]
        )
        # A token is right only if the text is also right just past it, where it might have run on.
        token_chances = [chances[min(end, len(text)) - 1] * _SAME_TOKEN**n for n, end in enumerate(ends, 1)]
        expected = accumulate(token_chances, initial=0.0)
        gains = [_TOKEN_WORTH * accepted - self.cost(size + 1) for size, accepted in enumerate(expected)]
        return tokens[: gains.index(max(gains))]

    def _look_ahead(self, probe: Constraint, output: bytes) -> tuple[bytes, list[float]]:
        """The likeliest text to follow, and for each byte the chance that it is right so far."""
        text, chances, chance, pending = b"", [], 1.0, b""
        while len(text) < _MAX_BYTES:
            admitted, may_end = probe.next_bytes()
            if len(admitted) == 1 and not may_end and admitted != pending[:1]:
                pending = admitted
            elif not pending or pending[0] not in admitted:
                guesses = (g for g in self.guess(output + text) if g[0] and g[0][0] in admitted)
                pending, likelihood = next(guesses, (b"", 0.0))
                chance *= likelihood
                if chance < _MIN_CHANCE:
                    break
            probe.accept_byte(pending[0])
            text, pending = text + pending[:1], pending[1:]
            chances.append(chance)
        return text, chances

"""Tokens to try in the next forward pass: the likeliest text, for as long as it is worth the risk."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import accumulate

from localmem.inference.constraint import Constraint
from localmem.inference.engine import MAX_OUTPUTS
from localmem.inference.guesses import Guess
from localmem.inference.spelling import forced_text, plain_tokens
from localmem.inference.vocabulary import Vocabulary

_MAX_BYTES = 120
_MIN_CHANCE = 0.1
_SAME_TOKEN = 0.98  # the model may split the same text differently from the tokenizer


@dataclass(frozen=True)
class Costs:
    """The time of a forward pass, in single-token passes.

    llama.cpp's CPU kernels take a batch's rows sixteen at a time, then four at a time, then singly.
    """

    base: float
    token_of_16: float
    token_of_4: float
    odd_token: float

    def of(self, batch: int) -> float:
        fours, odd = batch % 16 // 4 * 4, batch % 4
        return (
            self.base
            + self.token_of_16 * (batch - fours - odd)
            + self.token_of_4 * fours
            + self.odd_token * odd
        )

    @property
    def overhead(self) -> float:
        """What one more pass costs on average, apart from its tokens."""
        return self.base + 1.5 * (self.odd_token - self.token_of_4)


CPU = Costs(base=0.4, token_of_16=0.26, token_of_4=0.37, odd_token=0.65)
GPU = Costs(base=0.95, token_of_16=0.05, token_of_4=0.05, odd_token=0.05)


@dataclass(frozen=True)
class Drafter:
    vocabulary: Vocabulary
    guess: Callable[[bytes], Iterable[Guess]]
    costs: Costs

    def propose(self, constraint: Constraint, output: bytes, unread: int, room: int) -> list[int]:
        """A draft to follow the `unread` tokens that the pass must take anyway."""
        text, chances, is_forced = self._look_ahead(constraint.copy(), output)
        most = min(room, MAX_OUTPUTS) - 1
        tokens = plain_tokens(self.vocabulary, text)[:most]
        gains, worth = [-self.costs.of(unread)], 0.0
        for size, end in enumerate(accumulate(len(self.vocabulary.pieces[token]) for token in tokens), 1):
            # A right token need not be read later, and saves a pass if the model has a choice after it.
            saves_pass = end == len(text) or not is_forced[end]
            saving = self.costs.token_of_4 + saves_pass * self.costs.overhead
            worth += chances[end - 1] * _SAME_TOKEN * saving
            gains.append(worth - self.costs.of(unread + size))
        # A full batch can be cheaper than a smaller one, so any token is worth having to fill it.
        filler = plain_tokens(self.vocabulary, b"?")[:1] * min(7, most - len(tokens))
        gains += [worth - self.costs.of(unread + len(tokens) + size) for size, _ in enumerate(filler, 1)]
        return (tokens + filler)[: gains.index(max(gains))]

    def _look_ahead(self, probe: Constraint, output: bytes) -> tuple[bytes, list[float], list[bool]]:
        """The likeliest text to follow. For each byte, the chance that it is right, and if it is forced."""
        text, chances, is_forced, chance = b"", list[float](), list[bool](), 1.0
        while len(text) < _MAX_BYTES:
            step, _ = forced_text(probe)
            options = [(step, 1.0)] if step else self.guess(output + text)
            if not step and output.endswith(b"}") and text == b"}":
                options = [(b",", 0.9), *options]  # a model that was ending would have written "}}" at once
            for option, likelihood in options:
                if chance * likelihood >= _MIN_CHANCE and (further := _after(probe, option)):
                    break
            else:
                break
            probe, text, chance = further, text + option, chance * likelihood
            chances += [chance] * len(option)
            is_forced += [bool(step)] * len(option)
        return text, chances, is_forced


def _after(constraint: Constraint, text: bytes) -> Constraint | None:
    probe = constraint.copy()
    for byte in text:
        if byte not in probe.next_bytes()[0]:
            return None
        probe.accept_byte(byte)
    return probe if text else None

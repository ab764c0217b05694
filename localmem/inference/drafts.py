"""Tokens to try in the next forward pass: the likeliest text, for as long as it is worth the risk."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate, takewhile

from localmem.inference.constraint import Constraint
from localmem.inference.costs import Costs
from localmem.inference.guesses import Guess
from localmem.inference.loading import MAX_OUTPUTS
from localmem.inference.spelling import forced_text, plain_tokens, spell
from localmem.inference.vocabulary import Vocabulary

_MAX_BYTES = 120
_MIN_CHANCE = 0.1
_SAME_TOKEN = 0.98  # the model may split the same text differently from the tokenizer
_PRIOR_MISSES = 2.0  # how much evidence it takes to move the guesses' own chances


@dataclass(frozen=True)
class Draft:
    """`choices` are the numbers of its tokens after which the model has a say, and so needs logits."""

    tokens: list[int] = field(default_factory=list)
    choices: tuple[int, ...] = (0,)


@dataclass
class _Outlook:
    """The likeliest text to follow. For each byte, the chance that it is right, and whether it is forced."""

    text: bytes = b""
    chances: list[float] = field(default_factory=list)
    is_forced: list[bool] = field(default_factory=list)
    is_last: bool = False  # the output ends with it


class Drafter:
    """For one output, from which it learns how far to trust its guesses."""

    def __init__(
        self, vocabulary: Vocabulary, guess: Callable[[bytes], Iterable[Guess]], costs: Costs
    ) -> None:
        self.vocabulary, self.guess, self.costs = vocabulary, guess, costs
        self._open: list[
            tuple[int, Guess]
        ] = []  # the last draft's guesses, each after its place in the output
        self._filler = plain_tokens(vocabulary, b"?")[:1]
        self._misses = self._expected_misses = _PRIOR_MISSES

    def propose(self, constraint: Constraint, output: bytes, unread: int, room: int) -> Draft:
        """A draft to follow the `unread` tokens that the pass must take anyway."""
        self._learn(output)
        outlook, costs = self._look_ahead(constraint, output), self.costs
        if not outlook.text and unread == 1:  # as in most of prose
            return Draft()
        most = min(room, MAX_OUTPUTS) - 1
        tokens = plain_tokens(self.vocabulary, outlook.text)[:most]
        ends = list(accumulate(len(self.vocabulary.pieces[token]) for token in tokens))
        choices = list(self._choices(outlook, tokens, ends))
        if outlook.is_last:  # a settled ending is never read
            del tokens[choices[-1] :], ends[choices[-1] :]
        gains, worth = [-costs.of(unread)], 0.0
        for size, end in enumerate(ends, 1):
            # A right token need not be read later, and saves a pass if the model has a choice after it.
            saving = costs.token_of_4 + (size in choices) * costs.overhead
            worth += outlook.chances[end - 1] * _SAME_TOKEN * saving
            gains.append(worth - costs.of(unread + size))
        # A full batch can be cheaper than a smaller one, so any token is worth having to fill it.
        filler = self._filler * min(3, most - len(tokens))
        gains += [worth - costs.of(unread + len(tokens) + size) for size, _ in enumerate(filler, 1)]
        size = gains.index(max(gains))
        return Draft((tokens + filler)[:size], tuple(choice for choice in choices if choice <= size))

    def _choices(self, outlook: _Outlook, tokens: list[int], ends: list[int]) -> Iterator[int]:
        """Where the decode loop will stop for a choice, if the tokens are right."""
        position = 0
        while position < len(tokens):
            yield position
            start = ends[position]
            end = start + len(list(takewhile(bool, outlook.is_forced[start:])))
            if outlook.is_last and end == len(outlook.text):
                return
            position += len(spell(self.vocabulary, tokens[position], outlook.text[start:end], MAX_OUTPUTS))
        yield position

    def _learn(self, output: bytes) -> None:
        for start, (option, likelihood) in self._open:
            written = output[start : start + len(option)]
            if written != option and option.startswith(written):
                break  # the output has not got that far
            self._expected_misses += 1 - likelihood
            if written != option:
                self._misses += 1
                break
        self._open.clear()

    def _look_ahead(self, probe: Constraint, output: bytes) -> _Outlook:
        outlook, chance = _Outlook(), 1.0
        while len(text := outlook.text) < _MAX_BYTES and not outlook.is_last:
            step, outlook.is_last = forced_text(probe)
            options = [(step, 1.0)] if step else self.guess(output + text)
            if not step and output.endswith(b"}") and text == b"}":
                options = [(b",", 0.9), *options]  # a model that was ending would have written "}}" at once
            for option, stated in options:
                likelihood = 1 - (1 - stated) * self._misses / self._expected_misses
                if chance * likelihood >= _MIN_CHANCE and (passed := _after(probe, option)):
                    break
            else:
                break
            self._open.append((len(output + text), (option, stated)))
            (probe, is_forced), chance = passed, chance * likelihood
            outlook.text += option
            outlook.chances += [chance] * len(option)
            outlook.is_forced += is_forced
        return outlook


def _after(constraint: Constraint, text: bytes) -> tuple[Constraint, list[bool]] | None:
    """Where `text` leads, if it is admitted, and which of its bytes are forced."""
    probe, is_forced = constraint.copy(), []
    for byte in text:
        admitted, may_end = probe.next_bytes()
        if byte not in admitted:
            return None
        probe.accept_byte(byte)
        is_forced.append(len(admitted) == 1 and not may_end)
    return (probe, is_forced) if text else None

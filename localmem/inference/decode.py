"""The decode loop: the only way that tokens are generated."""

from collections.abc import Generator
from dataclasses import dataclass
from functools import partial

from localmem.inference.constraint import Constraint
from localmem.inference.drafts import Draft, Drafter
from localmem.inference.engine import Engine, Logits
from localmem.inference.output import Output
from localmem.inference.sampler import Chooser
from localmem.inference.spelling import forced_text, spell
from localmem.inference.usage import Usage


@dataclass(frozen=True)
class Decoder:
    engine: Engine
    sampler: Chooser
    drafter: Drafter | None
    usage: Usage

    def run(self, prompt: list[int], constraint: Constraint, output: Output, limit: int) -> Generator[None]:
        """Fill `output` with at most `limit` tokens, yielding after each forward pass.

        Every choice is made from the model's own logits. A draft only lets one pass supply several.
        """
        limit = min(limit, self.engine.window - len(prompt))
        if limit <= 0:
            return
        predictions, draft = self.read(prompt), Draft()
        while True:
            with self.usage.completing():
                position = 0
                while new := self._advance(predictions[position], constraint, output, limit):
                    drafted, position = draft.tokens[position : position + len(new)], position + len(new)
                    if new != drafted or position not in draft.choices:
                        break
            yield
            if not new:
                return
            with self.usage.completing():
                if self.drafter:
                    draft = self.drafter.propose(
                        constraint, output.data, len(new), limit - len(output.tokens)
                    )
                tokens = prompt + output.tokens + draft.tokens
                predictions = self.engine.predict(tokens, len(draft.tokens) + 1, draft.choices)
                self.usage.passes += 1

    def _advance(self, logits: Logits, constraint: Constraint, output: Output, limit: int) -> list[int]:
        """Add a sampled token and what it forces to `output`. Returns those tokens, or none at the end."""
        vocabulary = self.engine.vocabulary
        token = self.sampler.choose(logits, partial(constraint.admits, markup=output.markup()))
        if token is None or token in vocabulary.endings:
            output.ended = token is not None
            return []
        constraint.accept(token)
        forced, output.ended = forced_text(constraint)
        new = spell(vocabulary, token, forced, limit - len(output.tokens))
        spelt = vocabulary.join(new)[len(vocabulary.pieces[token]) :]
        for byte in spelt:
            constraint.accept_byte(byte)
        for token in new:
            output.append(token)
        self.usage.completion_tokens += len(new)
        if output.ended:  # the model need not read a settled ending
            output.data += forced[len(spelt) :]
        return [] if output.ended or len(output.tokens) >= limit or output.is_looping() else new

    def read(self, prompt: list[int]) -> Logits:
        with self.usage.reading():
            return self.engine.predict(prompt, 1)

"""The decode loop: the only way that tokens are generated."""

import time
from collections.abc import Generator
from dataclasses import dataclass
from functools import partial

from localmem.inference.constraint import Constraint
from localmem.inference.drafts import Drafter
from localmem.inference.engine import Engine
from localmem.inference.output import Output
from localmem.inference.sampler import Sampler
from localmem.inference.usage import Usage


@dataclass(frozen=True)
class Decoder:
    engine: Engine
    sampler: Sampler
    drafter: Drafter | None
    usage: Usage

    def run(
        self, prompt: list[int], constraint: Constraint, output: Output, limit: int
    ) -> Generator[None, None, None]:
        """Fill `output` with at most `limit` tokens, yielding after each forward pass."""
        limit = min(limit, self.engine.window - len(prompt))
        if limit > 0:
            self.read(prompt)
        going = True
        while going:
            started = time.perf_counter()
            going = self._step(prompt, constraint, output, limit - len(output.tokens))
            self.usage.completion_seconds += time.perf_counter() - started
            yield

    def _step(self, prompt: list[int], constraint: Constraint, output: Output, room: int) -> bool:
        """Every token is sampled from the model's own logits. A draft only lets one pass supply several."""
        self.engine.check_open()
        if (rest := constraint.settled_rest()) is not None:
            output.data += rest
            output.ended = True
        if output.ended or room <= 0 or output.is_looping():
            return False
        draft = self.drafter.propose(constraint, output.data, room - 1) if self.drafter else []
        predictions = self.engine.predict(prompt + output.tokens + draft, len(draft) + 1)
        self.usage.passes += 1
        for logits, drafted in zip(predictions, [*draft, None], strict=True):
            token = self.sampler.choose(logits, partial(constraint.admits, markup=output.markup()))
            if token is None or token in self.engine.vocabulary.endings:
                output.ended = token is not None
                return False
            constraint.accept(token)
            output.append(token)
            self.usage.completion_tokens += 1
            if token != drafted:
                break
        return True

    def read(self, prompt: list[int]) -> None:
        started = time.perf_counter()
        # The last token is left for the first pass, which needs its logits.
        self.usage.cached_tokens += self.engine.read(prompt[:-1])
        self.usage.prompt_tokens += len(prompt)
        self.usage.prompt_seconds += time.perf_counter() - started

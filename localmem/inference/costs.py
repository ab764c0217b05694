"""What a forward pass costs on this machine, by the size of its batch."""

import json
import time
from contextlib import suppress
from dataclasses import astuple, dataclass

from localmem.inference.engine import Engine
from localmem.paths import prepared

_SIZES = (1, 3, 8, 16)
_MAX_ROUNDS, _ENOUGH_SECONDS = 5, 1.5
_KEPT_SECONDS = 7 * 24 * 3600  # the machine may have been busy


@dataclass(frozen=True)
class Costs:
    """The time of a forward pass, in single-token passes.

    llama.cpp's CPU kernels take a batch's rows sixteen at a time, then four at a time, then singly.
    """

    base: float
    token_of_16: float
    token_of_4: float
    odd_token: float

    @classmethod
    def fitted(cls, seconds: dict[int, float]) -> Costs:
        """To the times of passes, by their sizes."""
        three, eight, sixteen = (seconds[size] / seconds[1] for size in _SIZES[1:])
        odd = min(max((three - 1) / 2, 0.01), 1)
        base = 1 - odd
        return cls(base, max((sixteen - base) / 16, 0.01), max((eight - base) / 8, 0.01), odd)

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


def pass_costs(engine: Engine) -> Costs:
    """Kept on disk, and not followed as they drift: other drafts could tip a seeded answer at a tie."""
    path = prepared() / f"{engine.key}-{engine.threads}.json"
    with suppress(OSError, ValueError, TypeError):
        if time.time() - path.stat().st_mtime < _KEPT_SECONDS:
            return Costs(*map(float, json.loads(path.read_bytes())))
    costs = Costs.fitted(_timed(engine))
    with suppress(OSError):
        path.write_text(json.dumps(astuple(costs)))
    return costs


def _timed(engine: Engine) -> dict[int, float]:
    engine.predict([0], 1)  # which brings the weights into memory
    times: dict[int, list[float]] = {size: [] for size in _SIZES}
    while len(times[1]) < _MAX_ROUNDS and sum(map(sum, times.values())) < _ENOUGH_SECONDS:
        for size in (1, *_SIZES):
            started = time.perf_counter()
            engine.predict(list(range(size)), size)
            times[size].append(time.perf_counter() - started)
    engine.read([])
    return {size: min(found) for size, found in times.items()}

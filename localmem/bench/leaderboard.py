"""Runs, summed up: a board for each suite, with a row for each model."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from typing import Self

from localmem.bench.failures import Failure
from localmem.bench.runs import Attempt, Outcome, Run, Setup

_Z = 1.96


@dataclass(frozen=True)
class Score:
    right: int
    cases: int
    accuracy: float
    interval: tuple[float, float]  # Wilson's, at 95%
    failures: dict[Failure, int]

    @classmethod
    def of(cls, attempts: Sequence[Attempt]) -> Self:
        counts, n = Counter(attempt.failure for attempt in attempts), len(attempts)
        right = counts[None]
        middle = (right + _Z**2 / 2) / (n + _Z**2)
        half = _Z / (n + _Z**2) * math.sqrt(right * (n - right) / n + _Z**2 / 4)
        interval = max(middle - half, 0.0), min(middle + half, 1.0)
        return cls(right, n, right / n, interval, {failure: counts[failure] for failure in Failure})


@dataclass(frozen=True)
class Row:
    """Speed is that under the grammar, as localmem runs a model."""

    model: str
    grammar: Score
    free: Score
    categories: dict[str, Score]
    seconds_a_call: float
    tokens_a_second: float
    peak_bytes: int
    setups: list[Setup]
    outcomes: list[Outcome]


@dataclass(frozen=True)
class Board:
    suite: str
    rows: list[Row]  # the most accurate first

    @property
    def categories(self) -> list[str]:
        return list(dict.fromkeys(category for row in self.rows for category in row.categories))

    @property
    def cautions(self) -> list[str]:
        """Why the rows may not be comparable."""
        cases = {frozenset(outcome.key for outcome in row.outcomes) for row in self.rows}
        setups = [setup for row in self.rows for setup in row.setups]
        differences: dict[str, Set[object]] = {
            "The models were not given the same cases.": cases,
            "The times come from different machines.": {str(setup.hardware) for setup in setups},
            "The runs come from different versions of localmem.": {str(setup.versions) for setup in setups},
        }
        return [caution for caution, kinds in differences.items() if len(kinds) > 1]


@dataclass(frozen=True)
class Leaderboard:
    boards: list[Board]
    failed: dict[str, str]  # why a model has no row


def rank(runs: Iterable[Run], failed: dict[str, str]) -> Leaderboard:
    """Shards of one run become one row. A case that was run twice counts once."""
    found = defaultdict[str, dict[str, list[Run]]](lambda: defaultdict(list))
    for run in runs:
        for suite in dict.fromkeys(outcome.suite for outcome in run.outcomes):
            found[suite][run.setup.entry].append(
                Run(run.setup, [o for o in run.outcomes if o.suite == suite])
            )
    boards = []
    for suite, entries in found.items():
        names = Counter(parts[0].setup.model for parts in entries.values())
        rows = [
            _row(name if names[name] == 1 else f"{name} ({entry[:6]})", parts)
            for entry, parts in entries.items()
            for name in [parts[0].setup.model]
        ]
        boards.append(Board(suite, sorted(rows, key=lambda row: (-row.grammar.accuracy, row.seconds_a_call))))
    return Leaderboard(boards, failed)


def _row(name: str, parts: list[Run]) -> Row:
    # By id, so that of an edited case only the later form counts.
    outcomes = list({outcome.id: outcome for part in parts for outcome in part.outcomes}.values())
    answers = [answer for outcome in outcomes for answer in outcome.grammar.answers]
    return Row(
        name,
        Score.of([outcome.grammar for outcome in outcomes]),
        Score.of([outcome.free for outcome in outcomes]),
        {
            category: Score.of([outcome.grammar for outcome in outcomes if outcome.category == category])
            for category in dict.fromkeys(outcome.category for outcome in outcomes)
        },
        sum(answer.seconds for answer in answers) / (len(answers) or 1),
        sum(answer.tokens for answer in answers) / (sum(answer.token_seconds for answer in answers) or 1),
        max(outcome.resident_bytes for outcome in outcomes),
        [part.setup for part in parts],
        outcomes,
    )

"""Where each model stands in a chart of accuracy against speed."""

import math
from dataclasses import dataclass

from localmem.bench.leaderboard import Board, Row

WIDTH, HEIGHT = 720, 380
LEFT, RIGHT, TOP, BOTTOM = 56, 700, 44, 330

_LINE, _LETTER = 15, 7.2  # the size of a label


@dataclass(frozen=True)
class Mark:
    row: Row
    x: float
    label_y: float
    label_on_left: bool


class Chart:
    """Seconds run along a logarithmic axis, since models differ by factors."""

    def __init__(self, board: Board) -> None:
        rows = [row for row in board.rows if row.seconds_a_call > 0]
        seconds = [row.seconds_a_call for row in rows] or [1.0]
        self._low, self._high = min(seconds) / 1.8, max(seconds) * 1.8
        powers = range(math.floor(math.log10(self._low)), math.ceil(math.log10(self._high)))
        rounds = (digit * 10.0**power for power in powers for digit in (1, 2, 5))
        self.ticks = [tick for tick in rounds if self._low <= tick <= self._high]
        self.marks: list[Mark] = []
        for row in rows:
            self.marks.append(self._mark(row, [self.x(other) for other in seconds]))

    def x(self, seconds: float) -> float:
        share = math.log(seconds / self._low) / math.log(self._high / self._low)
        return round(LEFT + share * (RIGHT - LEFT), 1)

    def y(self, accuracy: float) -> float:
        return round(BOTTOM - accuracy * (BOTTOM - TOP), 1)

    def _mark(self, row: Row, columns: list[float]) -> Mark:
        """The label goes where it has most room, and below any label that is in its way."""
        x, length = self.x(row.seconds_a_call), _length(row)
        room_right = min([WIDTH, *(other for other in columns if other > x)]) - x
        room_left = x - max([LEFT, *(other for other in columns if other < x)])
        on_left = room_right < length and (room_left > room_right or x + length > WIDTH)
        mark = Mark(row, x, self.y(row.grammar.accuracy) + 4, on_left)
        while any(_overlap(mark, other) for other in self.marks):
            mark = Mark(row, x, mark.label_y + 2, on_left)
        return mark


def _length(row: Row) -> float:
    return 12 + _LETTER * len(row.model)


def _overlap(one: Mark, other: Mark) -> bool:
    starts = [mark.x - mark.label_on_left * _length(mark.row) for mark in (one, other)]
    ends = [start + _length(mark.row) for start, mark in zip(starts, (one, other), strict=True)]
    return max(starts) < min(ends) and abs(one.label_y - other.label_y) < _LINE

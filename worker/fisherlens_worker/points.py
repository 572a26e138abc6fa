"""The points of an attempt, in a room that does not grow with its length."""

import math
from typing import Literal

from fisherlens.core.result import finite_or_none
from fisherlens.jobs.history import RawPoint

MOST_POINTS = 20_000  # more than any plot can show, in about 3 MB of JSON


class Points:
    """Keeps every point until they are too many, then every second, then every fourth."""

    def __init__(self, direction: Literal["max", "min"], attempt: int) -> None:
        self.kept: list[RawPoint] = []  # only appended to; thinning makes a new list
        self.best: RawPoint | None = None
        self.last: RawPoint | None = None
        self._sign = 1 if direction == "max" else -1
        self._attempt = attempt
        self._count = 0
        self._stride = 1
        self._best_J: float | None = None
        self._best_rank = (-math.inf, -math.inf)

    def add(
        self, *, iteration: int, start: int, J: float, log_J: float | None, elapsed: float
    ) -> None:
        rank = (self._sign * J, log_J or 0.0)  # where J overflows, its logarithm decides
        improves = rank > self._best_rank  # never with NaN
        if improves:
            self._best_rank = rank
            self._best_J = finite_or_none(J)
        point = {
            "index": self._count,
            "iteration": iteration,
            "start": start,
            "attempt": self._attempt,
            "J": finite_or_none(J),
            "best_J": self._best_J,
            "log_J": finite_or_none(log_J),
            "elapsed": round(elapsed, 6),
        }
        if self._count == MOST_POINTS * self._stride:
            self.kept = self.kept[::2]
            self._stride *= 2
        if self._count % self._stride == 0:
            self.kept.append(point)
        self._count += 1
        if improves:
            self.best = point
        self.last = point

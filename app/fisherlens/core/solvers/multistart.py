"""The best of several starts, for criteria with local optima.

`race` drops the laggards early, where it is too costly to follow each start to its end.
`Multistart` follows one start at a time, so that the next may depend on the ends so far.
"""

import heapq
import math
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from fisherlens.core.progress import Observer
from fisherlens.core.solvers.loop import Iterate, Iterates, Run, Solution

# What a later start must gain, so that rounding never picks the winner.
_LEAST_GAIN = 1e-9  # in a race, whose values are of the order of 1
_LEAST_RELATIVE_GAIN = 1e-7
_ALIKE = 3e-4  # beaten ascents end early, so one maximum shows as values this far apart


class Round(NamedTuple):
    iterations: int  # counted from the start
    survivors: int


def race(
    runs: Iterable[Run], rounds: Sequence[Round], *, maximise: bool, head_start: float = 0.0
) -> tuple[int, Run]:
    """Successive halving. Gives the winner and its number; it may be advanced further.

    Another run must beat the first by `head_start`.
    """

    def loss(iterations: int, entry: tuple[int, Run]) -> float:
        start, run = entry
        value = run.advance(iterations).value
        handicap = start * _LEAST_GAIN + (head_start if start else 0.0)
        return (-value if maximise else value) + handicap if math.isfinite(value) else math.inf

    field: Iterable[tuple[int, Run]] = enumerate(runs)
    for iterations, survivors in rounds:
        field = heapq.nsmallest(survivors, field, key=partial(loss, iterations))
    return next(iter(field))


class Multistart:
    """Keeps the end of every ascent."""

    def __init__(self, *, max_iter: int, tol: float, observer: Observer) -> None:
        self.max_iter = max_iter
        self.tol = tol
        self.observer = observer
        self.ends: list[Solution] = []
        self.winner = 0  # the start that gave `best`

    @property
    def best(self) -> Solution:
        return self.ends[self.winner]

    def maxima(self) -> list[Solution]:
        """The ends, the best first, without those that repeat a better one's value."""
        ends = sorted(self.ends, key=lambda end: -end.value)
        others = [b for a, b in pairwise(ends) if a.value - b.value > _ALIKE * abs(a.value)]
        return [ends[0], *others]

    @property
    def exhausted(self) -> bool:
        """Whether the starts keep finding the same few maxima, which makes another unlikely."""
        n = len(self.ends)
        return n >= 2 * self.winner and n >= 6 + 10 * len(self.maxima())

    def ascend(self, iterates: Iterates) -> None:
        start = len(self.ends)
        best = self.best.value if start else math.nan
        record = best + _LEAST_RELATIVE_GAIN * abs(best)
        report = partial(self.observer.step, start=start)
        end = Run(iterates, self.tol, report, partial(_is_beaten, record)).advance(self.max_iter)
        self.ends.append(end)
        if not math.isfinite(record) or end.value > record:
            self.winner = start


def _is_beaten(record: float, iterate: Iterate) -> bool:
    """Whether an ascent has levelled off below the record, so its last digits are of no use."""
    gap = (record - iterate.value) / max(abs(record), 1.0)
    return gap > 0 and iterate.remaining < max(1e-4, min(gap / 5, 1e-2))

"""The best of several ascents, for criteria with local maxima."""

import math
from functools import partial
from itertools import pairwise

from fisherlens.core.progress import Observer
from fisherlens.core.result import StopReason
from fisherlens.core.solvers.loop import Iterates, Solution, run

_SAME = 1e-7  # a later start must gain this share, so that rounding never picks the winner
_ALIKE = 3e-4  # beaten ascents end early, so one maximum shows as values this far apart


class Restarts:
    """Runs one ascent at a time, so that the next start may depend on the ends so far."""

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
        return [ends[0]] + [
            b for a, b in pairwise(ends) if a.value - b.value > _ALIKE * abs(a.value)
        ]

    @property
    def exhausted(self) -> bool:
        """Whether the starts keep finding the same few maxima, which makes another unlikely."""
        n = len(self.ends)
        found = len(self.maxima())
        return n >= 2 * self.winner and n >= 6 + 10 * found

    def ascend(self, iterates: Iterates) -> None:
        start = len(self.ends)
        record = self.best.value + _SAME * abs(self.best.value) if start else math.nan
        end = run(
            _until_beaten(iterates, record) if math.isfinite(record) else iterates,
            max_iter=self.max_iter,
            tol=self.tol,
            report=partial(self.observer.step, start=start),
        )
        self.ends.append(end)
        if not math.isfinite(record) or end.value > record:
            self.winner = start


def _until_beaten(iterates: Iterates, record: float) -> Iterates:
    """Ends an ascent that has levelled off below the record: its last digits are of no use."""
    size = max(abs(record), 1.0)
    while True:
        try:
            iterate = next(iterates)
        except StopIteration as stop:
            reason: StopReason = stop.value
            return reason
        gap = (record - iterate.value) / size
        beaten = gap > 0 and iterate.remaining < max(1e-4, min(gap / 5, 1e-2))
        yield iterate._replace(remaining=0.0) if beaten else iterate

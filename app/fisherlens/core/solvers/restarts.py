"""The best of several ascents, for criteria with local maxima."""

import math
from functools import partial
from itertools import pairwise

from fisherlens.core.progress import Observer
from fisherlens.core.result import StopReason
from fisherlens.core.solvers.loop import Solution, Steps, run

_SAME = 1e-7  # a later start must gain this share, so that rounding never picks the winner
_ALIKE = 3e-4  # beaten ascents end early, so one maximum shows as values this far apart


class Restarts:
    """Runs one ascent at a time, so that the next start may depend on the ends so far."""

    def __init__(self, *, max_iter: int, tol: float, observer: Observer) -> None:
        self.max_iter, self.tol, self.observer = max_iter, tol, observer
        self.ends: list[Solution] = []
        self.winner = 0  # the start that gave `best`

    @property
    def best(self) -> Solution:
        return self.ends[self.winner]

    def summits(self) -> list[Solution]:
        """The ends, the best first, without those that repeat a better one's value."""
        ends = sorted(self.ends, key=lambda end: -end.value)
        return [ends[0]] + [
            b for a, b in pairwise(ends) if a.value - b.value > _ALIKE * abs(a.value)
        ]

    @property
    def exhausted(self) -> bool:
        """Whether the starts keep finding the same few maxima, which makes another unlikely."""
        n, found = len(self.ends), len(self.summits())
        return n >= 2 * self.winner and n >= 6 + 10 * found

    def climb(self, steps: Steps) -> None:
        start = len(self.ends)
        record = self.best.value + _SAME * abs(self.best.value) if start else math.nan
        end = run(
            _until_beaten(steps, record) if math.isfinite(record) else steps,
            max_iter=self.max_iter,
            tol=self.tol,
            report=partial(self.observer.step, start=start),
        )
        self.ends.append(end)
        if not math.isfinite(record) or end.value > record:
            self.winner = start


def _until_beaten(steps: Steps, record: float) -> Steps:
    """Ends an ascent that has levelled off below the record: its last digits are of no use."""
    size = max(abs(record), 1.0)
    while True:
        try:
            step = next(steps)
        except StopIteration as stop:
            reason: StopReason = stop.value
            return reason
        gap = (record - step.value) / size
        beaten = gap > 0 and step.remaining < max(1e-4, min(gap / 5, 1e-2))
        yield step._replace(remaining=0.0) if beaten else step

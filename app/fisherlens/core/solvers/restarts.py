"""The best of several ascents, for criteria with local maxima."""

import math
from functools import partial

from fisherlens.core.progress import Observer
from fisherlens.core.result import StopReason
from fisherlens.core.solvers.loop import Solution, Steps, run

_SAME = 1e-7  # a later start must gain this share, so that rounding never picks the winner


class Restarts:
    """Runs one ascent at a time, so that the next start may depend on the ends so far."""

    def __init__(self, *, max_iter: int, tol: float, observer: Observer) -> None:
        self.max_iter, self.tol, self.observer = max_iter, tol, observer
        self.ends: list[Solution] = []
        self.winner = 0  # the start that gave `best`

    @property
    def best(self) -> Solution:
        return self.ends[self.winner]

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

"""The best of several ascents, for criteria with local maxima."""

import math
from collections.abc import Iterable
from functools import partial

from fisherlens.core.progress import Observer
from fisherlens.core.result import StopReason
from fisherlens.core.solvers.loop import Solution, Steps, run

_SAME = 1e-9  # a later start must gain this share, so that rounding never picks the winner


def best_ascent(
    ascents: Iterable[Steps], *, max_iter: int, tol: float, observer: Observer
) -> Solution:
    best: Solution | None = None
    for start, steps in enumerate(ascents):
        record = best.value if best is not None and math.isfinite(best.value) else None
        solution = run(
            steps if record is None else _until_beaten(steps, record),
            max_iter=max_iter,
            tol=tol,
            report=partial(observer.step, start=start),
        )
        if record is None or solution.value > record + _SAME * abs(record):
            best = solution
    assert best is not None
    return best


def _until_beaten(steps: Steps, record: float) -> Steps:
    """Ends an ascent that has levelled off below the record: its last digits are of no use."""
    size = max(abs(record), 1.0)
    for step in steps:
        gap = (record - step.value) / size
        beaten = gap > -_SAME and step.remaining < max(1e-5, min(gap / 30, 3e-3))
        yield step._replace(remaining=0.0) if beaten else step
    return StopReason.STALLED if step.remaining > 1e-5 else StopReason.CONVERGED

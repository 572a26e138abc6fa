"""The best of several descents, for criteria too costly to follow each one to its end."""

import math
from collections.abc import Iterable
from functools import partial

from fisherlens.core.progress import Observer
from fisherlens.core.result import StopReason
from fisherlens.core.solvers.loop import Iterate, Iterates, Solution, run

_HEAT = 8  # iterations, by when a descent has mostly shown which basin it is in
_SAME = 1e-9  # a later start must gain this much, so that rounding never picks the winner


def race(
    descents: Iterable[Iterates], *, max_iter: int, tol: float, observer: Observer
) -> Solution:
    """Runs each descent for a few iterations, and then the leader alone."""
    heat = min(_HEAT, max_iter)
    leader = None
    record = math.inf
    for start, iterates in enumerate(descents):
        end = run(iterates, max_iter=heat, tol=tol, report=partial(observer.step, start=start))
        if leader is None or end.value < record:
            leader = end, iterates, start
            record = end.value - _SAME if math.isfinite(end.value) else math.inf
    assert leader is not None
    end, iterates, start = leader
    if end.stop_reason is not StopReason.MAX_ITER:
        return end

    def report(iteration: int, value: float) -> None:
        if iteration:
            observer.step(heat + iteration, value, start=start)

    end = run(_resumed(end, iterates), max_iter=max_iter - heat, tol=tol, report=report)
    return end._replace(iterations=heat + end.iterations)


def _resumed(end: Solution, iterates: Iterates) -> Iterates:
    yield Iterate(end.point, end.value, end.gradient_norm, math.inf)
    return (yield from iterates)

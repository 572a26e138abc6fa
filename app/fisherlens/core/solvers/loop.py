"""The one loop that every iterative solver runs in, and what it returns."""

from collections.abc import Callable, Generator
from typing import NamedTuple, TypeAlias

import numpy as np

from fisherlens.core.numerics.arrays import Floats
from fisherlens.core.result import StopReason


class Iterate(NamedTuple):
    point: Floats
    value: float
    gradient_norm: float
    remaining: float  # how far from finished, on the scale of `tol`


class Solution(NamedTuple):
    point: Floats
    value: float
    gradient_norm: float
    iterations: int
    stop_reason: StopReason


# A solver yields its start and then every iterate. It returns only if it cannot go on.
Iterates: TypeAlias = Generator[Iterate, None, StopReason]
Report: TypeAlias = Callable[[int, float], None]


@np.errstate(all="ignore")  # a step may leave the criterion's domain, which each solver handles
def run(iterates: Iterates, *, max_iter: int, tol: float, report: Report | None = None) -> Solution:
    """Reports each iteration's number and value, the start being iteration 0."""
    iterate = next(iterates)
    iteration = 0
    reason = StopReason.CONVERGED
    while True:
        if report is not None:
            report(iteration, iterate.value)
        if iterate.remaining < tol:
            break
        if iteration == max_iter:
            reason = StopReason.MAX_ITER
            break
        try:
            iterate = next(iterates)
        except StopIteration as stop:
            # `tol: 0` promises all of max_iter, also to a solver that can do no better.
            if tol > 0 or stop.value is StopReason.DIVERGED:
                reason = stop.value
                break
        iteration += 1
    return Solution(iterate.point, iterate.value, iterate.gradient_norm, iteration, reason)

"""The one loop that every iterative solver runs in, and what it returns."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import NamedTuple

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
type Iterates = Generator[Iterate, None, StopReason]
type Report = Callable[[int, float], None]


@dataclass
class Run:
    """A solver under way. It reports each iteration's number and value, the start being 0."""

    iterates: Iterates
    tol: float
    report: Report | None = None
    is_hopeless: Callable[[Iterate], bool] | None = None  # ends it before it has converged
    _latest: Iterate | None = None
    _iteration: int = 0
    _ending: StopReason | None = None

    @np.errstate(all="ignore")  # a step may leave the criterion's domain, which each solver handles
    def advance(self, max_iter: int) -> Solution:
        """Goes on to iteration `max_iter` at most. A later call may take it further."""
        latest = self._latest or self._accept(next(self.iterates))
        while self._ending is None and self._iteration < max_iter:
            try:
                latest = next(self.iterates)
            except StopIteration as stop:
                # `tol: 0` promises all of max_iter, also to a solver that can do no better.
                if self.tol > 0 or stop.value is StopReason.DIVERGED:
                    self._ending = stop.value
                    break
            self._iteration += 1
            self._accept(latest)
        reason = self._ending or StopReason.MAX_ITER
        return Solution(latest.point, latest.value, latest.gradient_norm, self._iteration, reason)

    def _accept(self, iterate: Iterate) -> Iterate:
        self._latest = iterate
        if self.report is not None:
            self.report(self._iteration, iterate.value)
        hopeless = self.tol > 0 and self.is_hopeless is not None and self.is_hopeless(iterate)
        if hopeless or iterate.remaining < self.tol:
            self._ending = StopReason.CONVERGED
        return iterate


def run(iterates: Iterates, *, max_iter: int, tol: float, report: Report | None = None) -> Solution:
    return Run(iterates, tol, report).advance(max_iter)

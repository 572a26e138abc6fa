"""Descent over subspaces, which never spends a step on turning a basis within its span."""

from functools import partial

import numpy as np

from fisherlens.core.numerics.arrays import Floats
from fisherlens.core.result import StopReason
from fisherlens.core.solvers.lbfgs import Objective, descend
from fisherlens.core.solvers.loop import Iterates

_FAR = 1.5  # the tangent of about 56 degrees. Toward 90, a long move hardly turns the span


def descend_subspaces(objective: Objective, base: Floats, *, floor: float) -> Iterates:
    """Moves at right angles to an orthonormal (r, k) `base`, which is renewed when left far behind.

    Gram and Schmidt's orthonormalisation of a point must not change the objective's value.
    """
    iterates = descend(partial(_across, objective, base), base, floor=floor)
    while True:
        try:
            iterate = next(iterates)
        except StopIteration as stop:
            reason: StopReason = stop.value
            return reason
        yield iterate
        if np.linalg.norm(iterate.point - base) > _FAR:
            base = (
                iterate.point @ np.linalg.inv(np.linalg.cholesky(iterate.point.T @ iterate.point)).T
            )
            iterates = descend(partial(_across, objective, base), base, floor=floor)
            next(iterates)  # the same subspace again


def _across(objective: Objective, base: Floats, V: Floats) -> tuple[float, Floats]:
    value, gradient = objective(V)
    return value, gradient - base @ (base.T @ gradient)

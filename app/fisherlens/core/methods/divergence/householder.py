"""`divergence` with `solver: "householder"`: on the raw features, and W is left as it comes."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fisherlens.core.errors import InvalidInput
from fisherlens.core.methods.divergence.criterion import Divergence
from fisherlens.core.methods.divergence.hessian import inverse_hessian
from fisherlens.core.methods.divergence.reflections import (
    generators_of,
    on_generators,
    reflected,
    unit,
)
from fisherlens.core.numerics.arrays import Floats
from fisherlens.core.result import StopReason
from fisherlens.core.solvers.lbfgs import Objective, descend
from fisherlens.core.solvers.loop import Iterate, Iterates
from fisherlens.core.solvers.multistart import Multistart
from fisherlens.core.training.fit import Optimum
from fisherlens.core.training.scatter import RawClasses
from fisherlens.core.training.whitening import Whitened

_NEAR = 1e-11
_SOLVED = 1e-6  # the residual
_MOST_UNKNOWNS = 1000  # for which a Hessian is worth its cost


class Reflected(NamedTuple):
    W: Floats
    optimum: Optimum
    generators: Floats  # (p, d), the unit vector U of each reflection
    residual: float  # |A(U)U - lambda U| / J


@np.errstate(all="ignore")
def solve(
    whitened: Whitened,
    pooling: float,
    goals: list[Floats],
    reflections: int,
    multistart: Multistart,
) -> Reflected:
    """Each start heads for a (d, k) subspace among `goals`."""
    k = goals[0].shape[1]
    criterion = _raw_divergence(whitened, pooling)
    objective = on_generators(criterion, k)
    for goal in goals:
        start = _best_generators(objective, generators_of(goal), reflections)
        restricted = reflections < min(k, len(goal) - k)
        approach = _approach(criterion, whitened, start, k) if restricted else ()
        multistart.ascend(_ascend(objective, start, approach, multistart.tol))
    best = multistart.best
    generators = unit(best.point)
    J, gradient = _attempt(objective, generators)
    if not math.isfinite(J):
        raise InvalidInput(
            "singular_start",
            f"The first {k} features are constant, dependent or out of scale, and {reflections} "
            "reflections cannot turn W away from them. "
            f"Use solver 'lbfgs', or set reflections to {k}.",
        )
    residual = float(np.linalg.norm(gradient, axis=1).max()) / 2 / (J if J > 0 else 1)
    optimum = replace(Optimum.of(best), J=J)
    if best.stop_reason.converged and residual > max(multistart.tol, _SOLVED):
        optimum = replace(optimum, stop_reason=StopReason.STALLED)
    return Reflected(reflected(generators, k), optimum, generators, residual)


def _ascend(
    objective: Objective, start: Floats, approach: Iterable[Iterate], tol: float
) -> Iterates:
    """The approach, and from its end the ascent on U, which alone may declare convergence."""
    record = -math.inf
    with suppress(np.linalg.LinAlgError):
        for step in approach:
            start = step.point
            record = step.value
            yield step._replace(remaining=max(step.remaining, tol))
    preconditioner = partial(inverse_hessian, objective) if start.size <= _MOST_UNKNOWNS else None
    iterates = descend(objective, start, maximise=True, preconditioner=preconditioner, patience=1)
    for step in iterates:
        yield step._replace(value=max(step.value, record))  # rounding must not show as a fall
    return StopReason.CONVERGED  # unless the residual says otherwise


def _approach(
    criterion: Divergence, whitened: Whitened, start: Floats, k: int
) -> Iterator[Iterate]:
    """Generators that near a maximum, which ascent on U is slow to do if the scales differ much.

    p reflections give just the subspaces of p free directions and k - p among the first k axes.
    Those can be moved in whitened coordinates.
    """
    W = reflected(start, k)
    coordinates = whitened.coordinates
    reflections = len(start)
    held = k - reflections
    scale = coordinates.inverse_scale[:k, None]
    W = W @ np.linalg.svd(W[k:].T @ W[k:])[0][:, ::-1]  # those among the axes come first
    spread = W.T @ criterion.covariances_times(W).mean(axis=0)
    W = np.linalg.solve(np.linalg.cholesky(spread), W.T).T

    def moved(step: Floats) -> Floats:
        move = np.zeros_like(W)
        move[:k, :held] = scale * step[: k * held].reshape(k, held)
        move[:, held:] = whitened.to_features(step[k * held :].reshape(-1, reflections))
        return W + move

    def objective(step: Floats) -> tuple[float, Floats]:
        J, slope = criterion(moved(step))
        free = whitened.basis.T @ coordinates.from_scaled(
            slope[:, held:] * coordinates.inverse_scale[:, None]
        )
        return J, np.concatenate([(scale * slope[:k, :held]).ravel(), free.ravel()])

    still = np.zeros(k * held + len(whitened.basis) * reflections)
    for step in descend(objective, still, maximise=True):
        yield step._replace(point=generators_of(moved(step.point))[held:])
        if step.remaining < _NEAR:
            return


def _raw_divergence(whitened: Whitened, pooling: float) -> Divergence:
    raw = RawClasses(whitened.training)
    ridge = whitened.ridge
    target = ridge * whitened.coordinates.scale[:, None] ** 2
    shares = np.where(raw.summary.freedom > 0, pooling, 1)[:, None, None]

    def covariances_times(W: Floats) -> Floats:
        pooled = (1 - ridge) / raw.summary.divisor * raw.within(W) + target * W
        products: Floats = (1 - shares) * raw.covariances(W) + shares * pooled
        return products

    return Divergence(raw.means, covariances_times)


def _attempt(objective: Objective, generators: Floats) -> tuple[float, Floats]:
    try:
        return objective(generators)
    except np.linalg.LinAlgError:
        return -math.inf, generators


def _best_generators(objective: Objective, generators: Floats, wanted: int) -> Floats:
    """Of reflections that commute, the few that together do most, chosen one at a time."""

    def value(chosen: list[int]) -> float:
        return _attempt(objective, generators[chosen])[0]

    if wanted >= len(generators):
        return generators
    chosen: list[int] = []
    while len(chosen) < wanted:
        chosen = max(([*chosen, j] for j in range(len(generators)) if j not in chosen), key=value)
    return generators[chosen]

"""`divergence` with `solver: "householder"`: on the raw features, and W is left as it comes."""

import math
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from fisherlens.core.arrays import Floats
from fisherlens.core.criteria.divergence import Divergence
from fisherlens.core.errors import InvalidInput
from fisherlens.core.projection import outcome
from fisherlens.core.raw import RawClasses
from fisherlens.core.result import StopReason
from fisherlens.core.solvers.hessian import inverse_hessian
from fisherlens.core.solvers.householder import generators_of, on_generators, reflected, unit
from fisherlens.core.solvers.lbfgs import Objective, descend, minimise
from fisherlens.core.solvers.loop import Steps
from fisherlens.core.solvers.restarts import Restarts
from fisherlens.core.whitening import Whitened

_SOLVED = 1e-6  # the residual
_MOST_UNKNOWNS = 1000  # for which a Hessian is worth its cost


@np.errstate(all="ignore")
def solve(
    whitened: Whitened, pooling: float, goals: list[Floats], reflections: int, restarts: Restarts
) -> tuple[Floats, dict[str, Any]]:
    """W and its fields of the Result. Each start heads for a (d, k) subspace among `goals`."""
    k = goals[0].shape[1]
    criterion = _raw_divergence(whitened, pooling)
    objective = on_generators(criterion, k)
    for goal in goals:
        start = _best_generators(objective, generators_of(goal), reflections)
        if reflections < min(k, len(goal) - k):
            with suppress(np.linalg.LinAlgError):
                start = _approach(criterion, whitened, reflected(start, k), reflections)
        restarts.climb(_ascend(objective, start))
    best = restarts.best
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
    fields = outcome(best) | {"generators": generators.tolist(), "residual": residual}
    if best.stop_reason.converged and residual > max(restarts.tol, _SOLVED):
        fields["stop_reason"] = StopReason.STALLED
    return reflected(generators, k), fields


def _approach(criterion: Divergence, whitened: Whitened, W: Floats, reflections: int) -> Floats:
    """Generators near a maximum, which ascent on U reaches slowly if the scales differ much.

    p reflections give just the subspaces of p free directions and k - p among the first k axes.
    Those can be moved in whitened coordinates.
    """
    k, frame = W.shape[1], whitened.frame
    held, scale = k - reflections, frame.inverse_scale[:k, None]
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
        free = whitened.basis.T @ frame.from_scaled(slope[:, held:] * frame.inverse_scale[:, None])
        return J, np.concatenate([(scale * slope[:k, :held]).ravel(), free.ravel()])

    still = np.zeros(k * held + len(whitened.basis) * reflections)
    end = minimise(objective, still, max_iter=1000, tol=1e-8, maximise=True)
    return generators_of(moved(end.point))[held:]


def _ascend(objective: Objective, start: Floats) -> Steps:
    # Raw features cannot be whitened without changing what one reflection can reach.
    preconditioner = partial(inverse_hessian, objective) if start.size <= _MOST_UNKNOWNS else None
    return descend(objective, start, maximise=True, preconditioner=preconditioner, patience=1)


def _raw_divergence(whitened: Whitened, pooling: float) -> Divergence:
    raw, ridge = RawClasses(whitened.training), whitened.ridge
    target = ridge * whitened.frame.scale[:, None] ** 2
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

"""`divergence` with `solver: "householder"`: on the raw features, and W is left as it comes."""

import math
from functools import partial
from typing import Any

import numpy as np

from fisherlens.core.arrays import Floats
from fisherlens.core.criteria.divergence import Divergence
from fisherlens.core.errors import InvalidInput
from fisherlens.core.projection import outcome
from fisherlens.core.raw import RawClasses
from fisherlens.core.solvers.hessian import inverse_hessian
from fisherlens.core.solvers.householder import generators_of, on_generators, reflected, unit
from fisherlens.core.solvers.lbfgs import Objective, descend
from fisherlens.core.solvers.loop import Steps
from fisherlens.core.solvers.restarts import Restarts
from fisherlens.core.whitening import Whitened

_MOST_UNKNOWNS = 1000  # for which a Hessian is worth its cost


@np.errstate(all="ignore")
def solve(
    whitened: Whitened, pooling: float, goals: list[Floats], reflections: int, restarts: Restarts
) -> tuple[Floats, dict[str, Any]]:
    """W and its fields of the Result. Each start heads for a (d, k) subspace among `goals`."""
    k = goals[0].shape[1]
    objective = on_generators(_raw_divergence(whitened, pooling), k)
    for goal in goals:
        start = _best_generators(objective, generators_of(goal), reflections)
        restarts.climb(_ascend(objective, start))
    best = restarts.best
    generators = unit(best.point)
    J, gradient = _attempt(objective, generators)
    if not math.isfinite(J):
        raise InvalidInput(
            "singular_start",
            f"The first {k} features are constant, dependent or out of scale, and {reflections} "
            f"reflections cannot turn W away from them. Use solver 'lbfgs', or set reflections to {k}.",
        )
    residual = float(np.linalg.norm(gradient, axis=1).max()) / 2 / (J if J > 0 else 1)
    fields = outcome(best) | {"generators": generators.tolist(), "residual": residual}
    return reflected(generators, k), fields


def _ascend(objective: Objective, start: Floats) -> Steps:
    # Raw features cannot be whitened without changing what one reflection can reach.
    preconditioner = partial(inverse_hessian, objective) if start.size <= _MOST_UNKNOWNS else None
    patience = max(8, start.size // 4)
    return descend(
        objective, start, maximise=True, preconditioner=preconditioner, patience=patience
    )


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

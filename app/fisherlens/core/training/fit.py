"""What a method finds: W, and the classes as they look through it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from fisherlens.core.errors import InvalidInput
from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.model.typicality import Reference
from fisherlens.core.numerics.arrays import Floats, Integers, blocks, project
from fisherlens.core.numerics.linalg import add_to_diagonal
from fisherlens.core.result import Section, StopReason, Validation
from fisherlens.core.solvers.loop import Solution
from fisherlens.core.training import canonical
from fisherlens.core.training.statistics import gather
from fisherlens.core.training.training import SMALL, Training
from fisherlens.core.training.whitening import Whitened


@dataclass(frozen=True, kw_only=True)
class Optimum:
    """Where a solver ended, as the Result reports it."""

    J: float  # infinite where it overflows or has no bound
    iterations: int
    stop_reason: StopReason
    gradient_norm: float
    log_J: float | None = None

    @classmethod
    def of(cls, solution: Solution) -> Self:
        return cls(
            J=solution.value,
            iterations=solution.iterations,
            stop_reason=solution.stop_reason,
            gradient_norm=solution.gradient_norm,
        )


@dataclass(frozen=True, kw_only=True)
class Fit:
    W: Floats  # (d, k)
    center: Floats  # (d,)
    gaussians: Gaussians  # what `predict` uses
    class_covariances: Floats | None  # (c, k, k), not pooled; None if huge
    optimum: Optimum
    shrinkage: float
    pooling: float | None  # None for a method whose classes always share one covariance
    details: tuple[Section, ...] = ()  # the method's own sections of the Result
    validation: Validation | None = None
    reference: Reference | None = None
    # Of a method that chooses among kinds of fit: makes the chosen kind again, for another fold.
    repeat: Callable[[Training], Fit] | None = None
    warnings: list[str] = field(default_factory=list)

    def project(self, X: Floats, rows: Integers) -> Floats:
        return project(X, self.center, self.W, rows)

    def warning(self, *warnings: str) -> Self:
        """The same fit, with these warnings after its own."""
        return replace(self, warnings=[*self.warnings, *warnings])


def count_components(whitened: Whitened, given: int | None) -> int:
    """For methods that can use any direction in which the rows vary."""
    rank = whitened.coordinates.rank
    if given is not None and given > rank:
        raise InvalidInput(
            "too_many_components",
            f"n_components is {given}, but the rows vary in only {rank} independent directions. "
            f"Ask for at most {rank}.",
        )
    return given or min(len(whitened.priors) - 1, rank)


def make_fit(
    whitened: Whitened,
    W: Floats,
    optimum: Optimum,
    *,
    pooling: float | None,
    as_found: bool = False,
    V: Floats | None = None,
) -> Fit:
    """Projects the classes and, unless `as_found`, makes W canonical in place.

    With `pooling` None the classes share one covariance. Give V, W in whitened coordinates, if it
    is known.
    """
    is_kept = whitened.training.whole is None  # a fold's fit is never the source of an adaptation
    per_class = pooling is not None or (is_kept and len(whitened.priors) * W.shape[1] ** 2 <= SMALL)
    means, pooled, covariances = _project_classes(whitened, W, V, per_class)
    if not as_found:
        turn = canonical.ordering(whitened.priors, means, pooled, covariances)
        for block in blocks(len(W), 4 * len(turn)):
            W[block] = W[block] @ turn
        means = means @ turn
        pooled = np.eye(len(turn))
        covariances = None if covariances is None else turn.T @ covariances @ turn
        signs = canonical.signs(means, covariances, W, whitened.coordinates.scale)
        W *= signs
        means *= signs
        if covariances is not None:
            covariances *= signs * signs[:, None]
    else:  # a solver may leave columns that are parallel to within rounding
        add_to_diagonal(pooled, 1e-13 * pooled.diagonal())
    used = pooled[None]
    if pooling is not None and covariances is not None:
        used = (1 - pooling) * covariances + pooling * pooled
    return Fit(
        W=W,
        center=whitened.center,
        gaussians=Gaussians(whitened.priors, means, used),
        class_covariances=covariances,
        optimum=optimum,
        shrinkage=whitened.shrinkage,
        pooling=pooling,
    )


def _project_classes(
    whitened: Whitened, W: Floats, V: Floats | None, per_class: bool
) -> tuple[Floats, Floats, Floats | None]:
    """The means, the shrunk pooled covariance and each class's own."""
    training = whitened.training
    if V is not None and training.is_wide:  # spares a pass over the table
        statistics = gather(whitened.rows(V), training.rows.renumbered(), per_class=per_class)
    else:
        statistics = training.projected(whitened.center, W, per_class=per_class)
    if V is not None:
        pooled = V.T @ V
    else:
        loadings = W * whitened.coordinates.scale[:, None]
        pooled = (1 - whitened.ridge) * statistics.pooled() + whitened.ridge * loadings.T @ loadings
    if statistics.class_scatter is None:
        return statistics.means, pooled, None
    covariances = statistics.covariances()
    covariances[statistics.freedom == 0] = pooled
    return statistics.means, pooled, covariances

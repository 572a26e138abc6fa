"""Options of the interclass divergence."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from fisherlens.core.options.base import (
    Iterations,
    Pooling,
    ProjectionOptions,
    Restarts,
    Tolerance,
)


class DivergenceOptions(ProjectionOptions):
    """The summed divergence between pairs of classes, which sees differences of covariance too."""

    solver_options: ClassVar[dict[str, dict[str, Any]]] = {"householder": {"reflections": 1}}

    method: Literal["divergence"] = "divergence"
    solver: Literal["lbfgs", "householder"] = Field(
        "lbfgs",
        description="`lbfgs` searches all projections. "
        "`householder` searches those made of reflections of the raw features.",
    )
    pooling: Pooling = "auto"
    max_iter: Iterations = 2000
    tol: Tolerance = 1e-9
    restarts: Restarts | None = Field(
        None, description="How many starts to try, from 1 to 1000. By default chosen from the data."
    )
    reflections: int | None = Field(
        None,
        ge=1,
        description="How many reflections the Householder solver multiplies. By default 1; "
        "n_components of them reach every projection.",
    )

"""Options of the minimum-error projection."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from fisherlens.core.options.base import (
    Iterations,
    Pooling,
    ProjectionOptions,
    Restarts,
    Tolerance,
)


class MinErrorOptions(ProjectionOptions):
    """The view in which a Gaussian for each class makes the fewest errors."""

    direction: ClassVar[Literal["max", "min"]] = "min"

    method: Literal["min-error"] = "min-error"
    objective: Literal["blend", "bayes-error", "log-posterior"] = Field(
        "blend",
        description="What is minimised. `bayes-error` is the error of the classes' Gaussians, "
        "`log-posterior` the log loss of the training rows, and `blend` a smoothed error of both.",
    )
    pooling: Pooling = "auto"
    penalty: Literal["auto"] | Annotated[float, Field(ge=0, le=1000)] = Field(
        "auto",
        description="How strongly directions that fit noise are avoided, from 0 to 1000. "
        "`auto` is 1, which adapts to the size of the table, or 0 when shrinkage is 0.",
    )
    max_iter: Iterations = 500
    tol: Tolerance = 0.01
    restarts: Restarts | None = Field(
        None, description="How many starts to try, from 1 to 1000. By default chosen from the data."
    )

"""Options of the methods that maximise Fisher's criterion."""

from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from fisherlens.core.errors import InvalidInput
from fisherlens.core.options.base import Iterations, ProjectionOptions, Tolerance


class LdaOptions(ProjectionOptions):
    """Fisher's discriminant, from the generalised eigenproblem."""

    method: Literal["lda"] = "lda"


class GradientLdaOptions(ProjectionOptions):
    """Fisher's discriminant, by following the gradient of J(W)."""

    solver_options: ClassVar[dict[str, dict[str, Any]]] = {
        "paper": {"alpha": 1.0, "init": "identity"}
    }

    method: Literal["gradient-lda"] = "gradient-lda"
    solver: Literal["accelerated", "paper"] = Field(
        "accelerated",
        description="`accelerated` reaches the optimum on any data. "
        "`paper` is Sharma and Paliwal's iteration as published, which can diverge.",
    )
    max_iter: Iterations = 1000
    tol: Tolerance = 1e-10
    alpha: float | None = Field(
        None, gt=0, le=1e6, description="The paper solver's learning rate, above 0. By default 1."
    )
    init: Literal["identity", "random"] | None = Field(
        None, description="Where the paper solver starts. By default `identity`."
    )

    @property
    def is_textbook(self) -> bool:
        return super().is_textbook or self.solver == "paper"

    @model_validator(mode="after")
    def _refuse_shrinkage_for_paper(self) -> Self:
        if self.solver == "paper" and self.shrinkage not in ("auto", 0):
            raise InvalidInput(
                "unused_option",
                "Solver 'paper' does not use the option 'shrinkage': "
                "leave it out, or set solver to 'accelerated'.",
            )
        return self

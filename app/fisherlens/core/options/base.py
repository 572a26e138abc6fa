"""What the options of all methods share."""

import json
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from fisherlens.core.errors import InvalidInput
from fisherlens.core.options.preparing import Prepare


def _from_json(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip().startswith("{"):
        return json.loads(value)
    if isinstance(value, dict):
        return {str(label): prior for label, prior in value.items()}
    return value


def _not_one(folds: int) -> int:
    if folds == 1:
        raise InvalidInput("invalid_option", "cv is 1: give 2 folds or more, or 0 for none.")
    return folds


FoldCount = Annotated[int, Field(ge=0, le=100), AfterValidator(_not_one)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Pooling = Annotated[
    Literal["auto"] | Fraction,
    Field(
        description="How far each class's covariance is drawn toward the pooled one: "
        "`auto`, or a number from 0 (the textbook criterion) to 1."
    ),
]
Iterations = Annotated[
    int, Field(ge=1, le=1_000_000, description="The most iterations from one start, at least 1.")
]
Tolerance = Annotated[
    float,
    Field(ge=0, le=1, description="Stop when progress is smaller than this; 0 runs all max_iter."),
]
Restarts = Annotated[
    int, Field(ge=1, le=1000, description="How many starting points to try, from 1 to 1000.")
]
Seed = Annotated[
    int,
    Field(ge=0, lt=2**32, description="Seeds starts and folds, from 0: one seed gives one result."),
]


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    direction: ClassVar[Literal["max", "min"]] = "max"  # which way the streamed J improves
    needs_source: ClassVar[bool] = False

    method: str


class ProjectionOptions(Options):
    """The options of every method that finds W from labelled rows."""

    # By solver, the options that it alone takes, with their defaults.
    solver_options: ClassVar[dict[str, dict[str, Any]]] = {}

    n_components: int | None = Field(
        None,
        ge=1,
        description="Dimensions to keep, at least 1. By default one fewer than the classes, "
        "or as many as the data has.",
    )
    shrinkage: Literal["auto"] | Fraction = Field(
        "auto",
        description="How far the pooled covariance is drawn toward its diagonal: "
        "`auto`, or a number from 0 (the textbook criterion) to 1.",
    )
    priors: Annotated[
        Literal["empirical", "uniform"] | dict[str, Annotated[float, Field(gt=0, le=1e100)]],
        BeforeValidator(_from_json),
    ] = Field(
        "empirical",
        description="How common each class is: `empirical`, `uniform`, "
        'or a positive number for each label, as in {"a": 0.9, "b": 0.1}.',
    )
    prepare: Prepare = None
    cv: FoldCount | None = Field(
        None,
        description="Folds of cross-validation: 0 for none, or 2 to 100. "
        "By default 5, or on a large table as few and as small as hold out about 3,000 rows.",
    )
    seed: Seed = 0

    @property
    def preparations(self) -> tuple[str, ...]:
        """The steps that `prepare` names. Until `auto` has chosen, its costliest is planned for."""
        return ("log",) if self.prepare == "auto" else self.prepare or ()

    @property
    def is_textbook(self) -> bool:
        """Then every value is fitted as it is, however wild."""
        return self.shrinkage == 0

    @model_validator(mode="before")
    @classmethod
    def _fill_for_solver(cls, values: Any) -> Any:
        if not cls.solver_options or not isinstance(values, dict):
            return values
        solver = str(values.get("solver", cls.model_fields["solver"].default))
        given = {name: value for name, value in values.items() if value is not None}
        return cls.solver_options.get(solver, {}) | given

    @model_validator(mode="after")
    def _refuse_other_solvers_options(self) -> Self:
        chosen = getattr(self, "solver", None)
        for solver, names in self.solver_options.items():
            for name in names:
                if solver != chosen and getattr(self, name) is not None:
                    raise InvalidInput(
                        "unused_option",
                        f"Solver {chosen!r} does not use the option {name!r}: "
                        f"leave it out, or set solver to {solver!r}.",
                    )
        return self

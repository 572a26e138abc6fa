"""Options of the methods that carry a fitted model to a new scene."""

from typing import Annotated, Any, ClassVar, Literal, TypeAlias

from pydantic import BeforeValidator, Field, field_validator

from fisherlens.core.errors import InvalidInput
from fisherlens.core.options.base import Fraction, Iterations, Options, Pooling, Seed, Tolerance

Part: TypeAlias = Literal["priors", "means", "covariances"]
Form: TypeAlias = Literal["shift", "diagonal", "full"]


def _from_text(value: Any) -> Any:
    if not isinstance(value, str) or value == "auto":
        return value
    return [part.strip() for part in value.split(",")]


class SceneOptions(Options):
    needs_source: ClassVar[bool] = True

    shrinkage: Literal["auto"] | Fraction = Field(
        "auto",
        description="How far the estimates are drawn toward the source: `auto`, "
        "or a number from 0 (plain maximum likelihood) to 1 (the source itself).",
    )
    pooling: Pooling = "auto"
    cv: int = Field(
        5,
        ge=0,
        le=100,
        description="Folds in which labelled rows are held out: 0 for none, or 2 to 100.",
    )
    max_rows: int | None = Field(
        None,
        ge=100,
        description="A larger scene is estimated from an even sample of this many rows, at least "
        "100. By default up to 100,000, and fewer where a row is costly.",
    )
    max_iter: Iterations = 1000
    tol: Tolerance = 1e-10
    seed: Seed = 0

    @field_validator("cv")
    @classmethod
    def _refuse_one_fold(cls, cv: int) -> int:
        if cv == 1:
            raise InvalidInput("invalid_option", "cv is 1: give 2 folds or more, or 0 for none.")
        return cv


class MlseOptions(SceneOptions):
    """Maximum-likelihood signature estimation: the source's classes, fitted to a new scene."""

    method: Literal["mlse"] = "mlse"
    estimate: Annotated[
        Literal["auto"] | Annotated[tuple[Part, ...], Field(min_length=1)],
        BeforeValidator(_from_text),
    ] = Field(
        "auto",
        description="What is free to change: `auto`, or any of `priors`, `means` and "
        "`covariances`, as in priors,means.",
    )


class MlestOptions(SceneOptions):
    """Maximum-likelihood signature transformation: one affine change that all classes share."""

    method: Literal["mlest"] = "mlest"
    form: Literal["auto", "shift", "diagonal", "full"] = Field(
        "auto",
        description="The change from the source to the new scene: a `shift` of the projection, "
        "a gain and an offset for each feature (`diagonal`), any affine map of the projection "
        "(`full`), or `auto`.",
    )

"""Options of the methods that carry a fitted model to a new scene."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field

from fisherlens.core.options.base import (
    FoldCount,
    Fraction,
    Iterations,
    Options,
    Pooling,
    Seed,
    Tolerance,
)

Part = Literal["priors", "means", "covariances"]
Form = Literal["shift", "diagonal", "full"]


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
    cv: FoldCount = Field(
        5, description="Folds in which labelled rows are held out: 0 for none, or 2 to 100."
    )
    max_rows: int | None = Field(
        None,
        ge=100,
        description="A larger scene is estimated from an even sample of this many rows, at least "
        "100. By default up to 100,000, and fewer where a row is costly.",
    )
    max_iter: Iterations = 1000
    tol: Tolerance | None = Field(
        None,
        description="Stop when J gains less than this; 0 runs all max_iter. By default 1e-12 with "
        "shrinkage 0, else 1e-8 times the square of the number of components.",
    )
    seed: Seed = 0


class MlseOptions(SceneOptions):
    """Maximum-likelihood signature estimation: the source's classes, fitted to a new scene."""

    method: Literal["mlse"] = "mlse"
    estimate: Annotated[
        Literal["auto"] | Annotated[tuple[Part, ...], Field(min_length=1)],
        BeforeValidator(_from_text),
    ] = Field(
        "auto",
        description="What is free to change: any of `priors`, `means` and `covariances`, as in "
        "priors,means. `auto` changes only what the rows give evidence for.",
    )


class MlestOptions(SceneOptions):
    """Maximum-likelihood signature transformation: one affine change that all classes share."""

    method: Literal["mlest"] = "mlest"
    form: Literal["auto", "shift", "diagonal", "full"] = Field(
        "auto",
        description="The change from the source to the new scene: a `shift` of the projection, "
        "a gain and an offset for each feature (`diagonal`), any affine map of the projection "
        "(`full`), or `auto`, which changes only what the rows give evidence for.",
    )

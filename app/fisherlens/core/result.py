"""What a fit reports. It is the OpenAPI schema too, so nothing here imports numpy."""

import math
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

MOST_CONFUSED = 1000  # classes. The confusion matrix of more would dwarf the rest of a result


class StopReason(StrEnum):
    SOLVED = "solved"  # in closed form
    CONVERGED = "converged"
    UNBOUNDED = "unbounded"  # J has no maximum, and W is the limit
    MAX_ITER = "max_iter"
    STALLED = "stalled"  # no step improves J, though the gradient has not vanished
    DIVERGED = "diverged"

    @property
    def converged(self) -> bool:
        return self in (StopReason.SOLVED, StopReason.CONVERGED, StopReason.UNBOUNDED)


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


def finite_or_none(value: float | None) -> float | None:
    """JSON has no infinity and no NaN, so they are reported as null."""
    return float(value) if value is not None and math.isfinite(value) else None


class Signature(Section):
    """A class's Gaussian in the projected space."""

    label: str
    prior: float
    mean: list[float]
    covariance: list[list[float]] | None = Field(
        description="Null when the classes share one: see `shared_covariance`."
    )


class Pair(Section):
    """How far apart two classes' Gaussians lie. In-sample: no estimate of error on new rows."""

    classes: tuple[str, str]
    divergence: float
    transformed_divergence: float = Field(description="From 0 to 2000.")
    bhattacharyya: float
    jeffries_matusita: float = Field(description="2 (1 - exp(-bhattacharyya)), from 0 to 2.")


@dataclass(slots=True)  # a thousand models would take longer to make than a small fit
class RankedFeature:
    """`importance` is a share of the squared weights of the standardised, decorrelated features."""

    feature: str
    importance: float


class Score(Section):
    """Predictions compared with known labels."""

    error: float = Field(
        description="The share of rows, by weight, that got a wrong label or were rejected."
    )
    n_samples: int = Field(description="How many rows were scored.")
    classes: list[str]
    confusion: list[list[int]] = Field(
        description="Counts of rows: a row for each true class, a column for each predicted one. "
        f"Empty for more than {MOST_CONFUSED:,} classes."
    )
    rejected: int = Field(
        0, description="Rows that got no label for being atypical. `confusion` leaves them out."
    )
    precision: list[float | None] = Field(description="By class; null if it is never predicted.")
    recall: list[float | None] = Field(description="By class; null if it has no row.")


class Estimate(Section):
    """The held-out error of rows whose classes are as common as the priors say."""

    error: float
    standard_error: float
    chance_error: float


class Validation(Score):
    """The score of rows that were held out, with everything fitted again without them."""

    folds: int = Field(description="How many were held out. Those of a large table hold a sample.")
    standard_error: float = Field(
        description="Of `error`, allowing for weights, and for groups or copies of rows."
    )
    chance_error: float = Field(description="The error of always naming the commonest class.")
    at_priors: Estimate | None = Field(
        None, description="The same three, if the priors are not the classes' shares of the table."
    )
    better_than_guessing: bool = Field(description="Judged at the priors.")


class HeldOut(Section):
    """A new scene's labelled rows, each scored with its own label hidden from the adaptation."""

    folds: int
    before: Score = Field(description="By the source.")
    after: Score = Field(description="By the adapted model.")


class Candidate(Section):
    """One of the fits that `auto` compared."""

    method: str
    n_components: int
    options: dict[str, int | float] = Field(
        description="Those that differ from the method's defaults."
    )
    error: float = Field(
        description="Cross-validated, with classes weighted by their priors. The winner's is "
        "optimistic, as it was picked for it: `validation` is the honest figure."
    )
    standard_error: float
    chosen: bool


class PrepareCandidate(Section):
    """One of the preparations that `prepare=auto` compared."""

    steps: list[str]
    loss: float = Field(description="The mean log loss of held-out rows, by Fisher's discriminant.")
    chosen: bool


class _Common(Section):
    """What every method reports."""

    method: str
    n_components: int
    classes: list[str]
    J: float | None = Field(description="The method's criterion at W; null where it overflows.")
    log_J: float | None = Field(None, description="For Fisher's criterion.")
    iterations: int = Field(description="Of the start that gave W.")
    converged: bool
    stop_reason: StopReason
    gradient_norm: float | None = Field(
        None, description="In the solver's coordinates. It vanishes at an optimum."
    )
    prepare: list[str] = Field([], description="The steps that rows pass through, in order.")
    shrinkage: float | None = Field(None, description="The value used.")
    pooling: float | None = Field(None, description="The value used, if the method has one.")
    explained: list[float] = Field(
        description="Each component's share of the between-class scatter in the projection."
    )
    signatures: list[Signature]
    shared_covariance: list[list[float]] | None = None
    calibration: float = Field(
        1.0,
        description="The power that predict raises the signatures' likelihoods to. "
        "Below 1 where cross-validation found them overconfident.",
    )
    prior_power: float = Field(
        1.0,
        description="The power that predict raises the priors to. "
        "Where it equals `calibration`, the probabilities are tempered and no label changes.",
    )
    separability: list[Pair] = Field(
        description="Pairs of classes, the closest first, at most 1,000. These are in-sample "
        "figures, which flatter a fit to few rows: `validation` is the honest one."
    )
    feature_ranking: list[RankedFeature] = Field(
        description="The features with most part in the projection, at most 1,000."
    )
    validation: Validation | None = None
    warnings: list[str] = []


class DivergenceDetails(Section):
    retained: float | None = Field(
        None, description="Divergence: J over its value with all features."
    )
    generators: list[list[float]] | None = Field(
        None, description="Householder: the unit vector U of each reflection."
    )
    residual: float | None = Field(None, description="Householder: |A(U)U - lambda U| / J.")


class AutoDetails(Section):
    candidates: list[Candidate] | None = Field(
        None, description="Auto: all that it tried, in order."
    )


class PrepareDetails(Section):
    prepare_candidates: list[PrepareCandidate] | None = Field(
        None, description="With `prepare=auto`: those that the table allowed."
    )


class MinErrorDetails(Section):
    loss: float | None = Field(
        None,
        description="Min-error: the penalised objective that the solver lowered and streamed. "
        "Its `J` is the Bayes error of `signatures`.",
    )


class AdaptationDetails(Section):
    basis: Literal["all rows", "labelled rows", "source"] | None = Field(
        None, description="Mlse and mlest: what the classes were estimated from."
    )
    estimate: list[str] | None = Field(None, description="Mlse: what was free to change.")
    form: str | None = Field(None, description="Mlest: the form of A and b.")
    space: Literal["features", "projection"] | None = Field(
        None, description="Mlest: where A and b act."
    )
    A: list[list[float]] | None = Field(None, description="Mlest: new = A old + b.")
    b: list[float] | None = None
    proportions: dict[str, float] | None = Field(
        None, description="Mlse and mlest: each class's share of the new scene, by label."
    )
    changed_predictions: int | None = Field(
        None, description="Mlse and mlest: how many new rows the source labels otherwise."
    )
    changed_share: float | None = Field(None, description="The same, as a share of the rows.")
    held_out: HeldOut | None = Field(
        None, description="Mlse and mlest, where rows are labelled: the error before and after."
    )


class Result(
    AdaptationDetails, MinErrorDetails, AutoDetails, DivergenceDetails, PrepareDetails, _Common
):
    """A fit's report. The fields of other methods than its own are null."""

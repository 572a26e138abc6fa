"""Turns what a method found into a Model and its Result."""

from collections.abc import Sequence
from typing import get_args

from fisherlens.core.evaluation.separability import separability
from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.model.model import Model
from fisherlens.core.model.steps.base import Step
from fisherlens.core.numerics.arrays import Floats
from fisherlens.core.options.preparing import Preparation
from fisherlens.core.result import RankedFeature, Result, Signature, StopReason, finite_or_none
from fisherlens.core.training.fit import Fit

_UNFINISHED = {
    StopReason.MAX_ITER: "The solver reached max_iter before it converged, so W may be short of "
    "the optimum. Raise max_iter to go on.",
    StopReason.STALLED: "The solver found no better step, though the gradient has not vanished, "
    "so W may be short of the optimum.",
}


def build_model(
    method: str,
    fitted: Fit,
    *,
    features: tuple[str, ...],
    steps: tuple[Step, ...],
    classes: tuple[str, ...],
    ranking: list[RankedFeature],
    counts: Floats,
    scale: Floats,
    original: Gaussians | None,
) -> Model:
    """See `Model` for the last three."""
    return Model(
        features=features,
        steps=steps,
        W=fitted.W,
        center=fitted.center,
        gaussians=fitted.gaussians,
        classes=classes,
        result=_result(method, fitted, steps, classes, ranking),
        reference=fitted.reference,
        counts=counts,
        scale=scale,
        class_covariances=fitted.class_covariances,
        original=original,
    )


def _result(
    method: str,
    fitted: Fit,
    steps: Sequence[Step],
    classes: Sequence[str],
    ranking: list[RankedFeature],
) -> Result:
    gaussians = fitted.gaussians
    optimum = fitted.optimum
    assert all(issubclass(Result, type(section)) for section in fitted.details), "not in Result"
    if optimum.stop_reason in _UNFINISHED:
        fitted = fitted.warning(_UNFINISHED[optimum.stop_reason])
    return Result(
        method=method,
        n_components=fitted.W.shape[1],
        classes=list(classes),
        J=finite_or_none(optimum.J),
        log_J=finite_or_none(optimum.log_J),
        iterations=optimum.iterations,
        converged=optimum.stop_reason.converged,
        stop_reason=optimum.stop_reason,
        gradient_norm=finite_or_none(optimum.gradient_norm),
        prepare=[step.name for step in steps if step.name in get_args(Preparation)],
        shrinkage=fitted.shrinkage,
        pooling=fitted.pooling,
        explained=_explained(gaussians),
        signatures=_signatures(gaussians, classes),
        shared_covariance=gaussians.covariances[0].tolist() if gaussians.shared else None,
        calibration=gaussians.calibration,
        prior_power=gaussians.prior_power,
        separability=separability(gaussians, classes),
        feature_ranking=ranking,
        validation=fitted.validation,
        warnings=fitted.warnings,
        **{name: value for section in fitted.details for name, value in section},
    )


def _signatures(gaussians: Gaussians, classes: Sequence[str]) -> list[Signature]:
    covariances = [None] * len(classes) if gaussians.shared else gaussians.covariances.tolist()
    return [
        Signature(label=label, prior=prior, mean=mean, covariance=covariance)
        for label, prior, mean, covariance in zip(
            classes, gaussians.priors.tolist(), gaussians.means.tolist(), covariances, strict=True
        )
    ]


def _explained(gaussians: Gaussians) -> list[float]:
    between = gaussians.priors @ (gaussians.means - gaussians.priors @ gaussians.means) ** 2
    shares: list[float] = (between / max(between.sum(), 1e-12)).tolist()
    return shares

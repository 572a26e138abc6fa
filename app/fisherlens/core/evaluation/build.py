"""Turns what a method found into a Model and its Result."""

import math
from collections.abc import Sequence
from typing import Any

from fisherlens.core.evaluation.separability import separability
from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.model.model import Model
from fisherlens.core.numerics.arrays import Floats
from fisherlens.core.result import RankedFeature, Result, StopReason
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
    classes: tuple[str, ...],
    ranking: list[RankedFeature],
    counts: Floats,
    scale: Floats,
    original: Gaussians | None,
) -> Model:
    """See `Model` for the last three."""
    gaussians = fitted.gaussians
    reason = fitted.fields["stop_reason"]
    fields = {
        "method": method,
        "n_components": fitted.W.shape[1],
        "classes": classes,
        "converged": reason.converged,
        "explained": _explained(gaussians),
        "signatures": _signatures(gaussians, classes),
        "shared_covariance": gaussians.covariances[0].tolist() if gaussians.shared else None,
        "calibration": gaussians.calibration,
        "prior_power": gaussians.prior_power,
        "separability": separability(gaussians, classes),
        "feature_ranking": ranking,
        "warnings": fitted.warnings + ([_UNFINISHED[reason]] if reason in _UNFINISHED else []),
    } | {name: _finite(value) for name, value in fitted.fields.items()}
    return Model(
        W=fitted.W,
        center=fitted.center,
        features=features,
        classes=classes,
        result=Result.model_validate(fields),
        gaussians=gaussians,
        counts=counts,
        scale=scale,
        class_covariances=fitted.class_covariances,
        original=original,
    )


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _signatures(gaussians: Gaussians, classes: Sequence[str]) -> list[dict[str, Any]]:
    covariances = [None] * len(classes) if gaussians.shared else gaussians.covariances.tolist()
    return [
        {"label": label, "prior": prior, "mean": mean, "covariance": covariance}
        for label, prior, mean, covariance in zip(
            classes, gaussians.priors.tolist(), gaussians.means.tolist(), covariances, strict=True
        )
    ]


def _explained(gaussians: Gaussians) -> list[float]:
    between = gaussians.priors @ (gaussians.means - gaussians.priors @ gaussians.means) ** 2
    shares: list[float] = (between / max(between.sum(), 1e-12)).tolist()
    return shares

"""The source's classes as an adaptation starts from them: each with a covariance of its own."""

from dataclasses import replace
from typing import Any

import numpy as np

from fisherlens.core.arrays import Floats
from fisherlens.core.errors import InvalidInput
from fisherlens.core.gaussians import Gaussians
from fisherlens.core.linear import NEGLIGIBLE, add_to_diagonal, rank
from fisherlens.core.model import Model
from fisherlens.core.options.signatures import SceneOptions
from fisherlens.core.regularisation import choose_pooling
from fisherlens.core.signatures.family import blend
from fisherlens.core.wording import listed

_MOST_SEPARATE = 2**17  # values; beyond, a covariance for each class costs far more than it gives


def projected_classes(source: Model, options: SceneOptions) -> tuple[Gaussians, float]:
    """And the pooling that went into their covariances."""
    gaussians, own = source.gaussians, source.class_covariances
    automatic = options.pooling == "auto"
    if not gaussians.shared:  # it has been pooled as far as it needs
        added = 0.0 if options.pooling == "auto" else options.pooling
        covariances, _ = _pool(gaussians.covariances, source, added)
        pooling = 1 - (1 - added) * (1 - (source.result.pooling or 0))
    elif own is None or (automatic and own.size > _MOST_SEPARATE and not _frees_shapes(options)):
        covariances, pooling = gaussians.covariances, 1.0
    else:
        covariances, pooling = _pool(own, source, options.pooling)
    return replace(gaussians, covariances=covariances), pooling


def feature_classes(classes: Gaussians, source: Model, options: SceneOptions) -> Gaussians:
    """`classes` are the source's, in features of unit deviation."""
    covariances = classes.covariances.copy()
    add_to_diagonal(covariances, 100 * NEGLIGIBLE if options.pooling == "auto" else 0.0)
    return Gaussians(classes.priors, classes.means, _pool(covariances, source, options.pooling)[0])


def check_covariances(source: Model, options: SceneOptions) -> None:
    if _frees_shapes(options) and source.gaussians.shared and source.class_covariances is None:
        c, k = source.gaussians.means.shape
        raise InvalidInput(
            "invalid_option",
            f"A source of {c} classes in {k} components is too large for a covariance per class. "
            "Leave covariances out of estimate, or fit the source with fewer components.",
        )
    if options.pooling == 0:
        projected_classes(source, options)


def _frees_shapes(options: Any) -> bool:
    return "covariances" in getattr(options, "estimate", ())


def _pool(covariances: Floats, source: Model, pooling: float | str) -> tuple[Floats, float]:
    freedom = np.maximum(source.counts - 1, 1e-3)
    average = blend(freedom / freedom.sum(), covariances)
    try:
        T = Gaussians(freedom, np.empty(0), average[None]).whiteners[0]
    except np.linalg.LinAlgError:
        raise _singular(list(source.classes)) from None
    white = T.T @ covariances @ T
    share = choose_pooling(white, freedom) if isinstance(pooling, str) else pooling
    white *= 1 - share
    add_to_diagonal(white, share)
    if flat := [name for name, C in zip(source.classes, white, strict=True) if rank(C) < len(C)]:
        raise _singular(flat)
    return (1 - share) * covariances + share * average, share


def _singular(classes: list[str]) -> InvalidInput:
    return InvalidInput(
        "singular_covariance",
        f"In the source, the covariance of class {listed(classes)} is singular. "
        "Leave pooling and the source's shrinkage at auto.",
    )

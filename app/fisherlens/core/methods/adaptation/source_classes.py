"""The source's classes as an adaptation starts from them: each with a covariance of its own."""

from dataclasses import replace
from typing import Any

import numpy as np

from fisherlens.core.errors import InvalidInput
from fisherlens.core.methods.adaptation.stacks import blend
from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.model.model import Model
from fisherlens.core.numerics.arrays import Floats
from fisherlens.core.numerics.linalg import add_to_diagonal, rank
from fisherlens.core.options.adaptation import SceneOptions
from fisherlens.core.wording import listed

_SHAPE_ROWS = 25
_LEAST_RIDGE = 1e-8
_MOST_SEPARATE = 2**17  # values; beyond, a covariance for each class costs far more than it gives


def projected_classes(source: Model, options: SceneOptions) -> tuple[Gaussians, float]:
    """And the pooling that went into their covariances."""
    gaussians = source.gaussians
    own = source.class_covariances
    automatic = options.pooling == "auto"
    if not gaussians.shared:  # it has been pooled as far as it needs
        added = 0.0 if options.pooling == "auto" else options.pooling
        covariances = _pool(gaussians.covariances, source, added)
        pooling = 1 - (1 - added) * (1 - (source.result.pooling or 0))
    elif own is None or (automatic and own.size > _MOST_SEPARATE and not _frees_shapes(options)):
        covariances = gaussians.covariances
        pooling = 1.0
    else:
        pooling = (
            _default_pooling(source, own.shape[1]) if options.pooling == "auto" else options.pooling
        )
        covariances = _pool(shrunk_covariances(source), source, pooling)
    return replace(gaussians, covariances=covariances), pooling


def feature_classes(classes: Gaussians, source: Model, options: SceneOptions) -> Gaussians:
    """Pools the source's classes, given in features of unit deviation."""
    covariances = classes.covariances.copy()
    add_to_diagonal(covariances, _LEAST_RIDGE if options.pooling == "auto" else 0.0)
    # Pooling widens a class where it is narrow, which the gains would make up for: keep it small.
    usual = _default_pooling(source, covariances.shape[1]) ** 2
    pooling = usual if options.pooling == "auto" else options.pooling
    return replace(classes, covariances=_pool(covariances, source, pooling))


def shrunk_covariances(source: Model) -> Floats:
    """Each class's own, for a source that shares one. That one shows what its shrinkage added."""
    assert source.class_covariances is not None
    own = (1 - _shrinkage(source)) * source.class_covariances
    return own + (source.gaussians.covariances - _average(own, source))


def shrunk_original(source: Model) -> Gaussians:
    assert source.original is not None
    covariances = (1 - _shrinkage(source)) * source.original.covariances
    add_to_diagonal(covariances, _shrinkage(source) * source.scale**2)
    return replace(source.original, covariances=covariances)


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


def _shrinkage(source: Model) -> float:
    """An adapted model keeps its covariances shrunk already."""
    return 0.0 if source.result.basis else source.result.shrinkage or 0.0


def _frees_shapes(options: Any) -> bool:
    return "covariances" in getattr(options, "estimate", ())


def _freedom(source: Model) -> Floats:
    return np.maximum(source.counts - 1, 1e-9)


def _average(covariances: Floats, source: Model) -> Floats:
    return blend(_freedom(source) / _freedom(source).sum(), covariances)


def _default_pooling(source: Model, dimensions: int) -> float:
    """More than sampling noise alone calls for, since a class's shape also varies by scene."""
    rows = _SHAPE_ROWS + dimensions
    return float(rows / (rows + source.counts.mean()))


def _pool(covariances: Floats, source: Model, share: float) -> Floats:
    freedom = _freedom(source)
    average = _average(covariances, source)
    try:
        T = Gaussians(freedom, np.empty(0), average[None]).whiteners[0]
    except np.linalg.LinAlgError:
        raise _singular(list(source.classes)) from None
    white = T.T @ covariances @ T
    white *= 1 - share
    add_to_diagonal(white, share)
    if flat := [name for name, C in zip(source.classes, white, strict=True) if rank(C) < len(C)]:
        raise _singular(flat)
    return (1 - share) * covariances + share * average


def _singular(classes: list[str]) -> InvalidInput:
    return InvalidInput(
        "singular_covariance",
        f"In the source, the covariance of class {listed(classes)} is singular. "
        "Leave pooling and the source's shrinkage at auto.",
    )

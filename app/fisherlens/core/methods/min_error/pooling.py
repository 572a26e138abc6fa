"""What `pooling: "auto"` means for `min-error`: one share for the search, and one for its view."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import gammaln

from fisherlens.core.model.decision import classify
from fisherlens.core.numerics.arrays import Floats
from fisherlens.core.training.fit import Fit
from fisherlens.core.training.statistics import ClassRows, effective_rows
from fisherlens.core.training.training import SMALL

_LEAST_POOLING = 0.01  # even a large class can be flat in some direction
_STEPS = 21
_WORTHWHILE = 0.01  # of error


def search_pooling(d: int, k: int, sizes: Floats) -> float:
    """For a class of typical size, when the pooled covariance counts as d / 4 rows.

    That is little, so that the search can see where covariances differ. Near 1, sharing one
    covariance loses nothing and is far quicker, and huge ones are shared sooner.
    """
    pooling = d / (d + 4 * _typical(sizes))
    huge = len(sizes) * k * k > SMALL
    return 1.0 if pooling > (0.5 if huge else 0.9) else max(pooling, _LEAST_POOLING)


def _typical(sizes: Floats) -> float:
    return float(np.exp(np.log(sizes).mean()))


def by_class(pooling: float, sizes: Floats) -> Floats:
    """The pooled covariance counts as the same number of rows in every class, large or small."""
    lent = pooling * _typical(sizes)
    return np.maximum(lent / (lent + (1 - pooling) * sizes), _LEAST_POOLING)


def pool_by_evidence(view: Fit, least: float, sizes: Floats) -> Fit:
    """Pools the classes of a canonical view further, if their differences look like chance.

    Never less than the search did, for it has sought out differences, and so they flatter.
    """
    own = view.class_covariances
    known = sizes > 1
    assert own is not None
    variances = np.maximum(np.linalg.eigvalsh(own[known]), 0)
    pooling = max(
        np.linspace(least, 1, _STEPS).tolist(),
        key=lambda each: _log_evidence(by_class(each, sizes)[known], variances, sizes[known] - 1),
    )
    return _pooled(view, pooling, sizes)


def pool_by_errors(view: Fit, sizes: Floats, X: Floats, rows: ClassRows) -> Fit:
    """Pools a view half of the remaining way, if that clearly saves errors on the training rows.

    A count or a zero-filled feature can be constant in most of a class. Its covariance then
    differs beyond all chance, and yet the Gaussian that it gives is far too thin.
    """
    if view.pooling is None or view.pooling == 1:
        return view
    rival = _pooled(view, (1 + view.pooling) / 2, sizes)
    Y = view.project(X, rows.index)
    priors = view.gaussians.priors
    before, after = (classify(each.gaussians, Y) != rows.y for each in (view, rival))
    weights = rows.shares(priors)
    noise = math.sqrt(weights @ (before != after) / effective_rows(priors, sizes))
    return rival if weights @ before - weights @ after > max(2 * noise, _WORTHWHILE) else view


def _pooled(view: Fit, pooling: float, sizes: Floats) -> Fit:
    own = view.class_covariances
    shares = by_class(pooling, sizes)[:, None, None]
    assert own is not None
    covariances = (1 - shares) * own + shares * np.eye(own.shape[1])
    classes = replace(view.gaussians, covariances=covariances)
    return replace(view, gaussians=classes, pooling=pooling)


def _log_evidence(poolings: Floats, variances: Floats, freedom: Floats) -> float:
    """How likely the poolings make covariances with these (c, k) eigenvalues, less a constant.

    Each class's true covariance is taken as drawn from an inverse Wishart law about the identity,
    just so tight that the pooled estimate is its posterior mean.
    """
    odds = (poolings / np.maximum(1 - poolings, 1e-4))[:, None]
    seen = freedom[:, None] / 2
    shapes = seen * odds + 1 + np.arange(variances.shape[1]) / 2  # up to half that law's freedom
    terms = gammaln(shapes + seen) - gammaln(shapes)
    terms -= shapes[:, -1:] * np.log1p(variances / odds) + seen * np.log(odds + variances)
    return float(terms.sum())

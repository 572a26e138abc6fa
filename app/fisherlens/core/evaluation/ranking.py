"""Each feature's part in a projection."""

import numpy as np

from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.numerics.arrays import Floats
from fisherlens.core.numerics.linalg import inverse_lower
from fisherlens.core.result import RankedFeature
from fisherlens.core.training.fit import Fit
from fisherlens.core.training.training import Training

MOST_RANKED = 1000


def rank_features(fitted: Fit, training: Training) -> list[RankedFeature]:
    weights = fitted.W @ _direction_weights(fitted.gaussians)
    training.coordinates.standardise(weights, fitted.shrinkage)
    parts = np.einsum("dk,dk->d", weights, weights)
    parts /= parts.sum() or 1.0
    order = np.argsort(-parts, kind="stable")[:MOST_RANKED]
    names = map(training.sample.features.__getitem__, order.tolist())
    return list(map(RankedFeature, names, parts[order].tolist(), strict=True))


def _direction_weights(classes: Gaussians) -> Floats:
    """(k, k): makes each direction count by the share of its variance that the classes explain.

    It is the same for any basis of the view, so the solver plays no part.
    """
    whitener = inverse_lower(np.linalg.cholesky(classes.covariances.mean(axis=0))).T
    means = (classes.means - classes.priors @ classes.means) @ whitener
    contrast = (means.T * classes.priors) @ means
    if not classes.shared:
        excess = whitener.T @ classes.covariances @ whitener - np.eye(len(whitener))
        contrast += (excess @ excess).mean(axis=0) / 2
    sizes, axes = np.linalg.eigh(contrast)
    sizes = np.maximum(sizes, 1e-12)
    weights: Floats = whitener @ axes * np.sqrt(sizes / (1 + sizes))
    return weights

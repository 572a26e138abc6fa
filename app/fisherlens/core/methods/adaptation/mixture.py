"""A scene's likelihood under a mixture of Gaussians, and what each class takes of its rows."""

import math
from typing import NamedTuple

import numpy as np

from fisherlens.core.data.sample import UNLABELLED
from fisherlens.core.methods.adaptation.scene import Scene
from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.numerics.arrays import Floats, blocks

_LEAST_LOG = -200.0  # smaller posteriors change nothing, and denormal numbers are slow
_MOST_TABULATED = 10  # dimensions, up to which the products of coordinates are worth keeping
_STRAY = 16  # times the usual squared distance


class Moments(NamedTuple):
    """Of the rows, weighted by their posteriors: all that the next estimate needs of them."""

    log_likelihood: float  # summed over the rows
    totals: Floats  # (c,)
    means: Floats  # (c, k)
    scatter: Floats | None  # about `means`: (c, k, k), or summed to (1, k, k) for a shared mixture


def expect(mixture: Gaussians, scene: Scene, *, scatter: bool) -> Moments:
    """The expectation step. A labelled row belongs wholly to its class."""
    c, k = mixture.means.shape
    separate = scatter and not mixture.shared
    total = -scene.total * k / 2 * math.log(2 * math.pi)
    sums = np.zeros((c, k + 1 if separate else 1, k + 1))
    for block in _blocks(mixture, scene):
        log_likelihood, shares = _posteriors(mixture, scene, block)
        total += log_likelihood
        if separate:
            sums += _products(scene, block, shares)
        else:
            sums[:, 0] += shares @ scene.transposed[:, block].T
    totals = sums[:, -1, k]
    firsts = sums[:, -1, :k]
    means = firsts / totals[:, None]
    if separate:
        between = firsts[:, :, None] * firsts[:, None] / totals[:, None, None]
        return Moments(total, totals, means, sums[:, :k, :k] - between)
    if not scatter:
        return Moments(total, totals, means, None)
    gaps = (means - scene.mean) * np.sqrt(totals)[:, None]
    return Moments(total, totals, means, (scene.total * scene.covariance - gaps.T @ gaps)[None])


def nearest_distances(mixture: Gaussians, scene: Scene) -> Floats:
    """(n,): the squared distance to the closest class, by dimension. About 1 where they agree."""
    nearest = [
        mixture.distances(scene.transposed[:-1, block]).min(axis=0)
        for block in _blocks(mixture, scene)
    ]
    distances: Floats = np.concatenate(nearest) / mixture.means.shape[1]
    return distances


def without_strays(mixture: Gaussians, scene: Scene) -> Scene:
    """Leaves out unlabelled rows such as cloud or fill values: a few would drag a class away."""
    distances = nearest_distances(mixture, scene)
    usual = max(float(np.median(distances)), 1 + 2 / mixture.means.shape[1])
    kept = (distances <= _STRAY * usual) | (scene.labels != UNLABELLED)
    return scene if kept.all() else scene.take(kept)


def _posteriors(mixture: Gaussians, scene: Scene, block: slice) -> tuple[float, Floats]:
    """The rows' log-likelihood but for a constant, and their (c, n) posteriors times weight."""
    weights = scene.weights[block]
    heights = mixture.log_priors - mixture.log_determinants / 2
    shares = mixture.distances(scene.transposed[:-1, block])
    shares *= -0.5
    shares += heights[:, None]
    if len(scene.known):
        labels = scene.labels[block]
        shares[(labels != UNLABELLED) & (labels != np.arange(len(shares))[:, None])] = -np.inf
    top = shares.max(axis=0)
    shares -= top
    np.exp(np.maximum(shares, _LEAST_LOG, out=shares), out=shares)
    densities = shares.sum(axis=0)
    shares *= weights / densities
    return float((np.log(densities) + top) @ weights), shares


def _products(scene: Scene, block: slice, shares: Floats) -> Floats:
    """(c, k + 1, k + 1): each class's weighted sum of (y, 1)(y, 1)'."""
    if scene.rows.shape[1] <= _MOST_TABULATED:
        pairs, places = scene.pairs
        return np.asarray((shares @ pairs[:, block].T)[:, places])
    scaled = np.sqrt(shares)[:, None] * scene.transposed[:, block]
    return np.asarray(scaled @ scaled.mT)


def _blocks(mixture: Gaussians, scene: Scene) -> list[slice]:
    c, k = mixture.means.shape
    return list(blocks(len(scene), 2 * (c + k if mixture.shared else c * k), at_least=256))

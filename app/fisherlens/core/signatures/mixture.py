"""A scene's likelihood under a mixture of Gaussians, and what each class takes of its rows."""

import math
from typing import NamedTuple

import numpy as np

from fisherlens.core.arrays import Floats, blocks
from fisherlens.core.gaussians import Gaussians
from fisherlens.core.sample import UNLABELLED
from fisherlens.core.signatures.scene import Scene

_LEAST_LOG = -200.0  # smaller posteriors change nothing, and denormal numbers are slow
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
    heights = (mixture.log_priors - mixture.log_determinants / 2)[:, None]
    total, sums = -scene.total * k / 2 * math.log(2 * math.pi), np.zeros((c, k + 1))
    products = np.zeros((len(mixture.covariances) * k, k))
    for block in _blocks(mixture, scene):
        rows, weights = scene.transposed[:, block], scene.weights[block]
        shares = _distances(mixture, rows)
        shares *= -0.5
        shares += heights
        if len(scene.known):
            labels = scene.labels[block]
            shares[(labels != UNLABELLED) & (labels != np.arange(c)[:, None])] = -np.inf
        top = shares.max(axis=0)
        shares -= top
        np.exp(np.maximum(shares, _LEAST_LOG, out=shares), out=shares)
        densities = shares.sum(axis=0)
        total += float((np.log(densities) + top) @ weights)
        shares *= weights / densities
        sums += shares @ rows.T
        if scatter:
            weighted = rows[:k] * (weights if mixture.shared else shares[:, None])
            products += weighted.reshape(len(products), -1) @ rows[:k].T
    totals = sums[:, k]
    means = sums[:, :k] / totals[:, None]
    if not scatter:
        return Moments(total, totals, means, None)
    between = sums[:, :k].T @ means if mixture.shared else sums[:, :k, None] * means[:, None]
    within = products.reshape(-1, k, k) - between
    return Moments(total, totals, means, (within + within.mT) / 2)


def nearest_distances(mixture: Gaussians, scene: Scene) -> Floats:
    """(n,): the squared distance to the closest class, by dimension. About 1 where they agree."""
    nearest = [
        _distances(mixture, scene.transposed[:, block]).min(axis=0)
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


def _blocks(mixture: Gaussians, scene: Scene) -> list[slice]:
    c, k = mixture.means.shape
    return list(blocks(len(scene), 2 * (c + k if mixture.shared else c * k), at_least=256))


def _distances(mixture: Gaussians, rows: Floats) -> Floats:
    """(c, n) squared Mahalanobis distances, for rows laid out as in `Scene.transposed`."""
    (c, k), whiteners = mixture.means.shape, mixture.whiteners.mT
    if mixture.shared:
        white, means = whiteners[0] @ rows[:k], mixture.means @ mixture.whiteners[0]
        distances = (-2 * means) @ white
        distances += np.einsum("kn,kn->n", white, white)
        distances += np.einsum("ck,ck->c", means, means)[:, None]
        return np.asarray(distances)
    maps = np.concatenate([whiteners, whiteners @ -mixture.means[:, :, None]], axis=2)
    white = (maps.reshape(c * k, k + 1) @ rows).reshape(c, k, -1)
    return np.asarray(np.einsum("ckn,ckn->cn", white, white))

"""How far apart each pair of classes lies."""

from collections.abc import Sequence

import numpy as np

from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.numerics.arrays import Floats, Integers, blocks
from fisherlens.core.result import Pair

MOST_PAIRS = 1000


def separability(gaussians: Gaussians, classes: Sequence[str]) -> list[Pair]:
    """The pairs of least divergence, the least first."""
    first, second, divergences = _closest_pairs(gaussians)
    distances = divergences / 8 if gaussians.shared else _bhattacharyya(gaussians, first, second)
    figures = [
        divergences,
        -2000 * np.expm1(-divergences / 8),
        distances,
        -2 * np.expm1(-distances),
    ]
    return [
        Pair(
            classes=(classes[i], classes[j]),
            divergence=divergence,
            transformed_divergence=transformed,
            bhattacharyya=distance,
            jeffries_matusita=matusita,
        )
        for i, j, (divergence, transformed, distance, matusita) in zip(
            first.tolist(), second.tolist(), np.transpose(figures).tolist(), strict=True
        )
    ]


def _closest_pairs(gaussians: Gaussians) -> tuple[Integers, Integers, Floats]:
    left, right = _factors(gaussians)
    c = len(left)
    pairs = np.empty(0, np.intp)
    values = np.empty(0)
    for block in blocks(c, c):
        divergences = left[block] @ right.T
        wanted = np.arange(c)[block, None] < np.arange(c)
        if len(values) == MOST_PAIRS:
            wanted &= divergences < values[-1]
        pairs = np.concatenate([pairs, block.start * c + np.flatnonzero(wanted)])
        values = np.concatenate([values, divergences[wanted]])
        order = np.argpartition(values, min(MOST_PAIRS, len(values)) - 1)[:MOST_PAIRS]
        order = order[np.argsort(values[order])]
        pairs = pairs[order]
        values = values[order]
    return pairs // c, pairs % c, np.maximum(values, 0)


def _factors(gaussians: Gaussians) -> tuple[Floats, Floats]:
    """Two matrices whose product holds the divergence of every pair."""
    c, k = gaussians.means.shape
    means = gaussians.means
    ones = np.ones((c, 1))
    if gaussians.shared:
        means = means @ gaussians.whiteners[0]
        squares = np.einsum("ck,ck->c", means, means)[:, None]
        return np.hstack([means, squares, ones]), np.hstack([-2 * means, ones, squares])
    precisions = gaussians.precisions
    pulls = np.einsum("cij,cj->ci", precisions, means)
    squares = np.einsum("ck,ck->c", pulls, means)[:, None]
    moments = gaussians.covariances + means[:, :, None] * means[:, None, :]
    judge = np.hstack([precisions.reshape(c, -1), -2 * pulls, squares - k]) / 2
    judged = np.hstack([moments.reshape(c, -1), means, ones])
    return np.hstack([judge, judged]), np.hstack([judged, judge])


def _bhattacharyya(gaussians: Gaussians, first: Integers, second: Integers) -> Floats:
    distances = np.empty(len(first))
    for block in blocks(len(first), gaussians.covariances[0].size):
        i = first[block]
        j = second[block]
        middle = (gaussians.covariances[i] + gaussians.covariances[j]) / 2
        gaps = (gaussians.means[i] - gaussians.means[j])[:, :, None]
        apart = (gaps.mT @ np.linalg.solve(middle, gaps)).ravel()
        own = (gaussians.log_determinants[i] + gaussians.log_determinants[j]) / 2
        distances[block] = apart / 8 + (np.linalg.slogdet(middle)[1] - own) / 2
    return np.maximum(distances, 0)

"""A fair few of many rows, for searches that pass over the rows again and again."""

import numpy as np

from fisherlens.core.training.statistics import ClassRows
from fisherlens.core.training.whitening import Whitened


def thin(whitened: Whitened, most: int, seed: int) -> ClassRows:
    """About `most` of the training rows, weighted so that each class keeps its total.

    Each class is lined up along a random direction and sampled at even steps of weight, so the
    order of the rows plays no part. Small classes are kept whole.
    """
    rows = whitened.training.rows
    if len(rows.index) <= most:
        return rows
    keys = whitened.rows(whitened.random_directions(np.random.default_rng(seed), 1))[:, 0]
    weights = np.ones(len(keys)) if rows.weights is None else rows.weights.copy()
    quotas = np.ceil(most * (whitened.priors + 1 / len(rows.counts)) / 2)
    for i in np.flatnonzero(rows.counts > quotas):
        first = rows.starts[i]
        order = first + np.argsort(keys[first : first + rows.counts[i]])
        step = rows.totals[i] / quotas[i]
        weights[order] = step * np.diff(np.floor(np.cumsum(weights[order]) / step + 0.5), prepend=0)
    kept = weights > 0
    return ClassRows(rows.index[kept], np.bincount(rows.y[kept]), weights[kept])

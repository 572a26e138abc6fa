"""A fair few of many rows, for work that passes over them again and again."""

import numpy as np

from fisherlens.core.numerics.arrays import Floats, Integers


def even_picks(weights: Floats, count: int) -> Integers:
    """A systematic sample: the rows at `count` even steps of weight. A heavy row may repeat."""
    ends = np.cumsum(weights)
    steps: Floats = (np.arange(count) + 0.5) * (ends[-1] / count)
    return np.searchsorted(ends, steps)


def thin(
    strata: Integers, keys: Floats, quotas: Integers, weights: Floats | None = None
) -> tuple[Integers, Floats]:
    """At most `quotas[i]` rows of stratum i, in order, with weights that keep its total.

    Each stratum is lined up by `keys` and sampled evenly, so the order of the rows plays no part.
    One within its quota is kept whole.
    """
    weights = np.ones(len(keys)) if weights is None else weights.copy()
    counts = np.bincount(strata, minlength=len(quotas))
    narrow = strata.astype(np.min_scalar_type(len(quotas)))  # narrow integers sort in one pass
    members = np.split(np.argsort(narrow, kind="stable"), np.cumsum(counts))
    for stratum in np.flatnonzero(counts > quotas):
        rows = members[stratum]
        rows = rows[np.argsort(keys[rows])]
        times = np.bincount(even_picks(weights[rows], quotas[stratum]), minlength=len(rows))
        weights[rows] = times * (weights[rows].sum() / quotas[stratum])
    kept = np.flatnonzero(weights)
    return kept, weights[kept]

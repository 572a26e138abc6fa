"""Finds rows that were copied, as oversampling does. A fit can learn those by heart."""

import numpy as np

from fisherlens.core.numerics.arrays import Floats, Integers, blocks

_FEWEST = 0.01  # of the rows. Fewer copies cannot move an error far
_UNLIKELY = -7.0  # the logarithm of about one in a thousand


def number_copies(X: Floats, index: Integers, keys: Floats) -> Integers | None:
    """For X[index], a number that equal rows share, as they do their `keys`; None if no copies."""
    ordered = np.sort(keys)
    starts = ordered[np.diff(ordered, prepend=-np.inf) > 1e-13 * np.abs(keys).mean()]
    if len(starts) > (1 - _FEWEST) * len(keys):
        return None
    numbers = np.searchsorted(starts, keys, side="right") - 1
    # Features with few values repeat a row by chance, and then so will new rows.
    distinct = index[np.unique(numbers, return_index=True)[1]]
    others = np.roll(distinct, len(distinct) // 2)
    parts = blocks(len(distinct), X.shape[1])
    agreed = sum((X[distinct[part]] == X[others[part]]).sum(axis=0) for part in parts)
    log_chance = np.log((agreed + 1) / (len(distinct) + 1)).sum()
    return numbers if log_chance + 2 * np.log(len(keys)) < _UNLIKELY else None

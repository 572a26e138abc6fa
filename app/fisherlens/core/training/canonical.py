"""One W for each subspace, whatever the solver, the order of the rows or the units."""

import numpy as np

from fisherlens.core.numerics.arrays import Floats
from fisherlens.core.numerics.linalg import compact

_TIE = 1e-6


def ordering(priors: Floats, means: Floats, pooled: Floats, covariances: Floats | None) -> Floats:
    """(k, k): makes the pooled covariance I, and puts the columns that part the means first."""
    whitener = np.linalg.inv(np.linalg.cholesky(pooled)).T
    between = compact(np.sqrt(priors)[:, None] * means @ whitener)
    _, spreads, directions = np.linalg.svd(between)
    turn: Floats = whitener @ directions.T
    parting = np.count_nonzero(spreads > max(_TIE, 1e-12 * spreads[0]))
    if covariances is not None and parting < len(turn) - 1:
        # The other columns tie at 0, so order them by how much the covariances differ.
        rest = turn[:, parting:]
        excess = rest.T @ covariances @ rest - np.eye(rest.shape[1])
        axes = np.linalg.eigh(np.tensordot(priors, excess @ excess, 1))[1]
        turn[:, parting:] = rest @ axes[:, ::-1]
    return turn


def signs(means: Floats, covariances: Floats | None, W: Floats, scale: Floats) -> Floats:
    """(k,): the class furthest out along a column lies on its positive side.

    Where the means all lie at 0, the covariances with earlier columns decide, and failing those
    the weights of the scaled features.
    """
    chosen = _leading_signs(means)
    for j in np.flatnonzero(chosen == 0):
        if covariances is not None and j > 0:
            chosen[j] = _leading_signs((covariances[:, j, :j] * chosen[:j]).reshape(-1, 1))[0]
        chosen[j] = chosen[j] or _leading_signs(W[:, [j]] * scale[:, None])[0] or 1
    return chosen


def _leading_signs(values: Floats) -> Floats:
    """The sign of each column's largest value, or of the first that ties with it; 0 if tiny."""
    sizes = np.abs(values)
    largest = sizes.max(axis=0)
    first = np.argmax(sizes >= largest * (1 - _TIE), axis=0)
    return np.where(largest > _TIE, np.sign(values[first, np.arange(len(first))]), 0.0)

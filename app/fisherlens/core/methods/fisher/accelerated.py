"""Gradient ascent on Fisher's criterion, with the best step that the gradients so far allow."""

import numpy as np

from fisherlens.core.numerics.arrays import Floats
from fisherlens.core.numerics.linalg import orthonormal
from fisherlens.core.result import StopReason
from fisherlens.core.solvers.loop import Iterate, Iterates


def accelerated(between: Floats, start: Floats) -> Iterates:
    """Maximises log det(V'M'MV) over orthonormal V, for the whitened class means M.

    Whitening is the preconditioner. Each iterate is the best V in the span of the start and of all
    the gradients so far, so J never falls. The gradients add directions of M only, and M has at
    most c - 1, so the ascent ends exactly.
    """
    k = start.shape[1]
    basis = orthonormal(start)
    best = -np.inf
    while True:
        left, spreads, right = np.linalg.svd(between @ basis, full_matrices=False)
        V = basis @ right[:k].T
        spreads = np.maximum(spreads[:k], 1e-150)
        gradient = _outside(between.T @ left[:, :k] / spreads, V)
        norm = 2 * float(np.linalg.norm(gradient))
        best = max(best, 2 * float(np.log(spreads).sum()))  # rounding must not show as a fall
        yield Iterate(V, best, norm, norm)
        fresh = _fresh_directions(gradient, basis)
        if not fresh.size:
            return StopReason.CONVERGED
        basis = np.hstack([basis, fresh])


def _outside(directions: Floats, basis: Floats) -> Floats:
    return directions - basis @ (basis.T @ directions)


def _fresh_directions(gradient: Floats, basis: Floats) -> Floats:
    directions, sizes, _ = np.linalg.svd(_outside(gradient, basis), full_matrices=False)
    real = sizes > 1e-13 * max(1.0, float(np.abs(gradient).max()))
    directions = directions[:, real][:, : len(basis) - basis.shape[1]]
    return orthonormal(_outside(directions, basis))

"""What keeps the minimum-error view from fitting noise. All of it fades as the rows grow many."""

import math

import numpy as np

from fisherlens.core.arrays import Floats
from fisherlens.core.whitening import Whitened

# At a strength of 1. Halving or doubling either changes the mean test error by a percent or two.
_RIDGE = 0.07
_STRAYING = 0.7


class Overfitting:
    """Two guards, for whitened (r, k) directions V and their `lengths`, `metric @ V`.

    `noise` times V' metric V is the variance that new rows will show and the training rows hide.
    `penalty` charges for long weight vectors, and for leaving the span of the class means.
    """

    def __init__(self, whitened: Whitened, strength: float) -> None:
        # Lengths are of the weights of the scaled features, so that units play no part.
        self.metric = whitened.basis.T @ whitened.basis
        self.fisher = whitened.discriminants[0]
        r, found = self.fisher.shape
        # The rows that the priors leave in effect: fewer, when a small class is weighted up.
        n = 1 / float(whitened.priors**2 @ (1 / (whitened.freedom + 1)))
        length, variance = _along_discriminants(whitened)
        leverage = (r - whitened.ridge * np.trace(self.metric)) / max(whitened.freedom.sum(), 1)
        # As in generalised cross-validation, a left-out row lies 1 / (1 - leverage) as far out.
        hidden = max(variance / max(1 - leverage, 1e-6) ** 2 - 1, 0.0)
        self.noise = strength * hidden / length
        self.ridge = strength * _RIDGE * r / (n * length)
        self.straying = strength * _STRAYING * math.sqrt(r - found) / n

    def penalty(self, V: Floats, lengths: Floats) -> tuple[float, Floats]:
        """The value, which depends on the span of V alone, and its gradient."""
        outside = V - self.fisher @ (self.fisher.T @ V)
        charged = self.ridge * lengths + self.straying * outside
        inverse = np.linalg.inv(V.T @ V)
        ratio = inverse @ (V.T @ charged)
        return float(np.trace(ratio)), 2 * (charged - V @ ratio) @ inverse


def _along_discriminants(whitened: Whitened) -> tuple[float, float]:
    """The usual squared length of Fisher's directions, and the rows' variance along them.

    Measuring lengths against these spares data whose signal lies where the variance is small.
    """
    directions, spreads = whitened.discriminants
    scaled, worth = whitened.basis, None
    if len(spreads):
        scaled, worth = scaled @ directions, spreads**2 / (1 + spreads**2)
    lengths = np.einsum("rk,rk->k", scaled, scaled)
    variances = np.einsum("rk,rk->k", scaled, whitened.frame.pooled @ scaled)
    return float(np.average(lengths, weights=worth)), float(np.average(variances, weights=worth))

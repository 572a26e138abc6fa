"""What keeps the minimum-error view from fitting noise. All of it fades as the rows grow many."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from fisherlens.core.numerics.arrays import Floats
from fisherlens.core.training.statistics import effective_rows
from fisherlens.core.training.whitening import Whitened

# Found on real and generated tables. Within a factor of two of these, test errors hardly differ.
_RIDGE = 0.07
_STRAYING = 0.7


@dataclass(frozen=True)
class Overfitting:
    """Two guards, for whitened (r, k) directions V and their `lengths`, `metric @ V`.

    `noise` times V' metric V is the variance that new rows will show and the training rows hide.
    `penalty` charges for long weight vectors, and for leaving the span of the class means.
    """

    metric: Floats  # (r, r), of the weights of the scaled features, so that units play no part
    fisher: Floats  # (r, at most c - 1), a basis of that span
    noise: float
    ridge: float
    straying: float

    @classmethod
    def of(cls, whitened: Whitened) -> Self:
        metric = whitened.basis.T @ whitened.basis
        fisher = whitened.discriminants[0]
        r, found = fisher.shape
        n = effective_rows(whitened.priors, whitened.sizes)
        length, variance = _along_discriminants(whitened)
        leverage = (r - whitened.ridge * np.trace(metric)) / max((whitened.sizes - 1).sum(), 1)
        # As in generalised cross-validation, a left-out row lies 1 / (1 - leverage) as far out.
        hidden = max(variance / max(1 - leverage, 1e-6) ** 2 - 1, 0.0)
        straying = _STRAYING * math.sqrt(r - found) / n
        return cls(metric, fisher, hidden / length, _RIDGE * r / (n * length), straying)

    def times(self, strength: float) -> Overfitting:
        sizes = (strength * size for size in (self.noise, self.ridge, self.straying))
        return Overfitting(self.metric, self.fisher, *sizes)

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
    scaled = whitened.basis
    weights = None
    if len(spreads):
        scaled = scaled @ directions
        weights = spreads**2 / (1 + spreads**2)
    lengths = np.einsum("rk,rk->k", scaled, scaled)
    variances = np.einsum("rk,rk->k", scaled, whitened.coordinates.pooled @ scaled)
    return float(np.average(lengths, weights=weights)), float(
        np.average(variances, weights=weights)
    )

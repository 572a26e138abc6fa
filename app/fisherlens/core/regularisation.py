"""What `"auto"` means for shrinkage and pooling. Both need class statistics only."""

import numpy as np

from fisherlens.core.arrays import Floats

# Even a large class can be flat in some direction, which would make any criterion unbounded.
_LEAST_POOLING = 0.02


def choose_shrinkage(correlation: Floats, n_features: int, freedom: float) -> float:
    """Ledoit and Wolf's intensity for Gaussian rows, faded out as rows outnumber features.

    Their intensity is best for the covariance itself. A discriminant needs its inverse, whose
    small eigenvalues are well estimated on tall data and are the first that shrinkage destroys.
    """
    trace = float(np.trace(correlation))
    signal = float(np.vdot(correlation, correlation)) - trace**2 / n_features
    noise = (trace**2 * (1 - 1 / n_features) + signal) / max(freedom, 1)
    intensity = noise / signal if signal > noise else 1.0
    return intensity * min(1.0, n_features / max(freedom, 1))


def choose_pooling(covariances: Floats, freedom: Floats) -> float:
    """The share of the whitened (c, r, r) covariances' distance from I that is sampling noise."""
    traces = np.einsum("cii->c", covariances)
    squares = np.einsum("cij,cij->c", covariances, covariances)
    distance = float(freedom @ (squares - 2 * traces + covariances.shape[1]))
    others = 1 - freedom / max(freedom.sum(), 1)  # a class is itself part of the pooled covariance
    noise = float((freedom / (freedom + 1) * others) @ (traces**2 + squares))
    return max(noise / distance, _LEAST_POOLING) if distance > noise else 1.0

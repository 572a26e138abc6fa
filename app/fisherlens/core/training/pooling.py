"""What `pooling: "auto"` means for the divergence."""

import numpy as np

from fisherlens.core.numerics.arrays import Floats

# Even a large class can be flat in some direction, which would make any criterion unbounded.
_LEAST_POOLING = 0.02


def choose_pooling(
    covariances: Floats, freedom: Floats, fourth_moments: Floats | None = None
) -> float:
    """The share of the whitened (c, r, r) covariances' differences that is sampling noise.

    `fourth_moments`, each class's mean of |x - m|^4, show where heavy tails make that noise greater
    than a Gaussian's, as with pixels that are nearly always blank.
    """
    traces = np.einsum("cii->c", covariances)
    squares = np.einsum("cij,cij->c", covariances, covariances)
    total = np.tensordot(freedom, covariances, 1)
    distance = float(freedom @ squares - np.vdot(total, total) / max(freedom.sum(), 1))
    others = 1 - freedom / max(freedom.sum(), 1)  # a class is itself part of the pooled covariance
    noise = float((freedom / (freedom + 1) * others) @ (traces**2 + squares))
    if distance <= 0 or noise <= 0:
        return 1.0
    # One direction that really differs must not be drowned by the many that do not.
    share = min(noise / distance, covariances.shape[1] / float(freedom.mean()))
    if fourth_moments is not None:
        seen = float((freedom / (freedom + 1) * others) @ (fourth_moments - squares))
        share *= max(seen / noise, 1.0)
    return min(max(share, _LEAST_POOLING), 1.0)

"""What `"auto"` means for shrinkage and pooling."""

import numpy as np

from fisherlens.core.numerics.arrays import Floats

# Even a large class can be flat in some direction, which would make any criterion unbounded.
_LEAST_POOLING = 0.02

# Evenly spaced in log odds, from almost none to almost all.
_LOG_ODDS = np.linspace(-20, 7, 109)
_SHRINKAGES = 1 / (1 + np.exp(-_LOG_ODDS))


def choose_shrinkage(eigenvalues: Floats, n_features: int, freedom: float) -> float:
    """The shrinkage under which a left-out row is likeliest, by generalised cross-validation.

    `eigenvalues` are the pooled correlation's, without its zeros. Ledoit and Wolf's rule aims at
    the covariance, but a discriminant needs its inverse: on tall data the smallest eigenvalues are
    real and well estimated, and their rule swamps them. This one spares them.
    """
    if not len(eigenvalues):
        return 1.0
    # Zeros are for want of rows only where the rows are too few to have filled them.
    unseen = n_features - len(eigenvalues) if len(eigenvalues) > freedom / 2 else 0
    shrunk = np.outer(1 - _SHRINKAGES, eigenvalues) + _SHRINKAGES[:, None]
    distance = (1 / shrunk) @ eigenvalues  # the mean squared distance of a training row
    leverage = np.minimum((1 - _SHRINKAGES) * distance / max(freedom, 1), 1 - 1e-12)
    losses = np.log(shrunk).sum(axis=1) + unseen * np.log(_SHRINKAGES) + distance / (1 - leverage)
    ceiling = _ceiling(float(eigenvalues.min()), n_features / max(freedom, 1))
    return min(float(_SHRINKAGES[losses.argmin()]), ceiling)


def _ceiling(smallest: float, features_per_row: float) -> float:
    """Many independent features would outvote the few correlated ones that may hold the signal.

    So add no more than sampling can have taken from the smallest eigenvalue (Marchenko-Pastur).
    As features approach rows in number that eigenvalue says less, and the bound gives way.
    """
    if features_per_row >= 1:
        return 1.0
    lost = smallest * (1 / (1 - features_per_row**0.5) ** 2 - 1)
    return min(max(float(lost), features_per_row**3), features_per_row)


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

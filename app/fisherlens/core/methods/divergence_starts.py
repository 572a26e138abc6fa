"""Where to start climbing the divergence, which has local maxima."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import eigh

from fisherlens.core.arrays import Floats
from fisherlens.core.criteria.divergence import Divergence
from fisherlens.core.linear import orthonormal
from fisherlens.core.whitening import Whitened

_MOST_CLASSES = 40


def starts(
    whitened: Whitened, covariances: Floats, criterion: Divergence, k: int, seed: int
) -> Iterator[Floats]:
    """Orthonormal (r, k) starts without end, the most promising first."""
    generator = np.random.default_rng(seed)
    own = _class_directions(criterion.means, covariances, k)
    fisher = whitened.discriminants[0][:, :k]
    candidates = [orthonormal(V) for V in own]
    candidates.append(orthonormal(np.hstack([fisher, own[0]]))[:, :k])
    yield from sorted(candidates, key=lambda V: -criterion(V)[0])
    while True:
        yield orthonormal(whitened.random_directions(generator, k))


def _class_directions(means: Floats, covariances: Floats, k: int) -> list[Floats]:
    (c, r), found = means.shape, []
    total = covariances.sum(axis=0) + means.T @ means
    for mean, covariance in zip(means[:_MOST_CLASSES], covariances, strict=False):
        others = total + c * mean[:, None] * mean
        found.append(eigh(others, covariance, subset_by_index=(r - k, r - 1))[1][:, ::-1])
    return found

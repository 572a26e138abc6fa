"""Where to start ascending the divergence.

Its local maxima differ in which classes the columns serve. So the first starts give all columns
to one class, and later ones hand some columns of a good end over to another class.
"""

from collections.abc import Iterator
from itertools import count

import numpy as np
from scipy.linalg import eigh, null_space

from fisherlens.core.methods.divergence.criterion import DenseDivergence
from fisherlens.core.numerics.arrays import Floats
from fisherlens.core.numerics.linalg import orthonormal
from fisherlens.core.solvers.multistart import Multistart
from fisherlens.core.training.whitening import Whitened

_MOST_CLASSES = 24


def starts(
    whitened: Whitened, criterion: DenseDivergence, k: int, seed: int, multistart: Multistart
) -> Iterator[Floats]:
    """Orthonormal (r, k) starts, the most promising first. They end only if the best is known."""
    if k == len(whitened.basis):
        yield np.eye(k)
        return
    if criterion.shared:
        yield _between_equals(whitened, criterion, k)
        return
    generator = np.random.default_rng(seed)
    own = _class_directions(criterion, k)
    fisher = whitened.discriminants[0][:, :k]
    first = [orthonormal(V) for V in own] + [orthonormal(np.hstack([fisher, own[0]]))[:, :k]]
    first.sort(key=lambda V: -criterion(V)[0])
    for turn in count():
        if first and turn % 2 == 0:
            yield first.pop(0)
        elif k == 1 or turn % 6 in (4, 5):
            yield orthonormal(whitened.random_directions(generator, k))
        else:
            maxima = multistart.maxima()
            parent = maxima[(generator.geometric(0.4) - 1) % len(maxima)]
            yield _exchange(criterion, parent.point, own, generator)


def _between_equals(whitened: Whitened, criterion: DenseDivergence, k: int) -> Floats:
    """With one covariance for all, the optimum is Fisher's for equal priors.

    Columns beyond his add nothing, so they go where the unpooled covariances differ most.
    """
    _, spreads, directions = np.linalg.svd(criterion.means, full_matrices=False)
    V: Floats = directions[: min(k, whitened.count_spreads(spreads))].T
    if V.shape[1] == k:
        return V
    rest = null_space(V.T)
    excess = (rest.T @ C @ rest - np.eye(rest.shape[1]) for C in whitened.unpooled)
    axes = np.linalg.eigh(sum(difference @ difference for difference in excess))[1]
    return np.hstack([V, rest @ axes[:, V.shape[1] - k :]])


def _class_directions(criterion: DenseDivergence, k: int) -> list[Floats]:
    """Of each class or, if they are many, of the remotest."""
    c = len(criterion.means)
    chosen = list(range(c))
    if c > _MOST_CLASSES:
        remoteness = np.einsum("cr,cr->c", criterion.means, criterion.means)
        chosen = np.argsort(-remoteness)[:_MOST_CLASSES].tolist()
    return [criterion.tightest(i, k) for i in chosen]


def _exchange(
    criterion: DenseDivergence, V: Floats, own: list[Floats], generator: np.random.Generator
) -> Floats:
    """V with the columns that one class needs least, given to another."""
    k = V.shape[1]
    keeper = generator.choice(len(criterion.means))
    taker = generator.choice(len(own))
    kept = generator.integers(1, k)
    tightness = V.T @ criterion.rivals(keeper) @ V, V.T @ criterion.covariances[keeper] @ V
    V = orthonormal(V @ eigh(*tightness)[1][:, -kept:])
    fresh = own[taker] - V @ (V.T @ own[taker])
    novel = np.linalg.norm(fresh, axis=0) / np.linalg.norm(own[taker], axis=0)
    order = np.argsort(novel < 0.5, kind="stable")[: k - kept]
    return orthonormal(np.hstack([V, own[taker][:, order]]))

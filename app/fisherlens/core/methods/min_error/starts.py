"""Where the search for the minimum-error view starts. No start hangs on row order or units."""

from collections.abc import Iterator

import numpy as np

from fisherlens.core.methods.min_error.spread import Spread
from fisherlens.core.numerics import linalg
from fisherlens.core.numerics.arrays import Floats
from fisherlens.core.training import canonical
from fisherlens.core.training.whitening import Whitened

_SWEEPS = 4
FEW_COMPONENTS = 4  # with more, there is room for every class and few local minima are left


def count_starts(whitened: Whitened, k: int, pooling: float) -> int:
    """Local minima come from having to choose among the ways in which the classes differ."""
    if k < len(whitened.discriminants[1]):
        return 6 if k <= FEW_COMPONENTS else 2
    return 2 if pooling < 1 and k <= FEW_COMPONENTS else 1


def starts(whitened: Whitened, spread: Spread | None, k: int, seed: int) -> Iterator[Floats]:
    """Orthonormal (r, k) directions without end, the most promising first.

    `spread` is None when the classes share one covariance.
    """
    generator = np.random.default_rng(seed)
    directions, spreads = whitened.discriminants
    places = whitened.means @ directions
    found = len(spreads)

    def completed(V: Floats) -> Floats:
        """Columns that the means do not give are taken from where the covariances differ."""
        V = V[:, :k]
        if V.shape[1] < k:
            rest = whitened.random_directions(generator, k - V.shape[1])
            V = np.hstack([V, rest if spread is None else _unlike(whitened, spread, V, rest)])
        V = linalg.orthonormal(V)
        # The draws are not symmetric, so the signs matter.
        return V * canonical.signs(whitened.means @ V, None, whitened.basis @ V, np.ones(len(V)))

    yield completed(directions)
    if k < found:
        yield completed(directions @ _close_pairs(whitened.priors, places))
    if spread is not None and found:
        yield completed(directions[:, : min(k, found) - 1])
    while True:
        width = k if k < found else int(generator.integers(found + 1))
        mixture = (places / np.sqrt(spreads)).T @ generator.standard_normal((len(places), width))
        yield completed(directions @ mixture)


def _close_pairs(priors: Floats, means: Floats) -> Floats:
    """Fisher's axes when a pair of classes counts for more the closer it is, as errors do."""
    lengths = np.einsum("ck,ck->c", means, means)
    distances = np.maximum(lengths + lengths[:, None] - 2 * means @ means.T, 0)
    weights = np.outer(priors, priors) / (1 + distances) ** 2
    np.fill_diagonal(weights, 0)
    scatter = means.T @ (weights.sum(axis=1)[:, None] * means - weights @ means)
    return np.linalg.eigh(scatter)[1][:, ::-1]


def _unlike(whitened: Whitened, spread: Spread, taken: Floats, V: Floats) -> Floats:
    """Turns V toward the leading eigenvectors of sum_i a_i (C_i - mean C)^2, outside `taken`."""
    priors = whitened.priors
    taken = linalg.orthonormal(taken)
    for _ in range(_SWEEPS):
        products = spread.times(np.broadcast_to(V, (len(priors), *V.shape)))
        products -= np.tensordot(priors, products, 1)
        # A trace of V keeps the columns apart where the covariances are all alike.
        V = np.tensordot(priors, spread.times(products), 1) + 1e-6 * V
        V = linalg.orthonormal(V - taken @ (taken.T @ V))
    return V

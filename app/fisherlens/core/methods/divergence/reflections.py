"""W as the first k columns of a product of reflections I - 2UU'/U'U."""

import numpy as np

from fisherlens.core.numerics.arrays import Floats
from fisherlens.core.numerics.linalg import orthonormal
from fisherlens.core.solvers.lbfgs import Objective


def reflected(generators: Floats, k: int) -> Floats:
    """(d, k), from one generator U in each row of (p, d)."""
    W = np.eye(generators.shape[1], k)
    for U in generators[::-1]:
        W = _reflect(U, W)
    return W


def _reflect(U: Floats, W: Floats) -> Floats:
    image: Floats = W - U[:, None] * (2 / U.dot(U) * U.dot(W))
    return image


def on_generators(criterion: Objective, k: int) -> Objective:
    """The criterion as a function of the generators.

    Its gradient, -2/U'U [A U - U U'AU/U'U], vanishes just where A(U)U = lambda U, so ascent is a
    convergent iteration for that equation.
    """

    def objective(generators: Floats) -> tuple[float, Floats]:
        W = reflected(generators, k)
        value, slope = criterion(W)
        gradient = np.empty_like(generators)
        for j, U in enumerate(generators):
            W = _reflect(U, W)  # a reflection undoes itself, which leaves the later ones
            image = slope.dot(U.dot(W)) + W.dot(U.dot(slope))  # A(U)U
            square = U.dot(U)
            gradient[j] = -2 / square * (image - U * (U.dot(image) / square))
            slope = _reflect(U, slope)
        return value, gradient

    return objective


def generators_of(W: Floats) -> Floats:
    """(k, d): reflections that commute, and together take the first k axes to the span of W.

    Each turns one principal direction of the axes onto its partner in that span.
    """
    basis = orthonormal(W)
    k = W.shape[1]
    axes, _, partners = np.linalg.svd(basis[:k])
    generators: Floats = partners @ basis.T
    generators[:, :k] += axes.T
    return unit(generators)


def unit(generators: Floats) -> Floats:
    scaled: Floats = generators / np.linalg.norm(generators, axis=1, keepdims=True)
    return scaled

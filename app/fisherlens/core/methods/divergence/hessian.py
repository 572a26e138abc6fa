"""A preconditioner for small problems of which nothing is known but the gradient."""

from collections.abc import Callable

import numpy as np

from fisherlens.core.numerics.arrays import Floats
from fisherlens.core.solvers.lbfgs import Objective

_STEP = 1e-9  # for points of about unit length, whose entries differ in effect by a million


def inverse_hessian(objective: Objective, point: Floats) -> Callable[[Floats], Floats]:
    """From differences of the gradient. Flat and wrongly curved directions are made mild."""
    gradient = objective(point)[1]
    moves = _STEP * np.eye(point.size).reshape(-1, *point.shape)
    hessian = np.array([(objective(point + move)[1] - gradient).ravel() for move in moves]) / _STEP
    curvatures, axes = np.linalg.eigh(hessian + hessian.T)
    sizes = np.abs(curvatures)
    least = max(1e-2 * np.quantile(sizes, 0.25), 1e-14 * sizes.max(), 1e-300)
    inverse: Floats = (axes / np.maximum(sizes, least)) @ axes.T
    return lambda gradient: inverse @ gradient

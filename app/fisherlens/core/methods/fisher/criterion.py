"""Fisher's criterion, J(W) = det(W'SbW) / det(W'SwW)."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fisherlens.core.numerics.arrays import Floats


@dataclass(frozen=True)
class Fisher:
    between: Floats  # (c, d), M with Sb = M'M
    within: Callable[[Floats], Floats]  # W to Sw W, so that Sw need not be formed

    def __call__(self, W: Floats) -> tuple[float, Floats]:
        """log J and its gradient. NaN where either determinant is not positive."""
        means = self.between @ W
        within = self.within(W)
        scatters = np.array([means.T @ means, W.T @ within])
        signs, logs = np.linalg.slogdet(scatters)
        if not (signs > 0).all():
            return math.nan, np.full_like(W, np.nan)
        inverses = np.linalg.inv(scatters)
        gradient = 2 * (self.between.T @ (means @ inverses[0]) - within @ inverses[1])
        return float(logs[0] - logs[1]), gradient

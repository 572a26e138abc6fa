"""Table 1 of Sharma and Paliwal, as published."""

import math

import numpy as np

from fisherlens.core.methods.fisher.criterion import Fisher
from fisherlens.core.numerics.arrays import Floats
from fisherlens.core.result import StopReason
from fisherlens.core.solvers.loop import Iterate, Iterates


def paper(criterion: Fisher, W: Floats, alpha: float) -> Iterates:
    """Descends on H = 1 / J, whose gradient is -H times that of log J. J must be finite at W."""
    previous = math.inf
    log_J, gradient = criterion(W)
    while math.isfinite(log_J):
        yield Iterate(W, log_J, float(np.linalg.norm(gradient)), abs(log_J - previous))
        W = W + alpha * np.exp(-log_J) * gradient
        W /= np.linalg.norm(W, axis=0)
        previous = log_J
        log_J, gradient = criterion(W)
    return StopReason.DIVERGED

"""Tempers a model's likelihoods to what it achieves on rows that it has not seen."""

import math
from typing import NamedTuple

import numpy as np

from fisherlens.core.arrays import Floats, Integers, blocks

_LEAST = 1e-12  # above 0, so that between equal priors the likelihoods still choose


class Calibration(NamedTuple):
    power: float  # for the likelihoods: 1 leaves them alone, and 0 would give the priors
    evidence: float  # the log-likelihood of the labels gained over the priors alone


def calibrate(scores: Floats, y: Integers, log_priors: Floats, weights: Floats) -> Calibration:
    """Minimises the log loss of held-out (n, c) log-likelihoods. `weights` sum to 1.

    As in Platt's scaling, one row's worth of each label is given to its closest rival, so that a
    few rows without error do not buy certainty.
    """
    n, doubt = len(y), 1 / (len(y) + 2)
    own, rival = scores[np.arange(n), y], _closest_rival(scores, y)
    target = float(weights @ ((1 - doubt) * own + doubt * rival))

    def loss(power: float) -> tuple[float, float, float]:
        total, mean, variance = _moments(scores, power, log_priors, weights)
        return total - power * target, mean - target, variance

    # The loss is convex. Newton's method climbs from 0, kept within a bracket.
    low, high, power = 0.0, 1.0, 0.0
    at_priors, slope, curvature = loss(0.0)
    if slope >= 0 or curvature <= 0:
        return Calibration(_LEAST, 0.0)
    value, last_slope, _ = loss(1.0)
    if last_slope <= 0:
        return Calibration(1.0, n * (at_priors - value))
    for _ in range(60):
        guess = power - slope / curvature if curvature > 0 else high
        previous, power = power, guess if low < guess < high else math.sqrt(max(low, _LEAST) * high)
        value, slope, curvature = loss(power)
        low, high = (power, high) if slope < 0 else (low, power)
        if abs(power - previous) < 1e-6 * power:
            break
    return Calibration(max(power, _LEAST), n * (at_priors - value))


def _closest_rival(scores: Floats, y: Integers) -> Floats:
    others = y[:, None] != np.arange(scores.shape[1])
    rivals: Floats = scores.max(axis=1, where=others, initial=-np.inf)
    return rivals


def _moments(
    scores: Floats, power: float, log_priors: Floats, weights: Floats
) -> tuple[float, float, float]:
    """Averaged over rows: the log normaliser, and the mean and variance of the scores under it."""
    sums = np.zeros(3)
    for block in blocks(*scores.shape):
        shares = power * scores[block] + log_priors
        top = shares.max(axis=1)
        shares -= top[:, None]
        np.exp(np.maximum(shares, -700, out=shares), out=shares)
        totals = shares.sum(axis=1)
        shares *= scores[block]
        means = shares.sum(axis=1) / totals
        squares = np.einsum("nc,nc->n", shares, scores[block]) / totals
        sums += np.array([top + np.log(totals), means, squares - means**2]) @ weights[block]
    total, mean, variance = sums.tolist()
    return total, mean, variance

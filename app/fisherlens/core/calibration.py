"""Tempers a model's likelihoods to what it achieves on rows that it has not seen."""

import math
from typing import NamedTuple

import numpy as np

from fisherlens.core.arrays import Floats, Integers, blocks

_LEAST = 1e-12  # above 0, so that between equal priors the likelihoods still choose
# Gains in log-likelihood for a z of 1 and of 3. Folds share rows, so chance strays far.
_SUGGESTIVE = 0.5
_CONVINCING = 4.5


class Calibration(NamedTuple):
    power: float  # for the likelihoods
    prior_power: float
    convincing: bool  # the held-out rows show that the model knows something


def calibrate(scores: Floats, y: Integers, log_priors: Floats, weights: Floats) -> Calibration:
    """From held-out (n, c) log-likelihoods. `weights` sum to 1.

    Tempering the whole posterior changes no label, so that is the rule. The priors keep their
    full weight only where that is clearly better, or where the likelihoods seem to be noise.
    """
    flawless = bool(((scores + log_priors).argmax(axis=1) == y).all())
    power, loss = _temper(scores, y, log_priors, weights, whole=False)
    evidence = len(y) * (-float(weights @ log_priors[y]) - loss)
    trust = 1.0 if flawless else min(max(evidence / _CONVINCING, 1e-3), 1.0)
    if (flawless or evidence > _SUGGESTIVE) and np.ptp(log_priors) > 0:
        whole_power, whole_loss = _temper(scores, y, log_priors, weights, whole=True)
        if len(y) * (whole_loss - loss) < _CONVINCING:
            return Calibration(whole_power, whole_power, trust == 1)
    return Calibration(trust * power, 1.0, trust == 1)


def _temper(
    scores: Floats, y: Integers, log_priors: Floats, weights: Floats, *, whole: bool
) -> tuple[float, float]:
    """The power in (0, 1] of least log loss, and that loss. `whole` includes the priors.

    As in Platt's scaling, one row's worth of each label is given to its closest rival, so that a
    few rows without error do not buy certainty.
    """
    n, doubt = len(y), 1 / (len(y) + 2)
    if whole:
        scores, log_priors = scores + log_priors, np.zeros_like(log_priors)
    own, rival = scores[np.arange(n), y], _closest_rival(scores, y)
    target = float(weights @ ((1 - doubt) * own + doubt * rival))

    def loss(power: float) -> tuple[float, float, float]:
        total, mean, variance = _moments(scores, power, log_priors, weights)
        return total - power * target - float(weights @ log_priors[y]), mean - target, variance

    # The loss is convex. Newton's method climbs from 0, kept within a bracket.
    low, high, power = 0.0, 1.0, 0.0
    at_zero, slope, curvature = loss(0.0)
    if slope >= 0 or curvature <= 0:
        return _LEAST, at_zero
    value, last_slope, _ = loss(1.0)
    if last_slope <= 0:
        return 1.0, value
    for _ in range(60):
        guess = power - slope / curvature if curvature > 0 else high
        previous, power = power, guess if low < guess < high else math.sqrt(max(low, _LEAST) * high)
        value, slope, curvature = loss(power)
        low, high = (power, high) if slope < 0 else (low, power)
        if abs(power - previous) < 1e-6 * power:
            break
    return max(power, _LEAST), value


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

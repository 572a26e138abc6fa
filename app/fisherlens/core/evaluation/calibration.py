"""Tempers a model's likelihoods to what it achieves on rows that it has not seen."""

import math
from typing import NamedTuple

import numpy as np

from fisherlens.core.numerics.arrays import Floats, Integers, blocks
from fisherlens.core.numerics.thinning import even_picks

# Gains in log-likelihood for a z of 1 and of 3. Folds share rows, so chance strays far.
_SUGGESTIVE = 0.5
_CONVINCING = 4.5
# The share of rows allowed to follow no Gaussian. Without it, one wild row that lies a thousand
# deviations from its class would flatten the probabilities of all the others.
_STRAYS = 0.01
_LEAST_SCORE = -50.0
_NEARBY = np.geomspace(2, 1 / 2, 7)  # times a power, so that the error it implies rises
# So many scores, and at least so many rows, settle one number.
_ENOUGH_SCORES = 2**17
_ENOUGH_ROWS = 2000


class Calibration(NamedTuple):
    power: float  # for the likelihoods
    prior_power: float
    convincing: bool  # the held-out rows show that the model knows something


def calibrate(
    scores: Floats,
    y: Integers,
    log_priors: Floats,
    weights: Floats,
    size: float,
    *,
    flawless: bool = False,
) -> Calibration:
    """From held-out (n, c) log-likelihoods, worth `size` independent rows. `weights` sum to 1.

    `flawless` says that every row got its own label.

    Tempering the whole posterior changes no label, so that is the rule. The priors keep their
    full weight only where that is clearly better, or where the likelihoods seem to be noise.
    """
    scores, y, weights = _fair_few(scores, y, weights)
    by_chance = log_priors[y]
    size = min(size, len(y))
    power, loss = _temper(scores, y, log_priors, by_chance, weights)
    evidence = size * (-float(weights @ by_chance) - loss)
    trust = 1.0 if flawless else min(max(evidence / _CONVINCING, 1e-3), 1.0)
    equal_priors = np.ptp(log_priors) == 0
    if (flawless or evidence > _SUGGESTIVE) and not equal_priors:
        joint = scores + log_priors
        whole_power, whole_loss = _temper(joint, y, np.zeros_like(log_priors), by_chance, weights)
        if size * (whole_loss - loss) < _CONVINCING:
            if trust == 1:
                whole_power = _match_error(joint, y, weights, whole_power)
            return Calibration(whole_power, whole_power, trust == 1)
    if trust == 1 and equal_priors:
        power = _match_error(scores, y, weights, power)
    return Calibration(trust * power, 1.0, trust == 1)


def _match_error(scores: Floats, y: Integers, weights: Floats, power: float) -> float:
    """The power near this one at which the probabilities imply the error that the rows show.

    Real classes are not Gaussian, so the least log loss can miss that error by a fifth of it.
    """
    n = len(y)
    error = (n * weights @ (scores.argmax(axis=1) != y) + 1) / (n + 2)  # by Laplace's rule
    gaps = np.ascontiguousarray(scores.T) - scores.max(axis=1)
    powers = np.minimum(power * _NEARBY, 1.0)
    implied = [1 - np.exp(-_log_sum(each * gaps[None])[0]) @ weights for each in powers]
    return float(np.interp(error, implied, powers))


def _fair_few(scores: Floats, y: Integers, weights: Floats) -> tuple[Floats, Integers, Floats]:
    """Of many rows, those at even steps of weight, lined up by class and by margin."""
    most = max(_ENOUGH_SCORES // scores.shape[1], _ENOUGH_ROWS)
    if len(y) <= most:
        return scores, y, weights
    order = np.lexsort([_margins(scores, y), y])
    kept = order[even_picks(weights[order], most)]
    return scores[kept], y[kept], np.full(most, 1 / most)


def _margins(scores: Floats, y: Integers) -> Floats:
    """How far each row's own class leads its closest rival."""
    others = y[:, None] != np.arange(scores.shape[1])
    margins: Floats = scores[~others] - scores.max(axis=1, where=others, initial=-np.inf)
    return margins


def _temper(
    scores: Floats, y: Integers, offsets: Floats, by_chance: Floats, weights: Floats
) -> tuple[float, float]:
    """The power in (0, 1] at which power * scores + offsets has least log loss, and that loss.

    As in Platt's scaling, one row's worth of each label is given to its closest rival, so that a
    few rows without error do not buy certainty.
    """
    margins = _margins(scores, y)
    smoothing = 1 / (len(y) + 2)
    gaps = np.ascontiguousarray(scores.T) - scores[np.arange(len(y)), y]
    lifts = offsets[:, None] - offsets[y]

    def losses(powers: Floats) -> Floats:
        own = -_log_sum(powers[:, None, None] * gaps + lifts)
        rival = np.maximum(own - powers[:, None] * margins, _LEAST_SCORE)
        own = np.logaddexp(own + math.log1p(-_STRAYS), by_chance + math.log(_STRAYS))
        means: Floats = -((1 - smoothing) * own + smoothing * rival) @ weights
        return means

    # The loss need not be convex, so grids close in on it. The first goes down to no effect.
    spread = max(float(np.median(np.ptp(gaps, axis=0))), 1.0)
    powers = 0.25 ** np.arange(math.log(spread, 4) + 5)
    for step in (4 ** (1 / 4), 4 ** (1 / 16), 1.0):
        found = np.concatenate([losses(powers[part]) for part in blocks(len(powers), gaps.size)])
        best = float(powers[found.argmin()])
        powers = np.unique(np.minimum(best * step ** np.arange(-3, 4), 1.0))
    return best, float(found.min())


def _log_sum(scores: Floats) -> Floats:
    """The logarithm of the sum of the exponentials over the middle axis. `scores` is spoilt."""
    top = scores.max(axis=1)
    scores -= top[:, None]
    np.exp(np.maximum(scores, _LEAST_SCORE, out=scores), out=scores)
    totals: Floats = top + np.log(scores.sum(axis=1))
    return totals

"""Tempers a model's likelihoods to what it achieves on rows that it has not seen."""

import math
from typing import NamedTuple

import numpy as np

from fisherlens.core.model.gaussians import STRAYS
from fisherlens.core.numerics.arrays import Floats, Integers, blocks
from fisherlens.core.numerics.thinning import even_picks

# Gains in log-likelihood for a z of 1 and of 3. Folds share rows, so chance strays far.
_SUGGESTIVE = 0.5
_CONVINCING = 4.5
_LEAST_TRUST = 1e-3  # which still leaves the likelihoods to break a tie of priors
_LEAST_SCORE = -50.0
_CLOSE_ENOUGH = 1.01  # the ratio of two powers that imply much the same error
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
    if np.ptp(y) == 0:  # rows of one class cannot tell noise from knowledge
        return Calibration(1.0, 1.0, convincing=False)
    scores, y, weights = _fair_few(scores, y, weights)
    by_chance = log_priors[y]
    size = min(size, len(y))
    power, loss = _temper(scores, y, log_priors, by_chance, weights)
    evidence = math.inf if flawless else size * (-float(weights @ by_chance) - loss)
    convincing = evidence >= _CONVINCING
    joint = scores + log_priors
    error = likely_error(float(weights @ (joint.argmax(axis=1) != y)), len(y))
    if np.ptp(log_priors) == 0:
        if convincing:
            return Calibration(power_for_error(joint, weights, error), 1.0, convincing)
    elif evidence > _SUGGESTIVE:
        _, whole_loss = _temper(joint, y, np.zeros_like(log_priors), by_chance, weights)
        if flawless or size * (whole_loss - loss) < _CONVINCING:
            whole_power = power_for_error(joint, weights, error)
            return Calibration(whole_power, whole_power, convincing)
    trust = min(max(evidence / _CONVINCING, _LEAST_TRUST), 1.0)
    return Calibration(trust * power, 1.0, convincing)


def tempered_loss(scores: Floats, y: Integers, log_priors: Floats, weights: Floats) -> float:
    """The mean log loss of held-out (n, c) log-likelihoods, at the power that suits them best."""
    return _temper(scores, y, log_priors, log_priors[y], weights)[1]


def likely_error(seen: float, n: int) -> float:
    """By Laplace's rule, so that a few rows without error do not buy certainty."""
    return (n * seen + 1) / (n + 2)


def power_for_error(scores: Floats, weights: Floats, error: float) -> float:
    """The power, 1 at most, at which these (n, c) log posteriors imply this error.

    By bisection, since importing a root finder would take longer than most fits.
    """
    gaps = np.ascontiguousarray(scores.T) - scores.max(axis=1)
    low = float(_powers(gaps)[-1])
    high = 1.0
    while high > _CLOSE_ENOUGH * low:
        middle = math.sqrt(low * high)
        implied = 1 - np.exp(-_log_sum(middle * gaps[None])[0]) @ weights
        if implied > error:
            low = middle
        else:
            high = middle
    return high


def _powers(gaps: Floats) -> Floats:
    """From 1 down to a power at which these (c, n) differences of scores have no effect."""
    spread = max(float(np.median(np.ptp(gaps, axis=0))), 1.0)
    powers: Floats = 0.25 ** np.arange(math.log(spread, 4) + 5)
    return powers


def _fair_few(scores: Floats, y: Integers, weights: Floats) -> tuple[Floats, Integers, Floats]:
    """Of many rows, those at even steps of weight, lined up by class and by margin."""
    most = max(_ENOUGH_SCORES // scores.shape[1], _ENOUGH_ROWS)
    if len(y) <= most:
        return scores, y, weights
    # By the root of its share, so that a rare class keeps its say.
    boosts = np.bincount(y, weights)[y] ** -0.5
    order = np.lexsort([_margins(scores, y), y])
    kept = order[even_picks((weights * boosts)[order], most)]
    return scores[kept], y[kept], 1 / boosts[kept] / (1 / boosts[kept]).sum()


def _margins(scores: Floats, y: Integers) -> Floats:
    """How far each row's own class leads its closest rival."""
    others = y[:, None] != np.arange(scores.shape[1])
    margins: Floats = scores[~others] - scores.max(axis=1, where=others, initial=-np.inf)
    return margins


def _temper(
    scores: Floats, y: Integers, offsets: Floats, by_chance: Floats, weights: Floats
) -> tuple[float, float]:
    """The power in (0, 1] at which power * scores + offsets has least log loss, and that loss."""
    gaps = np.ascontiguousarray(scores.T) - scores[np.arange(len(y)), y]
    lifts = offsets[:, None] - offsets[y]

    def losses(powers: Floats) -> Floats:
        own = -_log_sum(powers[:, None, None] * gaps + lifts)
        means: Floats = -np.logaddexp(own + math.log1p(-STRAYS), by_chance + math.log(STRAYS))
        return means @ weights

    # The loss need not be convex, so grids close in on it.
    powers = _powers(gaps)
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

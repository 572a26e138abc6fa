"""How badly the Gaussian rule labels a set of points, and the derivatives of that.

Points are columns, (k, n), so that sums over classes and components run along whole rows.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.numerics.arrays import Floats, Integers, blocks
from fisherlens.core.numerics.linalg import times

# From log posteriors to the loss of each point, and its slope with the sign changed.
type Loss = Callable[[Floats], tuple[Floats, Floats]]

_LEAST_SCORE = -100.0  # adds nothing to a sum with 1, and keeps slow subnormal numbers away


class Slopes(NamedTuple):
    """A value, and its derivatives by the arrays of the same names."""

    value: float
    points: Floats  # (k, n)
    means: Floats  # (c, k)
    covariances: Floats  # (c, k, k) or (1, k, k), symmetric


def miss(log_posterior: Floats) -> tuple[Floats, Floats]:
    """1 - p."""
    return -np.expm1(log_posterior), np.exp(log_posterior)


def soft_miss(log_posterior: Floats) -> tuple[Floats, Floats]:
    """1 - sqrt(p): bounded like the error, so outliers have no say, yet with a far wider slope."""
    root = np.exp(0.5 * log_posterior)
    return 1 - root, 0.5 * root


def log_loss(log_posterior: Floats) -> tuple[Floats, Floats]:
    """-log p."""
    return -log_posterior, np.ones_like(log_posterior)


def posterior_loss(
    classes: Gaussians, points: Floats, labels: Integers | None, weights: Floats, loss: Loss
) -> Slopes:
    """The weighted loss of the posteriors of `labels`, or else of each point's likeliest class."""
    precisions = classes.precisions
    rule = _polynomials(classes, precisions)
    value = 0.0
    by_points = np.empty_like(points)
    by_rule = np.zeros_like(rule)
    for block in blocks(points.shape[1], 2 * sum(rule.shape), at_least=128):
        terms = _monomials(points[:, block], quadratic=not classes.shared)
        scores = rule @ terms
        chosen = scores.argmax(axis=0) if labels is None else labels[block]
        value += _differentiate(scores, chosen, weights[block], loss)
        by_rule += scores @ terms.T
        by_points[:, block] = _by_points(rule.T @ scores, points[:, block])
    return Slopes(value, by_points, *_by_classes(by_rule, classes, precisions))


def _monomials(points: Floats, *, quadratic: bool) -> Floats:
    """1, y and yy' of each point: one matrix product then scores it for all classes."""
    k, n = points.shape
    terms = np.empty((1 + k + quadratic * k * k, n))
    terms[0] = 1
    terms[1 : k + 1] = points
    if quadratic:
        np.multiply(points[:, None], points, out=terms[k + 1 :].reshape(k, k, n))
    return terms


def _polynomials(classes: Gaussians, precisions: Floats) -> Floats:
    """Each class's log density and log prior, as coefficients of the monomials."""
    linear = times(precisions, classes.means)
    squares = np.einsum("ck,ck->c", linear, classes.means)
    parts = [(classes.log_priors - 0.5 * (classes.log_determinants + squares))[:, None], linear]
    if not classes.shared:
        parts.append(-0.5 * precisions.reshape(len(linear), -1))
    return np.concatenate(parts, axis=1)


def _differentiate(scores: Floats, chosen: Integers, weights: Floats, loss: Loss) -> float:
    """The loss of (c, n) scores, which are replaced by its derivative."""
    places = chosen * len(chosen) + np.arange(len(chosen))
    scores -= scores.max(axis=0)
    own = scores.take(places)
    np.exp(np.maximum(scores, _LEAST_SCORE, out=scores), out=scores)
    totals = scores.sum(axis=0)
    losses, slopes = loss(own - np.log(totals))
    slopes *= weights
    scores *= slopes / totals
    scores.ravel()[places] -= slopes
    return float(weights @ losses)


def _by_points(by_terms: Floats, points: Floats) -> Floats:
    k, n = points.shape
    slopes = by_terms[1 : k + 1]
    if len(by_terms) > k + 1:
        slopes += 2 * np.einsum("ijn,jn->in", by_terms[k + 1 :].reshape(k, k, n), points)
    return slopes


def _by_classes(by_rule: Floats, classes: Gaussians, precisions: Floats) -> tuple[Floats, Floats]:
    """With u = A (y - m), a log density has the derivatives u by m and (uu' - A) / 2 by C."""
    means = classes.means
    c, k = classes.means.shape
    mass = by_rule[:, :1]
    first = by_rule[:, 1 : k + 1]
    centred = first - mass * means
    if classes.shared:  # the slopes of a point's scores sum to 0, and with them all else
        second = -(centred.T @ means + means.T @ first)[None]
    else:
        second = by_rule[:, k + 1 :].reshape(c, k, k) - mass[:, :, None] * classes.covariances
        second -= centred[:, :, None] * means[:, None] + means[:, :, None] * first[:, None]
    return times(precisions, centred), 0.5 * precisions @ second @ precisions

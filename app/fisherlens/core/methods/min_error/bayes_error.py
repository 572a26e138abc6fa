"""The probability that the Gaussian rule mislabels a draw from its own Gaussians."""

import math
from itertools import count, islice

import numpy as np
from scipy.special import ndtr, ndtri

from fisherlens.core.methods.min_error.posterior import Slopes, miss, posterior_loss
from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.numerics.arrays import Floats, Integers, blocks

_REACH = 40  # deviations from its mean at which a density underflows


def bayes_error(classes: Gaussians) -> float:
    """Exact in one dimension. Beyond, the mean of 1 - (largest posterior) over even draws."""
    c, k = classes.means.shape
    if k == 1:
        return error_on_a_line(classes).value
    draws = Draws(classes.priors, k, max(count_draws(k) // c, 4))
    return posterior_loss(classes, draws.place(classes), None, draws.weights, miss).value


def count_draws(k: int) -> int:
    """Enough to be within about 0.001 in a view that can be plotted, and 0.005 beyond."""
    return 2**14 if k <= 4 else 2**12


class Draws:
    """Fixed standard normal points for each class, moved to wherever its Gaussian lies.

    Their loss is a smooth function of the Gaussians. Its own derivative, unlike that of the
    integral it estimates, agrees with its values, as a line search needs.
    """

    def __init__(self, priors: Floats, k: int, each: int) -> None:
        self.labels = np.repeat(np.arange(len(priors)), each)
        self.weights = priors[self.labels] / each
        normals = _even_normals(k, len(self.labels)).reshape(k, len(priors), each)
        self.normals = np.ascontiguousarray(normals.swapaxes(0, 1))  # (c, k, each)

    def place(self, classes: Gaussians) -> Floats:
        """(k, c each): m + Lz, where LL' is the covariance."""
        points = classes.covariances @ classes.whiteners @ self.normals + classes.means[:, :, None]
        return points.swapaxes(0, 1).reshape(points.shape[1], -1)

    def follow(self, classes: Gaussians, by_points: Floats) -> tuple[Floats, Floats]:
        """Turns a derivative by the placed points into those by the means and covariances."""
        c, k, each = self.normals.shape
        by_class = by_points.reshape(k, c, each).swapaxes(0, 1)
        if classes.shared:
            by_factor = np.tensordot(by_class, self.normals, ((0, 2), (0, 2)))
        else:
            by_factor = by_class @ self.normals.mT
        # The derivative of Cholesky's factorisation, taken backward.
        whiteners = classes.whiteners
        inner = (whiteners.mT @ classes.covariances @ by_factor) * (np.tri(k) - np.eye(k) / 2)
        return by_class.sum(axis=2), 0.5 * whiteners @ (inner + inner.mT) @ whiteners.mT


def _even_normals(k: int, n: int) -> Floats:
    """(k, n) by Richtmyer's sequence, any stretch of which is evenly spread."""
    primes = (p for p in count(2) if all(p % q for q in range(2, math.isqrt(p) + 1)))
    steps = np.sqrt(list(islice(primes, k)))
    normals: Floats = ndtri(np.outer(steps, np.arange(1, n + 1)) % 1)
    return normals


def error_on_a_line(classes: Gaussians) -> Slopes:
    """For k = 1: each density, and its derivatives, integrated over where another class wins."""
    means = classes.means[:, 0]
    deviations = np.broadcast_to(np.sqrt(classes.covariances[:, 0, 0]), means.shape)
    edges, winners = _regions(classes.log_priors, means, deviations)
    sums = np.empty((3, len(means)))
    for block in blocks(len(means), len(edges)):
        z = (edges - means[block, None]) / deviations[block, None]
        low = z[:, :-1]
        high = z[:, 1:]
        side = np.where(low > 0, -1, 1)  # the nearer tail keeps the digits of a tiny error
        density = np.exp(-0.5 * z * z) / math.sqrt(2 * math.pi)
        integrals = [side * (ndtr(side * high) - ndtr(side * low))]
        integrals += [-np.diff(density), -np.diff(z * density)]
        sums[:, block] = np.sum(
            integrals, axis=2, where=winners != np.arange(len(means))[block, None]
        )
    errors, by_means, by_variances = sums * classes.priors
    by_covariances = (by_variances / (2 * deviations**2))[:, None, None]
    if classes.shared:
        by_covariances = by_covariances.sum(axis=0, keepdims=True)
    no_points = np.empty((1, 0))
    return Slopes(float(errors.sum()), no_points, (by_means / deviations)[:, None], by_covariances)


def _regions(log_priors: Floats, means: Floats, deviations: Floats) -> tuple[Floats, Integers]:
    """The edges of the intervals that the line falls into, and the class that wins each."""
    heights = log_priors - np.log(deviations)
    curvatures = 0.5 / deviations**2
    edges = np.array([(means - _REACH * deviations).min(), (means + _REACH * deviations).max()])
    winners = np.zeros(1, np.intp)
    for rival in range(1, len(means)):
        # The rival's lead over each winner is a t^2 + 2 b t + c, at t from the rival's mean.
        gaps = means[rival] - means[winners]
        a = curvatures[winners] - curvatures[rival]
        b = curvatures[winners] * gaps
        c = heights[rival] - heights[winners] + b * gaps
        with np.errstate(all="ignore"):  # what is no root becomes NaN or infinite, and is dropped
            q = -b - np.copysign(np.sqrt(b * b - a * c), b)
            roots = means[rival] + np.array([q / a, c / q])
        cuts = np.union1d(edges, roots[(edges[:-1] < roots) & (roots < edges[1:])])
        old = np.searchsorted(edges, cuts[:-1], side="right") - 1
        t = (cuts[:-1] + cuts[1:]) / 2 - means[rival]
        winners = np.where((a[old] * t + 2 * b[old]) * t + c[old] > 0, rival, winners[old])
        changes = np.flatnonzero(np.diff(winners, prepend=-1))
        edges = np.append(cuts[changes], cuts[-1])
        winners = winners[changes]
    return edges, winners

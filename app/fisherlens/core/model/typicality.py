"""How like the training rows a new row is, judged by rows that were held out of the fit.

Three measures are taken of a row, since it can be absurd in ways that W ignores:

- `view`: how far it lies from its nearest class in the projection
- `spread`: how far it lies from the center in the scaled features
- `size`: how far it lies from a row of zeros. Values in too small a unit come close to that
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.numerics.arrays import Booleans, Floats, Integers

ODD = 0.05  # a typicality below it counts toward drift

# Of the rows under any typicality, the share that `spread` picks. `view` tells far more.
_SPREAD_SHARE = 0.1
# For each measure, the chance at which an ordinary row would be far. It is a tenth of the
# promised one in a thousand, as it comes from extrapolating a tail.
_FAR_CHANCE = 1e-4
_LEAST_MARGIN = 2  # times the distance of the furthest held-out row
_MOST_MARGIN = 100
_CLEAR_OF_ZERO = 5  # deviations. Where most rows are nearer, as few counts are, zeros are ordinary
_NO_LIMIT = -1.0
_TAILS = np.geomspace(1, 1e-4, 81)  # the shares of rows that lie beyond the stored quantiles


class Measures(NamedTuple):
    """Each has a value for each row."""

    view: Floats
    spread: Floats
    size: Floats


@dataclass(frozen=True, eq=False)
class Gauge:
    """Takes `spread` and `size`, as sums of squares of the scaled features."""

    center: Floats  # (d,)
    scale: Floats  # (d,), 0 for a feature that is left out

    def read(self, centred: Floats) -> tuple[Floats, Floats]:
        """Of rows less the center, or of one such row. They are spoilt."""
        weights, pull, of_center = self._terms
        along = centred.dot(pull)
        spread = np.square(centred, out=centred).dot(weights)
        return spread, spread + along + of_center

    def sides(self, spread: Floats, size: Floats) -> Floats:
        """1 for a row on the center's side of a row of zeros, and -1 for one beyond."""
        return np.where(size + self._terms[2] > spread, 1.0, -1.0)

    @cached_property
    def _terms(self) -> tuple[Floats, Floats, float]:
        weights = np.where(self.scale > 0, self.scale, np.inf) ** -2
        pull = self.center * weights
        return weights, 2 * pull, float(pull @ self.center)


def view_distance(classes: Gaussians, Y: Floats, log_likelihoods: Floats) -> Floats:
    """The squared distance to the nearest class, over the root of the mean of those to all.

    A row that is far out but plainly of one class is thus less odd than one between classes.
    """
    nearest, mean = classes.nearest_and_mean_distance(Y, log_likelihoods)
    distance: Floats = nearest / (mean + 1) ** 0.5
    return distance


@dataclass(frozen=True, eq=False)
class Reference:
    """The measures of held-out rows. A row past a limit is far beyond all of them."""

    tails: Floats  # (m,), from 1 down to 0: the share of rows that lie beyond each quantile
    view: Floats  # (m,), the quantiles. The last is the limit
    spread: Floats
    least_size: float  # the limit, unless a row of zeros lies among the rows
    odd_size: float  # even then, many rows smaller than this show a batch in other units
    odd_shares: Floats  # (c,), of the rows nearest to each class. A broad class has more

    @classmethod
    def of(
        cls, measures: Measures, log_likelihoods: Floats, weights: Floats, units: Integers | None
    ) -> Self:
        """Here and in `covering`, each `size` has the sign of `Gauge.sides`."""
        n, c = log_likelihoods.shape
        view, spread, size = measures
        tails = np.concatenate([_TAILS[_TAILS * (n + 1) > 1], [1 / (n + 1), 0]])
        is_clear_of_zero = size.min() > 0 and np.median(size) > _CLEAR_OF_ZERO**2
        reference = cls(
            tails=tails,
            view=np.append(_quantiles(view, weights, tails[:-1]), _limit(view + 1, units) - 1),
            spread=np.append(
                _quantiles(spread, weights, tails[:-1]), _limit(spread**0.5, units) ** 2
            ),
            least_size=_limit(size**-0.5, units) ** -2 if is_clear_of_zero else _NO_LIMIT,
            odd_size=float(np.abs(size).min()) / _LEAST_MARGIN**2,
            odd_shares=np.empty(c),
        )
        unsigned = Measures(view, spread, np.abs(size))
        nearest = log_likelihoods.argmax(axis=1)
        odd = np.bincount(nearest, reference.typicality(unsigned) < ODD, c)
        # By Laplace's rule, so that a class of few rows is given the benefit of the doubt.
        return replace(reference, odd_shares=(odd + 1) / (np.bincount(nearest, minlength=c) + 2))

    def covering(self, measures: Measures) -> Self:
        """With limits that leave these rows the least margin too."""
        view, spread, size = measures
        margin = _LEAST_MARGIN**2  # for a sum of squares
        least_size = size.min() / margin if size.min() > 0 else _NO_LIMIT
        return replace(
            self,
            view=np.append(self.view[:-1], max(self.view[-1], _LEAST_MARGIN * view.max())),
            spread=np.append(self.spread[:-1], max(self.spread[-1], margin * spread.max())),
            least_size=min(self.least_size, least_size),
        )

    def is_within_limits(self, measures: Measures) -> Booleans:
        """False also for a row with a gap."""
        view, spread, size = measures
        near: Booleans = (view < self.view[-1]) & (spread < self.spread[-1])
        return near & (size > self.least_size)

    def stretched_to(self, measures: Measures) -> Self:
        """With quantiles and limits that grow as far as the median has in these rows."""

        def stretched(quantiles: Floats, values: Floats) -> Floats:
            middle = np.interp(-0.5, -self.tails, quantiles)
            return (quantiles + 1) * max(float((np.median(values) + 1) / (middle + 1)), 1) - 1

        view = stretched(self.view, measures.view)
        return replace(self, view=view, spread=stretched(self.spread, measures.spread))

    def at_least(self, other: Self) -> Self:
        """With quantiles and limits that are nowhere below the other's."""

        def greater(own: Floats, others: Floats) -> Floats:
            return np.maximum(own, np.interp(-self.tails, -other.tails, others))

        view = greater(self.view, other.view)
        return replace(self, view=view, spread=greater(self.spread, other.spread))

    def typicality(self, measures: Measures) -> Floats:
        """From 0 to 1, and evenly spread over rows that are like the held-out ones. 0 is far."""
        view_levels, spread_levels = self._levels
        by_view = np.interp(measures.view, self.view, view_levels)
        by_spread = np.interp(measures.spread, self.spread, spread_levels)
        typicality: Floats = np.fmin(by_view, by_spread) * (measures.size > self.least_size)
        return typicality

    @cached_property
    def _levels(self) -> tuple[Floats, Floats]:
        """By Šidák's rule, the lesser of the two is evenly spread if they are independent."""
        within = 1 - self.tails
        return 1 - within ** (1 / (1 - _SPREAD_SHARE)), 1 - within ** (1 / _SPREAD_SHARE)


def _quantiles(values: Floats, weights: Floats, tails: Floats) -> Floats:
    """A new row passes the i-th greatest of n with the chance i / (n + 1)."""
    order = np.argsort(-values)
    beyond = np.cumsum(weights[order])
    return np.interp(tails, beyond / (beyond[-1] + weights.mean()), values[order])


def _limit(distances: Floats, units: Integers | None) -> float:
    """Where a Pareto tail, fitted to the greatest distances as Hill does, runs out.

    It allows for the error of the tail's index, so it lies far out where rows are few. A group
    counts once, by its furthest row.
    """
    order = np.argsort(-distances)
    if units is not None:
        order = order[np.sort(np.unique(units[order], return_index=True)[1])]
    n = len(order)
    m = math.isqrt(n - 1)
    logs = np.log(np.maximum(distances[order[m::-1]], 1e-100))
    excess = float((logs - logs[0]).sum())
    reach = logs[0] + excess * ((m / ((n + 1) * _FAR_CHANCE)) ** (1 / max(m, 1)) - 1)
    margin = min(max(reach - logs[-1], math.log(_LEAST_MARGIN)), math.log(_MOST_MARGIN))
    return math.exp(logs[-1] + margin)

"""Unit-free coordinates for the rows: the scaled features if they are few, else the rows' span."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from fisherlens.core.errors import InvalidInput
from fisherlens.core.numerics import linalg
from fisherlens.core.numerics.arrays import Booleans, Floats, Integers, blocks, project
from fisherlens.core.training.checks import constant_features
from fisherlens.core.training.statistics import (
    ClassRows,
    ClassStatistics,
    class_sums,
    degrees_of_freedom,
    gather,
)

# A feature that is constant within each class would otherwise have a scale of 0.
_FLOOR = 1e-6


class Coordinates(ABC):
    """m coordinates, in which the target of shrinkage is the identity."""

    statistics: ClassStatistics  # in the features if they are few, else in these coordinates
    origin: Floats  # (d,), the mean row
    inverse_scale: Floats  # (d,), 1 / sqrt(diag P); 0 for a feature that is left out
    constant: Booleans  # (d,)
    dependent: Booleans  # (d,), left out as a combination of earlier features
    means: Floats  # (c, m)
    pooled: Floats  # (m, m)
    rank: int  # of the rows
    within_rank: int  # of `pooled`

    @cached_property
    def spectrum(self) -> tuple[Floats, Floats]:
        """The eigenvalues of `pooled`, ascending, and its axes."""
        return np.linalg.eigh(self.pooled)

    @property
    def eigenvalues(self) -> Floats:
        """Without the zeros."""
        return self.spectrum[0][len(self.pooled) - self.within_rank :]

    @cached_property
    def scale(self) -> Floats:
        """(d,), sqrt(diag P); 0 for a feature that is left out."""
        return 1 / np.where(self.inverse_scale > 0, self.inverse_scale, np.inf)

    def standardise(self, W: Floats, shrinkage: float) -> None:
        """Takes the features' units out of (d, k) weights, in place."""
        W *= self.scale[:, None]

    @abstractmethod
    def to_features(self, V: Floats) -> Floats:
        """(m, k) directions as (d, k) weights of the features."""

    @abstractmethod
    def from_scaled(self, G: Floats) -> Floats:
        """(d, k) directions among the scaled features as (m, k) directions."""

    @abstractmethod
    def project_rows(self, X: Floats, rows: Integers, V: Floats) -> Floats:
        """The training rows X[rows] along the (m, k) directions V."""

    @abstractmethod
    def covariances(self, V: Floats) -> Floats:
        """(c, k, k), each class's along the directions V."""


class Scaled(Coordinates):
    """The features that vary, each divided by its spread within classes."""

    def __init__(self, statistics: ClassStatistics, left_out: Booleans) -> None:
        self.statistics = statistics
        shares = statistics.totals / statistics.totals.sum()
        self.origin, self.inverse_scale = _measure(statistics.means, statistics.variances, shares)
        self.inverse_scale[left_out] = 0
        self.constant = _constant(self.inverse_scale)
        self.dependent = np.zeros_like(self.constant)
        self._keep(~self.constant)
        self.rank = self.within_rank
        if self.within_rank < len(self.pooled):
            self._drop_dependent(shares)

    def _keep(self, wanted: Booleans) -> None:
        self.kept = np.flatnonzero(wanted)
        self.inverse_scale[~wanted] = 0
        scale = self.inverse_scale[self.kept]
        self.means = (self.statistics.means - self.origin)[:, self.kept] * scale
        self.pooled = self.statistics.scatter[self.kept][:, self.kept]
        self.pooled *= scale / self.statistics.divisor
        self.pooled *= scale[:, None]
        vars(self).pop("spectrum", None)
        self.within_rank = len(self.pooled)
        if not linalg.has_full_rank(self.pooled):
            self.within_rank = len(linalg.above_rounding(self.spectrum[0]))

    def _drop_dependent(self, shares: Floats) -> None:
        total = self.pooled + (self.means.T * shares) @ self.means
        spread = np.sqrt(total.diagonal())
        total /= spread * spread[:, None]
        m = len(total)
        self.rank = max(linalg.rank(total), self.within_rank)
        # Among few rows, features are dependent by accident, and shrinkage makes use of them all.
        if not 0 < m - self.rank <= m / 2 or self.statistics.counts.sum() < 3 * m:
            return
        linalg.add_to_diagonal(total, 1e-13 * m)
        unexplained = np.linalg.cholesky(total).diagonal() ** 2
        dependent = np.argsort(unexplained)[: m - self.rank]
        if unexplained[dependent].max() < 1000 * linalg.NEGLIGIBLE:
            self.dependent[self.kept[dependent]] = True
            self._keep(~(self.constant | self.dependent))

    def standardise(self, W: Floats, shrinkage: float) -> None:
        """Also their correlations, by the root of that matrix, as in Zuber and Strimmer's scores.

        Else a column and its rounded copy would lead, by huge weights that cancel each other.
        """
        super().standardise(W, shrinkage)
        variances, axes = self.spectrum
        roots = np.sqrt((1 - shrinkage) * np.maximum(variances, linalg.NEGLIGIBLE) + shrinkage)
        W[self.kept] = axes @ (roots[:, None] * (axes.T @ W[self.kept]))

    def to_features(self, V: Floats) -> Floats:
        W = np.zeros((len(self.origin), V.shape[1]))
        W[self.kept] = V
        W *= self.inverse_scale[:, None]
        return W

    def from_scaled(self, G: Floats) -> Floats:
        return G[self.kept]

    def project_rows(self, X: Floats, rows: Integers, V: Floats) -> Floats:
        return project(X, self.origin, self.to_features(V), rows)

    def covariances(self, V: Floats) -> Floats:
        return self.statistics.projected(self.origin, self.to_features(V)).covariances()


class Span(Coordinates):
    """An orthonormal basis of the scaled rows, held as combinations of them: nothing is d x d."""

    def __init__(self, X: Floats, rows: ClassRows, left_out: Booleans) -> None:
        self.X = X
        self.index = rows.index
        self.rows = rows.renumbered()
        weights = np.ones(len(rows.index)) if rows.weights is None else rows.weights
        self.shares = weights / weights.sum()
        self.origin, self.inverse_scale = np.empty((2, X.shape[1]))
        gram = self._scale_and_multiply(rows, weights, left_out)
        self.constant = _constant(self.inverse_scale)
        self.dependent = np.zeros_like(self.constant)
        factor, order = linalg.pivoted_factor(gram, 1e-13)
        self.rank = factor.shape[1]
        self.points = factor[np.argsort(order)]
        self.spanning = rows.index[order[: self.rank]]
        self.mixture = linalg.inverse_lower(factor[: self.rank])
        self.statistics = gather(self.points, self.rows, per_class=False)
        self.means = self.statistics.means
        self.pooled = self.statistics.pooled()
        nonzero = len(linalg.above_rounding(self.spectrum[0]))
        self.within_rank = min(nonzero, len(rows.index) - len(rows.counts))

    def _scale_and_multiply(self, rows: ClassRows, weights: Floats, left_out: Booleans) -> Floats:
        n = len(rows.index)
        average = class_sums(rows.y, weights / rows.totals[rows.y])
        divisor = degrees_of_freedom(rows.counts, rows.totals).sum() or 1.0
        shares = rows.totals / rows.totals.sum()
        gram = np.zeros((n, n))
        for columns in blocks(self.X.shape[1], 2 * n, at_least=n):
            values = self.X[rows.index, columns]
            first = values[0].copy()
            values -= first  # a constant column becomes exactly 0
            means = average @ values
            squares = np.einsum("i,ij,ij->j", weights, values, values)
            variances = (squares - rows.totals @ means**2) / divisor
            origin, scale = _measure(means + first, variances, shares)
            scale[left_out[columns]] = 0
            self.origin[columns] = origin
            self.inverse_scale[columns] = scale
            values -= origin - first
            values *= scale
            gram += values @ values.T
        return gram

    def to_features(self, V: Floats) -> Floats:
        mixture = np.zeros((len(self.X), V.shape[1]))
        mixture[self.spanning] = self.mixture.T @ V
        mixture[self.index] -= self.shares[:, None] * mixture.sum(axis=0)  # centres the rows
        W = self.X.T @ mixture
        W *= self.inverse_scale[:, None] ** 2
        return W

    def from_scaled(self, G: Floats) -> Floats:
        weights = G * self.inverse_scale[:, None]
        return self.mixture @ project(self.X, self.origin, weights, self.spanning)

    def project_rows(self, X: Floats, rows: Integers, V: Floats) -> Floats:
        places = np.empty(len(X), np.intp)
        places[self.index] = np.arange(len(self.index))
        return self.points[places[rows]] @ V

    def covariances(self, V: Floats) -> Floats:
        return gather(self.points @ V, self.rows, per_class=True).covariances()


def _measure(means: Floats, variances: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """The mean of each feature, and the inverse of its scale."""
    origin = means[0] + shares @ (means - means[0])
    total = variances + shares @ (means - origin) ** 2
    if not np.isfinite(total).all():
        raise InvalidInput(
            "values_too_large",
            "The squares of some values or weights overflow. Divide them by a power of ten.",
        )
    varies = np.sqrt(np.abs(total)) > 1e-15 * np.abs(origin)
    floored = np.where(varies, np.maximum(variances, _FLOOR * total), np.inf)
    return origin, 1 / np.sqrt(floored)


def _constant(inverse_scale: Floats) -> Booleans:
    if not inverse_scale.any():
        raise constant_features()
    constant: Booleans = inverse_scale == 0
    return constant

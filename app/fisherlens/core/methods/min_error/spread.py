"""Each class's spread about its mean, held as rows: nothing is c x r x r."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from fisherlens.core.numerics import linalg
from fisherlens.core.numerics.arrays import Floats, blocks
from fisherlens.core.numerics.thinning import thin
from fisherlens.core.training.statistics import ClassRows, degrees_of_freedom
from fisherlens.core.training.whitening import Whitened


@dataclass(frozen=True)
class Spread:
    residuals: Floats  # (n, r), whitened, in order of class
    rows: ClassRows
    shares: Floats  # (n,), of each residual's square in its class's covariance

    @classmethod
    def of_rows(cls, whitened: Whitened, rows: ClassRows) -> Self:
        coordinates = whitened.coordinates
        X = whitened.training.sample.X
        residuals = coordinates.project_rows(X, rows.index, whitened.basis)
        means = coordinates.means @ whitened.basis
        for block in blocks(*residuals.shape):
            residuals[block] -= means[rows.y[block]]
        whole = whitened.training.rows
        freedom = degrees_of_freedom(whole.counts, whole.totals)
        shares = (1 / np.where(freedom > 0, freedom, np.inf))[rows.y]
        return cls(residuals, rows, shares if rows.weights is None else shares * rows.weights)

    @classmethod
    def of_statistics(cls, whitened: Whitened) -> Self:
        """At most r rows a class that have its exact covariance, though they are not its rows."""
        factors = []
        for covariance in whitened.unpooled:
            factor, order = linalg.pivoted_factor(covariance, 1e-14)
            factors.append(factor[np.argsort(order)].T)
        counts = np.array([len(factor) for factor in factors])
        n = counts.sum()
        return cls(np.concatenate(factors), ClassRows(np.arange(n), counts, None), np.ones(n))

    @classmethod
    def none(cls, whitened: Whitened) -> Self:
        """For a criterion that needs no more than the pooled covariance."""
        c, r = whitened.means.shape
        rows = ClassRows(np.empty(0, np.intp), np.zeros(c, np.intp), None)
        return cls(np.empty((0, r)), rows, np.empty(0))

    @cached_property
    def members(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise([0, *np.cumsum(self.rows.counts).tolist()])]

    def along(self, V: Floats) -> Floats:
        """(k, n): the residuals along the (r, k) directions V."""
        return V.T @ self.residuals.T

    def covariances(self, along: Floats) -> Floats:
        """(c, k, k) of (k, n) projected residuals."""
        weighted = along * self.shares
        return np.array([weighted[:, part] @ along[:, part].T for part in self.members])

    def follow(self, along: Floats, by_covariances: Floats) -> Floats:
        """Turns a derivative by `covariances(along)` into that by `along`."""
        pairs = zip(by_covariances, self.members, strict=True)
        products: Floats = np.hstack([slope @ along[:, part] for slope, part in pairs])
        products *= 2 * self.shares
        return products

    def times(self, directions: Floats) -> Floats:
        """(c, r, k): each class's covariance times its own (r, k) directions."""
        return np.array(
            [
                self.residuals[part].T @ (self.shares[part, None] * (self.residuals[part] @ V))
                for V, part in zip(directions, self.members, strict=True)
            ]
        )


def thinned_rows(whitened: Whitened, most: int, seed: int) -> ClassRows:
    """About `most` of the training rows: half are shared out by the priors, and half evenly."""
    rows = whitened.training.rows
    if len(rows.index) <= most:
        return rows
    keys = whitened.rows(whitened.random_directions(np.random.default_rng(seed), 1))[:, 0]
    quotas = np.ceil(most * (whitened.priors + 1 / len(rows.counts)) / 2).astype(np.intp)
    kept, weights = thin(rows.y, keys, quotas, rows.weights)
    return ClassRows(rows.index[kept], np.bincount(rows.y[kept]), weights)

"""The classes in the features as given, for the two solvers that the papers state there."""

import numpy as np

from fisherlens.core.numerics.arrays import Floats
from fisherlens.core.training.statistics import class_sums
from fisherlens.core.training.training import Training


class RawClasses:
    """Scatter times W. A wide table's scatter is held as its centred rows, never as d x d."""

    def __init__(self, training: Training) -> None:
        self.rows = training.rows
        self.is_wide = training.is_wide
        self.summary = training.summary
        if not self.is_wide:
            self.means = self.summary.means
            return
        rows = self.rows
        self.centred = training.sample.X[rows.index]
        self.means = class_sums(rows.y, rows.weights) @ self.centred / rows.totals[:, None]
        for members, mean in zip(self._by_class(self.centred), self.means, strict=True):
            members -= mean
        if rows.weights is not None:
            self.centred *= np.sqrt(rows.weights)[:, None]

    def _by_class(self, values: Floats) -> list[Floats]:
        return np.split(values, self.rows.starts[1:])

    def within(self, W: Floats) -> Floats:
        """Sw W."""
        if not self.is_wide:
            return self.summary.scatter @ W
        return self.centred.T @ (self.centred @ W)

    def covariances(self, W: Floats) -> Floats:
        """(c, d, k), each class's covariance times W; 0 for a class of one row."""
        if self.is_wide:
            products = np.array([rows.T @ (rows @ W) for rows in self._by_class(self.centred)])
        else:
            assert self.summary.class_scatter is not None
            products = self.summary.class_scatter @ W
        freedom = self.summary.freedom
        products /= np.where(freedom > 0, freedom, 1)[:, None, None]
        return products

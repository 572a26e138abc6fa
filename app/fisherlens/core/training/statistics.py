"""Counts, means and scatter by class: all that most criteria need of the rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from fisherlens.core.numerics.arrays import Floats, Integers, blocks
from fisherlens.core.numerics.gram import Products
from fisherlens.core.numerics.threads import for_each


@dataclass(frozen=True)
class ClassRows:
    """The rows of a table that take part in a fit, in order of class."""

    index: Integers  # (n,), into the table
    counts: Integers  # (c,)
    weights: Floats | None  # (n,)

    @classmethod
    def of(cls, y: Integers, n_classes: int, weights: Floats | None = None) -> Self:
        """Leaves out rows whose `y` is negative."""
        codes = (y + 1).astype(np.min_scalar_type(n_classes))  # narrow integers sort in one pass
        counts = np.bincount(codes, minlength=n_classes + 1)
        index = np.argsort(codes, kind="stable")[counts[0] :]
        return cls(index, counts[1:], None if weights is None else weights[index])

    @cached_property
    def y(self) -> Integers:
        return np.repeat(np.arange(len(self.counts)), self.counts)

    @cached_property
    def starts(self) -> Integers:
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def totals(self) -> Floats:
        """The weight of each class."""
        if self.weights is None:
            return self.counts.astype(float)
        return np.bincount(self.y, self.weights, len(self.counts)).astype(float)

    def shares(self, priors: Floats) -> Floats:
        """(n,), each row's weight when those of a class sum to its prior."""
        shares = (priors / self.totals)[self.y]
        return shares if self.weights is None else shares * self.weights

    def renumbered(self) -> ClassRows:
        """The same rows, for a table that holds just them and in this order."""
        return ClassRows(np.arange(len(self.index)), self.counts, self.weights)


@dataclass(frozen=True)
class ClassStatistics:
    counts: Integers  # (c,), rows
    totals: Floats  # (c,), their weight
    means: Floats  # (c, d)
    scatter: Floats  # (d, d), Sw
    class_scatter: Floats | None  # (c, d, d), only on demand

    @cached_property
    def freedom(self) -> Floats:
        return degrees_of_freedom(self.counts, self.totals)

    @property
    def sizes(self) -> Floats:
        """How many observations each class stands for, whatever the scale of its weights."""
        return np.maximum(self.totals, self.counts)

    @property
    def divisor(self) -> float:
        """n - c."""
        return float(self.freedom.sum()) or 1.0

    @property
    def variances(self) -> Floats:
        """(d,), within classes."""
        return self.scatter.diagonal() / self.divisor

    def pooled(self) -> Floats:
        return self.scatter / self.divisor

    def covariances(self) -> Floats:
        """(c, d, d). A class of one row takes the pooled covariance."""
        assert self.class_scatter is not None
        lone = self.freedom == 0
        covariances = self.class_scatter / np.where(lone, 1, self.freedom)[:, None, None]
        covariances[lone] = self.pooled()
        return covariances

    def projected(self, center: Floats, W: Floats) -> ClassStatistics:
        """The statistics of (X - center) W."""
        return ClassStatistics(
            self.counts,
            self.totals,
            (self.means - center) @ W,
            W.T @ self.scatter @ W,
            None if self.class_scatter is None else W.T @ (self.class_scatter @ W),
        )

    def merged(self, other: ClassStatistics) -> ClassStatistics:
        """The statistics of both sets of rows together, exactly."""
        totals = self.totals + other.totals
        share = other.totals / np.where(totals > 0, totals, 1)
        gap = other.means - self.means
        spread = gap * np.sqrt(np.abs(self.totals * share))[:, None]
        signed = spread * np.sign(share)[:, None]
        class_scatter = None
        if self.class_scatter is not None and other.class_scatter is not None:
            class_scatter = spread[:, :, None] * signed[:, None, :]
            class_scatter += self.class_scatter
            class_scatter += other.class_scatter
        return ClassStatistics(
            self.counts + other.counts,
            totals,
            self.means + share[:, None] * gap,
            self.scatter + other.scatter + spread.T @ signed,
            class_scatter,
        )

    def without(self, part: ClassStatistics) -> ClassStatistics:
        """Of the rows that are not in `part`: a merge with negative weights."""
        class_scatter = None if part.class_scatter is None else -part.class_scatter
        return self.merged(
            ClassStatistics(-part.counts, -part.totals, part.means, -part.scatter, class_scatter)
        )

    def with_constants(self, columns: Integers, values: Floats) -> ClassStatistics:
        """As if every row had these values in these columns."""
        varies = np.ones(len(self.scatter))
        varies[columns] = 0
        kept = np.outer(varies, varies)
        means = self.means.copy()
        means[:, columns] = values
        class_scatter = None if self.class_scatter is None else self.class_scatter * kept
        return ClassStatistics(self.counts, self.totals, means, self.scatter * kept, class_scatter)


def effective_rows(priors: Floats, sizes: Floats | Integers) -> float:
    """What the rows are worth under the priors: less, when a small class is weighted up."""
    return 1 / float(priors**2 @ (1 / sizes))


def degrees_of_freedom(counts: Integers, totals: Floats) -> Floats:
    """n_i - 1. Where weights average under 1, the mean costs one row's worth of them."""
    return totals - np.minimum(1, totals / np.maximum(counts, 1))


def gather(X: Floats, rows: ClassRows, *, per_class: bool) -> ClassStatistics:
    """One pass over the rows, in blocks.

    Each class is measured from values of its own. That keeps the digits of data far from the
    origin, and makes the scatter of a constant column exactly 0.
    """
    origins = X[rows.index[np.minimum(rows.starts, len(rows.index) - 1)]]
    origins[rows.counts == 0] = 0
    sums, products = (_sum_by_class if per_class else _sum_pooled)(X, rows, origins)
    roots = np.sqrt(np.where(rows.totals > 0, rows.totals, 1))[:, None]
    sums /= roots
    origins += sums / roots
    if not per_class:
        products -= sums.T @ sums
        return ClassStatistics(rows.counts, rows.totals, origins, products, None)
    for product, total in zip(products, sums, strict=True):
        product -= total[:, None] * total
    return ClassStatistics(rows.counts, rows.totals, origins, products.sum(axis=0), products)


def _sum_by_class(X: Floats, rows: ClassRows, origins: Floats) -> tuple[Floats, Floats]:
    c, d = origins.shape
    sums = np.zeros((c, d))
    products = np.zeros((c, d, d))
    starts = rows.starts.tolist()
    counts = rows.counts.tolist()

    def add_class(i: int) -> None:
        start = starts[i]
        count = counts[i]
        members = slice(start, start + count)
        product = Products(products[i])
        if count > _rows_per_product(d):  # typical values make smaller squares than any one row
            origins[i] = np.sort(X[rows.index[members][:15]], axis=0)[7]
        for block in blocks(count, d, at_least=_rows_per_product(d)):
            values = X[rows.index[members][block]]
            values -= origins[i]
            if rows.weights is None:
                roots = np.ones(len(values))
            else:
                roots = np.sqrt(rows.weights[members][block])
                values *= roots[:, None]
            sums[i] += roots @ values
            product.add(values)
        product.flush()

    for_each(add_class, rows.counts * d)
    return sums, products


def _sum_pooled(X: Floats, rows: ClassRows, origins: Floats) -> tuple[Floats, Floats]:
    c, d = origins.shape
    sums = np.zeros((c, d))
    products = np.zeros((d, d))
    product = Products(products)
    for block in blocks(len(rows.index), d, at_least=_rows_per_product(d)):
        values = X[rows.index[block]]
        y = rows.y[block]
        values -= origins[y]
        weights = None if rows.weights is None else rows.weights[block]
        sums[y[0] : y[-1] + 1] += class_sums(y - y[0], weights) @ values
        if weights is not None:
            values *= np.sqrt(weights)[:, None]
        product.add(values)
    product.flush()
    return sums, products


def _rows_per_product(d: int) -> int:
    """With fewer, adding up the d x d products costs as much as making them."""
    return max(512, d // 2)


def class_sums(y: Integers, weights: Floats | None) -> csr_array:
    """The matrix that adds up weighted rows by class, for a sorted `y`."""
    bounds = np.searchsorted(y, np.arange(y[-1] + 2))
    return csr_array((np.ones(len(y)) if weights is None else weights, np.arange(len(y)), bounds))

"""The B-average interclass divergence: the sum over pairs of symmetric Kullback-Leibler."""

from collections.abc import Callable
from functools import cached_property
from typing import cast

import numpy as np
from scipy.linalg import eigh, solve_triangular

from fisherlens.core.numerics.arrays import Floats
from fisherlens.core.numerics.linalg import inverse, relative


class Divergence:
    """With the means centred and T the sum of C_j + m_j m_j', the paper's S_i is
    T - C_i + c m_i m_i'. So no S_i is formed, and one product with W serves for each class.
    """

    def __init__(self, means: Floats, covariances_times: Callable[[Floats], Floats]) -> None:
        """`covariances_times` takes W, (d, k), to every C_i W, (c, d, k)."""
        self.means = means - means.mean(axis=0)
        self.covariances_times = covariances_times
        self._ones = np.ones(len(means))

    def __call__(self, W: Floats) -> tuple[float, Floats]:
        """J and its gradient."""
        c = len(self.means)
        k = W.shape[1]
        spread, total, means, precisions, moments = self._project(W)
        pulls = (precisions @ means[:, :, None])[:, :, 0]
        gradient = total.dot(self._sum(precisions)) + self.means.T.dot(c * pulls)
        gradient -= self._sum(spread @ (precisions @ moments @ precisions))
        return (float(np.vdot(precisions, moments)) - c * c * k) / 2, gradient

    def _project(self, W: Floats) -> tuple[Floats, Floats, Floats, Floats, Floats]:
        """C_i W, T W, W'm_i, A_i and W'(S_i + C_i)W."""
        spread = self.covariances_times(W)
        means = self.means.dot(W)
        total = self._sum(spread) + self.means.T.dot(means)
        moments = (len(means) * means)[:, :, None] * means[:, None, :] + W.T.dot(total)
        precisions = cast(Floats, np.linalg.inv(W.T @ spread))
        return spread, total, means, precisions, moments

    def _sum(self, stack: Floats) -> Floats:
        """Over the classes. A product is several times quicker than `sum` on small stacks."""
        total: Floats = self._ones.dot(stack.reshape(len(stack), -1))
        return total.reshape(stack.shape[1:])


class DenseDivergence(Divergence):
    """For covariances that are at hand as (c, d, d)."""

    def __init__(self, means: Floats, covariances: Floats) -> None:
        c, d = means.shape
        stacked = covariances.reshape(c * d, d)
        super().__init__(means, lambda W: stacked.dot(W).reshape(c, d, -1))
        self.covariances = covariances
        self.shared = all(np.array_equal(C, covariances[0]) for C in covariances[1:])
        self._traces: dict[int, float] = {}  # by class: `whole` needs what `tightest` has found

    def rivals(self, i: int) -> Floats:
        """S_i + C_i."""
        mean = self.means[i]
        rivals: Floats = self._total + len(self.means) * mean[:, None] * mean
        return rivals

    @cached_property
    def _total(self) -> Floats:
        total: Floats = self._sum(self.covariances) + self.means.T @ self.means
        return total

    def tightest(self, i: int, k: int) -> Floats:
        """(d, k), the directions in which class i is tightest beside the others, best first."""
        ratio, factor = self._compare(i)
        leading = eigh(ratio, subset_by_index=(len(ratio) - k, len(ratio) - 1), check_finite=False)
        directions: Floats = solve_triangular(
            factor, leading[1][:, ::-1], trans="T", lower=True, check_finite=False
        )
        return directions

    def _compare(self, i: int) -> tuple[Floats, Floats]:
        ratio, factor = relative(self.rivals(i), self.covariances[i])
        self._traces[i] = float(ratio.trace())
        return ratio, factor

    def whole(self) -> float:
        """J with all d dimensions."""
        c = len(self.means)
        d = len(self.means.T)
        if self.shared:
            return c * float(
                np.vdot(self.means.T, np.linalg.solve(self.covariances[0], self.means.T))
            )
        for i in set(range(c)) - self._traces.keys():
            self._compare(i)
        return (sum(self._traces.values()) - c * c * d) / 2

    def preconditioner(self, W: Floats) -> Callable[[Floats], Floats]:
        """Inverts the Hessian's leading term, the sum of C_i x A_i W'S_iW A_i, column by column.

        A column that serves a tight class is stiff in a way that whitening by the pooled
        covariance cannot see. This cuts the iterations by up to thirty times.
        """
        *_, precisions, moments = self._project(W)
        stiffness = precisions @ moments @ precisions
        metric = np.linalg.cholesky(W.T @ W)
        axes = metric @ np.linalg.eigh(metric.T @ self._sum(stiffness) @ metric)[1]
        weights = (axes * (stiffness @ axes)).sum(axis=1).T
        inverses = np.array([inverse(each) for each in np.tensordot(weights, self.covariances, 1)])

        def apply(gradient: Floats) -> Floats:
            columns = gradient.reshape(W.shape).dot(axes).T
            step: Floats = (inverses @ columns[:, :, None])[:, :, 0].T.dot(axes.T)
            return step.ravel()

        return apply

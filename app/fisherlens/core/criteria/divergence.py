"""The B-average interclass divergence: the sum over pairs of symmetric Kullback-Leibler."""

from collections.abc import Callable

import numpy as np

from fisherlens.core.arrays import Floats


class Divergence:
    """With the means centred and T the sum of C_j + m_j m_j', the paper's S_i is
    T - C_i + c m_i m_i'. So no S_i is formed, and one product with W serves for each class.
    """

    def __init__(self, means: Floats, covariances_times: Callable[[Floats], Floats]) -> None:
        """`covariances_times` takes W, (d, k), to every C_i W, (c, d, k)."""
        self.means, self.covariances_times = means - means.mean(axis=0), covariances_times
        self._ones = np.ones(len(means))

    @classmethod
    def of(cls, means: Floats, covariances: Floats) -> "Divergence":
        c, d = means.shape
        stacked = covariances.reshape(c * d, d)
        return cls(means, lambda W: stacked.dot(W).reshape(c, d, -1))

    def __call__(self, W: Floats) -> tuple[float, Floats]:
        """J and its gradient."""
        c, k = len(self.means), W.shape[1]
        spread, means = self.covariances_times(W), self.means.dot(W)
        precisions = np.linalg.inv(W.T @ spread)
        total = self._sum(spread) + self.means.T.dot(means)
        moments = (c * means)[:, :, None] * means[:, None, :] + W.T.dot(total)
        weighted = precisions @ moments
        pulls = (precisions @ means[:, :, None])[:, :, 0]
        gradient = total.dot(self._sum(precisions)) + self.means.T.dot(c * pulls)
        gradient -= self._sum(spread @ (weighted @ precisions))
        return (float(np.vdot(precisions, moments)) - c * c * k) / 2, gradient

    def _sum(self, stack: Floats) -> Floats:
        """Over the classes. A product is several times quicker than `sum` on small stacks."""
        total: Floats = self._ones.dot(stack.reshape(len(stack), -1))
        return total.reshape(stack.shape[1:])

"""A Gaussian for each class, and how likely a point is under each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fisherlens.core.numerics.arrays import Floats, blocks

# The share of rows that a log loss allows to follow no Gaussian. Without it, one wild row that
# lies a thousand deviations from its class would outweigh all the others.
STRAYS = 0.01


@dataclass(frozen=True)
class Gaussians:
    priors: Floats  # (c,)
    means: Floats  # (c, k)
    covariances: Floats  # (c, k, k), or (1, k, k) when the classes share one
    calibration: float = 1.0  # the power that the likelihoods are raised to
    prior_power: float = 1.0  # and the priors. Where the two are equal, no prediction changes

    @property
    def shared(self) -> bool:
        return len(self.covariances) == 1

    @cached_property
    def whiteners(self) -> Floats:
        """T for each covariance C, with T'CT = I."""
        inverse: Floats = np.linalg.inv(np.linalg.cholesky(self.covariances))
        return np.ascontiguousarray(inverse.mT)

    @property
    def precisions(self) -> Floats:
        """The inverse of each covariance."""
        return self.whiteners @ self.whiteners.mT

    @cached_property
    def log_determinants(self) -> Floats:
        logs: Floats = -2 * np.log(np.einsum("cii->ci", self.whiteners)).sum(axis=1)
        return logs

    @cached_property
    def log_priors(self) -> Floats:
        return np.log(np.maximum(self.priors, 1e-300))

    @cached_property
    def tempered_log_priors(self) -> Floats:
        return self.prior_power * self.log_priors

    def log_likelihoods(self, Y: Floats) -> Floats:
        """(n, c) for the rows of Y, or (c,) for one row, less a term that all classes share."""
        if self.shared:
            slopes, intercepts = self._linear_rule
            scores: Floats = Y.dot(slopes) + intercepts
            return scores
        distances = self.distances(Y.reshape(-1, Y.shape[-1]).T).T
        return -0.5 * (distances.reshape(*Y.shape[:-1], -1) + self.log_determinants)

    def nearest_and_mean_distance(
        self, Y: Floats, log_likelihoods: Floats
    ) -> tuple[Floats, Floats]:
        """Squared Mahalanobis distances: the least, and the mean over classes by their priors."""
        if self.shared:
            white = Y.dot(self.whiteners[0])
            common = np.vecdot(white, white)
            closeness = log_likelihoods
        else:
            common = 0.0
            closeness = log_likelihoods + self.log_determinants / 2
        # With the classes first, the reduction runs along whole rows.
        closest = np.maximum.reduce(np.ascontiguousarray(closeness.T))
        return common - 2 * closest, common - 2 * closeness.dot(self.priors)

    def distances(self, points: Floats) -> Floats:
        """(c, n) squared Mahalanobis distances, (y - m)' C^-1 (y - m), of (k, n) points.

        With the points as columns, sums over classes and components run along whole rows.
        """
        if self.shared:
            slopes, intercepts = self._linear_rule
            white = self.whiteners[0].T @ points
            distances = (-2 * slopes.T) @ points
            distances += np.einsum("kn,kn->n", white, white)
            distances -= 2 * intercepts[:, None]
            return distances
        c, k = self.means.shape
        points = np.vstack([points, np.ones(points.shape[1])])
        distances = np.empty((c, points.shape[1]))
        for block in blocks(points.shape[1], c * k, at_least=256):
            white = (self._whitening_maps @ points[:, block]).reshape(c, k, -1)
            np.einsum("ckn,ckn->cn", white, white, out=distances[:, block])
        return distances

    @cached_property
    def _linear_rule(self) -> tuple[Floats, Floats]:
        """With one covariance, the classes' log-likelihoods differ by a linear function."""
        means = self.means @ self.whiteners[0]
        return self.whiteners[0] @ means.T, -0.5 * np.einsum("ck,ck->c", means, means)

    @cached_property
    def _whitening_maps(self) -> Floats:
        """(c k, k + 1): one product takes (y, 1) to T'(y - m) for every class."""
        turns = self.whiteners.mT
        maps = np.concatenate([turns, turns @ -self.means[:, :, None]], axis=2)
        return maps.reshape(self.means.size, -1)

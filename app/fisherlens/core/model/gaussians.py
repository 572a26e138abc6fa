"""A Gaussian for each class, and the rule that chooses between them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fisherlens.core.numerics.arrays import Floats, Integers, blocks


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

    @cached_property
    def log_determinants(self) -> Floats:
        logs: Floats = -2 * np.log(np.einsum("cii->ci", self.whiteners)).sum(axis=1)
        return logs

    @cached_property
    def log_priors(self) -> Floats:
        return np.log(np.maximum(self.priors, 1e-300))

    @cached_property
    def _linear_rule(self) -> tuple[Floats, Floats]:
        means = self.means @ self.whiteners[0]
        return self.whiteners[0] @ means.T, -0.5 * np.einsum("ck,ck->c", means, means)

    def log_likelihoods(self, Y: Floats) -> Floats:
        """(n, c), less a term that is the same for all classes."""
        if self.shared:
            slopes, intercepts = self._linear_rule
            return Y @ slopes + intercepts
        distances = np.empty((len(Y), len(self.means)))
        for block in blocks(len(Y), self.means.size):
            Z = (Y[block] - self.means[:, None]) @ self.whiteners
            distances[block] = np.einsum("cnk,cnk->nc", Z, Z)
        distances += self.log_determinants
        distances *= -0.5
        return distances

    def scores(self, Y: Floats) -> Floats:
        """(n, c) log posteriors, less a term that is the same for all classes."""
        return self.calibration * self.log_likelihoods(Y) + self.prior_power * self.log_priors

    def classify(self, Y: Floats) -> Integers:
        """(n,), the likeliest class of each row."""
        places = np.empty(len(Y), np.intp)
        for block in blocks(len(Y), len(self.priors), at_least=256):
            places[block] = self.scores(Y[block]).argmax(axis=1)
        return places

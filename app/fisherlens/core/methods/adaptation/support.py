"""How well a set of classes describes rows that have no labels.

The likelihood that EM climbs cannot tell. It rises when one class is laid over the whole scene, and
when the classes are stretched over noise or over covers that the source never saw.
"""

import math
from functools import cached_property

import numpy as np

from fisherlens.core.methods.adaptation.em import ROUGH_TOL
from fisherlens.core.methods.adaptation.prior import rows_for_priors
from fisherlens.core.methods.adaptation.scene import Scene
from fisherlens.core.methods.adaptation.stacks import overall, relative_size
from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.numerics.arrays import Floats
from fisherlens.core.numerics.linalg import times

_FREEDOM = 5  # of Student's t. With such tails, the rows of an unseen cover count for little


class Support:
    """The rows' mean log-likelihood under the classes, less that under one class fitted to them.

    It is positive where the rows fall into these classes, and about 0 at best where one class
    covers them all. No affine map of rows and classes alters it, so it compares projections too.
    """

    def __init__(self, classes: Gaussians, scene: Scene) -> None:
        self._mixture = _StudentMixture(classes, scene)
        self._baseline = _StudentMixture(_one_class(classes, scene), scene).climb()
        self._hold = rows_for_priors(classes, scene) / scene.total

    @cached_property
    def fixed(self) -> float:
        """At the classes' own priors."""
        return self._mixture.climb() - self._baseline

    @cached_property
    def held(self) -> float:
        """At new priors, which the source's hold back as they do in a fit."""
        return self._mixture.climb(self._hold) - self._baseline

    @cached_property
    def free(self) -> float:
        """At the likeliest priors."""
        return self._mixture.climb(0) - self._baseline


def _one_class(classes: Gaussians, scene: Scene) -> Gaussians:
    """The classes lend it k rows, or the covariance of a small scene would be singular."""
    middle, spread = overall(classes, classes.priors)
    lent = len(middle) / (len(middle) + len(scene))
    covariance = (1 - lent) * scene.covariance + lent * relative_size(scene, spread) * spread
    return Gaussians(np.ones(1), scene.mean[None], covariance[None])


class _StudentMixture:
    """The classes as t distributions, which may widen together and close in on their middle.

    Beside the rows that a model was fitted to, new rows do both even if nothing has changed.
    """

    def __init__(self, classes: Gaussians, scene: Scene) -> None:
        self.classes = classes
        self.weights = scene.weights / scene.total
        middle = classes.priors @ classes.means
        spokes = classes.means - middle
        points = (scene.rows - middle).T
        forces = times(classes.precisions, spokes)
        centred = Gaussians(classes.priors, np.zeros_like(spokes), classes.covariances)
        # With the spokes scaled by r, the squared distances are radii - 2 r along + r^2 lengths.
        self.radii = centred.distances(points)
        self.along = forces @ points
        self.lengths = np.einsum("ck,ck->c", forces, spokes)

    def climb(self, hold: float | None = None) -> float:
        """By EM, the best mean log-likelihood but for a constant.

        The classes' priors count for the share `hold` of the rows. Without it, they stay fixed.
        """
        classes = self.classes
        k = classes.means.shape[1]
        log_priors = classes.log_priors
        distances = self._distances(reach=1.0)
        width = 1.0
        value = -math.inf
        while True:
            tails = 1 + distances / (width * _FREEDOM)
            heights = log_priors - (classes.log_determinants + k * math.log(width)) / 2
            shares = heights[:, None] - (_FREEDOM + k) / 2 * np.log(tails)
            top = shares.max(axis=0)
            shares = np.exp(shares - top)
            densities = shares.sum(axis=0)
            penalty = (hold or 0) * classes.priors @ (classes.log_priors - log_priors)
            last = value
            value = float(self.weights @ (top + np.log(densities)) - penalty)
            if not value - last > ROUGH_TOL:
                return value
            shares *= self.weights / densities
            if hold is not None:
                priors = (shares.sum(axis=1) + hold * classes.priors) / (1 + hold)
                log_priors = np.log(np.maximum(priors, np.finfo(float).tiny))
            shares /= tails
            distances = self._distances(self._best_reach(shares))
            width = max(float(np.vdot(shares, distances) / (k * shares.sum())), 1.0)

    def _best_reach(self, shares: Floats) -> float:
        stiffness = float(shares.sum(axis=1) @ self.lengths)
        return min(max(float(np.vdot(shares, self.along)) / stiffness, 0), 1) if stiffness else 1

    def _distances(self, reach: float) -> Floats:
        distances: Floats = self.radii - 2 * reach * self.along
        distances += reach**2 * self.lengths[:, None]
        return np.maximum(distances, 0, out=distances)

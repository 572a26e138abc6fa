"""How well a set of classes describes rows that have no labels.

The likelihood that EM climbs cannot tell. It rises when one class is laid over the whole scene, and
when the classes are stretched over noise or over covers that the source never saw.
"""

import math
from typing import NamedTuple

import numpy as np

from fisherlens.core.methods.adaptation.prior import rows_for_priors
from fisherlens.core.methods.adaptation.scene import Scene
from fisherlens.core.methods.adaptation.stacks import overall, relative_size
from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.numerics.arrays import Floats
from fisherlens.core.numerics.linalg import times

_FREEDOM = 5  # of Student's t. With such tails, the rows of an unseen cover count for little
_TOL = 2e-3  # a tenth of the least margin that a choice turns on


class Support(NamedTuple):
    """The rows' mean log-likelihood under the classes, less that under one class fitted to them.

    It is positive where the rows fall into these classes, and about 0 at best where one class
    covers them all. No affine map of rows and classes alters it, so it compares projections too.
    """

    fixed_priors: float
    free_priors: float


def support(classes: Gaussians, scene: Scene) -> Support:
    middle, spread = overall(classes, classes.priors)
    # The classes lend k rows, or the covariance of a small scene would be singular.
    lent = len(middle) / (len(middle) + len(scene))
    covariance = (1 - lent) * scene.covariance + lent * relative_size(scene, spread) * spread
    single = Gaussians(np.ones(1), scene.mean[None], covariance[None])
    baseline = _StudentMixture(single, scene).climb(frees_priors=False)
    mixture = _StudentMixture(classes, scene)
    return Support(
        fixed_priors=mixture.climb(frees_priors=False) - baseline,
        free_priors=mixture.climb(frees_priors=True) - baseline,
    )


class _StudentMixture:
    """The classes as t distributions, which may widen together and close in on their middle.

    New rows do both, beside the rows that a model was fitted to, even if nothing has changed.
    """

    def __init__(self, classes: Gaussians, scene: Scene) -> None:
        self.classes = classes
        self.weights = scene.weights / scene.total
        self.lent = rows_for_priors(classes, scene) / scene.total
        middle = classes.priors @ classes.means
        spokes = classes.means - middle
        points = (scene.rows - middle).T
        forces = times(classes.precisions, spokes)
        centred = Gaussians(classes.priors, np.zeros_like(spokes), classes.covariances)
        # With the spokes scaled by r, the squared distances are radii - 2 r along + r^2 lengths.
        self.radii = centred.distances(points)
        self.along = forces @ points
        self.lengths = np.einsum("ck,ck->c", forces, spokes)

    def climb(self, *, frees_priors: bool) -> float:
        """The best mean log-likelihood but for a constant, by EM."""
        classes = self.classes
        k = classes.means.shape[1]
        log_priors = classes.log_priors
        reach = 1.0
        width = 1.0
        distances = self._distances(reach)
        value = -math.inf
        while True:
            tails = 1 + distances / (width * _FREEDOM)
            heights = log_priors - (classes.log_determinants + k * math.log(width)) / 2
            shares = heights[:, None] - (_FREEDOM + k) / 2 * np.log(tails)
            top = shares.max(axis=0)
            shares = np.exp(shares - top)
            densities = shares.sum(axis=0)
            penalty = self.lent * classes.priors @ (classes.log_priors - log_priors)
            last = value
            value = float(self.weights @ (top + np.log(densities)) - penalty)
            if not value - last > _TOL:
                return value
            shares *= self.weights / densities
            if frees_priors:
                priors = (shares.sum(axis=1) + self.lent * classes.priors) / (1 + self.lent)
                log_priors = np.log(np.maximum(priors, np.finfo(float).tiny))
            shares /= tails
            if stiffness := shares.sum(axis=1) @ self.lengths:
                reach = float(np.clip(np.vdot(shares, self.along) / stiffness, 0, 1))
            distances = self._distances(reach)
            width = max(float(np.vdot(shares, distances) / (k * shares.sum())), 1.0)

    def _distances(self, reach: float) -> Floats:
        distances = self.radii - 2 * reach * self.along
        distances += reach**2 * self.lengths[:, None]
        return np.maximum(distances, 0, out=distances)

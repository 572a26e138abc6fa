"""`form="full"`: any affine map of the projected space.

The paper's equation for A diverges if it is iterated. Each step here climbs the expected
log-likelihood over the inverse map z = B x + v instead, where it is a quadratic plus log |det B|.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fisherlens.core.errors import InvalidInput
from fisherlens.core.methods.adaptation.family import Change, Family, Member, Rule, tempered
from fisherlens.core.methods.adaptation.mixture import Moments
from fisherlens.core.methods.adaptation.scene import Scene
from fisherlens.core.methods.adaptation.stacks import overall, pooled, relative_size
from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.model.model import Model
from fisherlens.core.numerics.arrays import Floats
from fisherlens.core.numerics.linalg import rank, times
from fisherlens.core.solvers.lbfgs import minimise

_INNER_STEPS = 12
_LEAST_SPREAD = 0.01  # of the average variance, for a scene that is flat in some direction


@dataclass(frozen=True)
class Affine(Family):
    rule: Gaussians  # the source's classes as they predict; `base` may be wider

    @cached_property
    def _metric(self) -> tuple[Floats, Floats]:
        """T and its inverse, which make the classes' average covariance I. The prior acts there."""
        whitener = pooled(self.base).whiteners[0].T
        return whitener, np.asarray(np.linalg.inv(whitener), float)

    def matched(self, scene: Scene, priors: Floats) -> Member:
        """Of the maps that match the moments, the one that turns the space least."""
        T, back = self._metric
        mean, spread = overall(self.base, priors)
        floor = _LEAST_SPREAD * relative_size(scene, spread) * spread
        wanted = T @ (scene.covariance + floor) @ T.T
        root = _root(T @ spread @ T.T)
        inverse = np.linalg.inv(root)
        A = back @ inverse @ _root(root @ wanted @ root) @ inverse @ T
        return self.member(A, scene.mean - A @ mean)

    def improve(self, estimate: Member, moments: Moments) -> Member:
        assert moments.scatter is not None
        scatter = moments.scatter
        totals = moments.totals
        n = moments.totals.sum()
        centre = totals @ moments.means / n
        inverses = self.base.precisions
        back = self._metric[1]
        gaps = moments.means - centre
        # Steps are taken between the scene's and the source's whitened spaces, where J is round.
        spread = (scatter.sum(axis=0) + (gaps.T * totals) @ gaps) / n
        spread += _LEAST_SPREAD * estimate.mixture.covariances.mean(axis=0)
        ahead = np.linalg.inv(np.linalg.cholesky(spread))
        first = np.linalg.inv(estimate.A)

        def unpack(step: Floats) -> tuple[Floats, Floats]:
            move = back @ step
            return first + move[:, :-1] @ ahead, first @ (centre - estimate.b) + move[:, -1]

        def objective(step: Floats) -> tuple[float, Floats]:
            B, image = unpack(step)  # the image of the centre
            errors = gaps @ B.T + image - self.base.means
            forces = totals[:, None] * times(inverses, errors)
            strain = (inverses @ B @ scatter).sum(axis=0)
            penalty, by_B, by_v = self._penalty_and_slopes(B, image - B @ centre)
            misfit = np.vdot(B, strain) + np.vdot(errors, forces)
            value = np.linalg.slogdet(B)[1] - (misfit / 2 + penalty) / n
            slope = n * np.linalg.inv(B).T - strain - forces.T @ gaps - by_B
            slope += np.outer(by_v, centre)
            gradient = np.column_stack([slope @ ahead.T, -forces.sum(axis=0) - by_v])
            return float(value), back.T @ gradient / n

        start = np.zeros((len(centre), len(centre) + 1))
        found = minimise(objective, start, max_iter=_INNER_STEPS, tol=1e-9, maximise=True)
        B, image = unpack(found.point)
        A = np.asarray(np.linalg.inv(B), float)
        return self.member(A, centre - A @ image)

    def penalty(self, estimate: Member) -> float:
        B = np.asarray(np.linalg.inv(estimate.A), float)
        return self._penalty_and_slopes(B, -B @ estimate.b)[0]

    def carry(self, source: Model, estimate: Member) -> Rule:
        moved = replace(self, base=self.rule).member(estimate.A, estimate.b)
        gaussians = tempered(moved.with_priors(estimate.mixture.priors).mixture, self.rule)
        return Rule(source.W, source.center, gaussians, Change("full", estimate.A, estimate.b))

    def _penalty_and_slopes(self, B: Floats, v: Floats) -> tuple[float, Floats, Floats]:
        """The penalty, and its derivatives in B and v."""
        T, back = self._metric
        turn = T @ B @ back - self.unchanged.A
        move = T @ v
        gains = self.prior.gains * math.sqrt(len(v))
        shift = self.prior.shift
        penalty = (gains * np.vdot(turn, turn) + shift * move @ move) / 2
        return float(penalty), gains * T.T @ turn @ back.T, shift * T.T @ move


def check_spread(scene: Scene) -> None:
    if rank(scene.covariance) < len(scene.covariance):
        raise InvalidInput(
            "singular_covariance",
            "The new rows are flat in some direction of the projection, so with shrinkage 0 the "
            "likelihood has no maximum. Leave shrinkage at auto, or choose another form.",
        )


def _root(covariance: Floats) -> Floats:
    values, vectors = np.linalg.eigh(covariance)
    root: Floats = (vectors * np.sqrt(np.maximum(values, 1e-16 * values[-1]))) @ vectors.T
    return root

"""Expectation-maximisation over a family, and the choice of where to start it."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fisherlens.core.methods.adaptation.family import Family, Member
from fisherlens.core.methods.adaptation.mixture import Moments, expect
from fisherlens.core.methods.adaptation.scene import Scene
from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.progress import SILENT, Observer
from fisherlens.core.result import StopReason
from fisherlens.core.solvers.loop import Iterate, Iterates, Solution, run

_SCREENING_ROWS = 500
_LEAD = 0.25  # in J: what another start must gain over the first, which is the cautious one
_ROUNDS = ((4, 6), (8, 2), (24, 1))  # iterations, and how many starts go on


class Maximum(NamedTuple):
    estimate: Member
    solution: Solution


@dataclass(frozen=True)
class EM:
    family: Family
    scene: Scene  # in the family's space
    frees_priors: bool = True
    frees_classes: bool = True

    def run(self, start: Member, max_iter: int, tol: float, observer: Observer = SILENT) -> Maximum:
        """J is the mean log-likelihood less the penalty. It stops when J gains less than `tol`."""
        estimate = start
        J, moments = self._evaluate(estimate)

        def iterates() -> Iterates:
            nonlocal estimate, J, moments
            gain = math.inf
            while True:
                yield Iterate(estimate.b, J, math.nan, gain)
                following = self._improve(estimate, moments)
                next_J, next_moments = self._evaluate(following)
                if not next_J >= J:  # nothing but rounding is left
                    return StopReason.CONVERGED
                estimate = following
                gain = next_J - J
                J = next_J
                moments = next_moments

        solution = run(iterates(), max_iter=max_iter, tol=tol, report=observer.step)
        norm = _distance(estimate.mixture, self._improve(estimate, moments).mixture)
        return Maximum(estimate, solution._replace(gradient_norm=norm))

    def best_start(self, starts: list[Member]) -> Member:
        """Races the starts on a few rows, and drops the slowest after each round."""
        trial = replace(self, scene=self.scene.thinned(_SCREENING_ROWS))
        runners = [(start, start) for start in starts]
        for iterations, survivors in _ROUNDS:
            if len(runners) > 1:
                ends = [(start, trial.run(now, iterations, 1e-4)) for start, now in runners]
                ends.sort(key=lambda end: -end[1].solution.value - _LEAD * (end[0] is starts[0]))
                runners = [(start, maximum.estimate) for start, maximum in ends[:survivors]]
        return runners[0][0]

    def _evaluate(self, estimate: Member) -> tuple[float, Moments]:
        family = self.family
        mixture = estimate.mixture
        moments = expect(mixture, self.scene, scatter=self.frees_classes and family.needs_scatter)
        penalty = family.penalty(estimate) if self.frees_classes else 0.0
        if self.frees_priors and family.prior.priors:
            surprise = family.base.priors @ (family.base.log_priors - mixture.log_priors)
            penalty += family.prior.priors * float(surprise)
        return (moments.log_likelihood - penalty) / self.scene.total, moments

    def _improve(self, estimate: Member, moments: Moments) -> Member:
        priors = estimate.mixture.priors
        if self.frees_priors:
            rows = moments.totals + self.family.prior.priors * self.family.base.priors
            priors = rows / rows.sum()
        if self.frees_classes:
            estimate = self.family.improve(estimate, moments)
        return estimate.with_priors(priors)


def _distance(old: Gaussians, new: Gaussians) -> float:
    """The length of a step in Fisher's metric. For a step of EM, it is the gradient's length."""
    T = old.whiteners
    moves = ((new.means - old.means)[:, None] @ T)[:, 0]
    strains = T.mT @ (new.covariances - old.covariances) @ T
    squares = (moves**2).sum(axis=1) + (strains**2).sum(axis=(1, 2)) / 2
    shifts = 4 * (np.sqrt(new.priors) - np.sqrt(old.priors)) ** 2
    return math.sqrt(new.priors @ squares + shifts.sum())

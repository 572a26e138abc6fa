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
from fisherlens.core.solvers.loop import Iterate, Iterates, Run, Solution, run
from fisherlens.core.solvers.multistart import Round, race

_SCREENING_ROWS = 500
_LEAD = 0.25  # in J: what another start must gain over the first, which is the cautious one
_ROUNDS = (Round(4, survivors=3), Round(16, survivors=1))
ROUGH_TOL = 1e-3  # in J: enough to tell starts or plans apart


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
        ascent = _Ascent(self, start)
        solution = run(ascent.iterates(), max_iter=max_iter, tol=tol, report=observer.step)
        following = self.maximise(ascent.estimate, ascent.moments)
        norm = _distance(ascent.estimate.mixture, following.mixture)
        return Maximum(ascent.estimate, solution._replace(gradient_norm=norm))

    def best_start(self, starts: list[Member]) -> Member:
        """The winner of a race on a few rows, as far as it has come."""
        trial = replace(self, scene=self.scene.thinned(_SCREENING_ROWS))
        ascents = [_Ascent(trial, start) for start in starts]
        runs = (Run(ascent.iterates(), ROUGH_TOL) for ascent in ascents)
        winner, _ = race(runs, _ROUNDS, maximise=True, head_start=_LEAD)
        return ascents[winner].estimate

    def expect(self, estimate: Member) -> tuple[float, Moments]:
        """The expectation step, and J."""
        family = self.family
        mixture = estimate.mixture
        moments = expect(mixture, self.scene, scatter=self.frees_classes and family.needs_scatter)
        penalty = family.penalty(estimate) if self.frees_classes else 0.0
        if self.frees_priors and family.prior.priors:
            surprise = family.base.priors @ (family.base.log_priors - mixture.log_priors)
            penalty += family.prior.priors * float(surprise)
        return (moments.log_likelihood - penalty) / self.scene.total, moments

    def maximise(self, estimate: Member, moments: Moments) -> Member:
        priors = estimate.mixture.priors
        if self.frees_priors:
            rows = moments.totals + self.family.prior.priors * self.family.base.priors
            priors = rows / rows.sum()
        if self.frees_classes:
            estimate = self.family.improve(estimate, moments)
        return estimate.with_priors(priors)


class _Ascent:
    """The latest estimate of one run, and its moments."""

    def __init__(self, em: EM, start: Member) -> None:
        self.em = em
        self.estimate = start
        self.J, self.moments = em.expect(start)

    def iterates(self) -> Iterates:
        gain = math.inf
        while True:
            yield Iterate(self.estimate.b, self.J, math.nan, gain)
            estimate = self.em.maximise(self.estimate, self.moments)
            J, moments = self.em.expect(estimate)
            gain = J - self.J
            if not gain >= 0:  # nothing but rounding is left
                return StopReason.CONVERGED
            self.estimate = estimate
            self.J = J
            self.moments = moments


def _distance(old: Gaussians, new: Gaussians) -> float:
    """The length of a step in Fisher's metric. For a step of EM, it is the gradient's length."""
    T = old.whiteners
    moves = ((new.means - old.means)[:, None] @ T)[:, 0]
    strains = T.mT @ (new.covariances - old.covariances) @ T
    squares = (moves**2).sum(axis=1) + (strains**2).sum(axis=(1, 2)) / 2
    shifts = 4 * (np.sqrt(new.priors) - np.sqrt(old.priors)) ** 2
    return math.sqrt(new.priors @ squares + shifts.sum())

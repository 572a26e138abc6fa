"""`mlse`: each class has a mean and a covariance of its own to estimate.

The prior draws the means toward the source's after one common move, which is estimated too: a shift
b, and a scaling about their middle, kept as A. Classes that move together are far safer to follow
than one that moves alone.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fisherlens.core.methods.adaptation.family import Member, Rule, tempered
from fisherlens.core.methods.adaptation.mixture import Moments
from fisherlens.core.methods.adaptation.shift import Shift
from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.model.model import Model
from fisherlens.core.numerics.arrays import Floats
from fisherlens.core.numerics.linalg import times
from fisherlens.core.options.adaptation import Part

_EMPTY = 1e-6  # rows
_COLLAPSED = 1e-6  # of the source's variance, in some direction


@dataclass(frozen=True)
class Estimation(Shift):
    free: frozenset[Part]

    @property
    def needs_scatter(self) -> bool:
        return "covariances" in self.free

    @cached_property
    def _spokes(self) -> Floats:
        spokes: Floats = self.base.means - self.base.priors @ self.base.means
        return spokes

    @cached_property
    def _reach_stiffness(self) -> float:
        lengths = np.vdot(self._spokes, times(self.base.precisions, self._spokes))
        return self.prior.reach * (float(lengths) / len(self._spokes) + 1)

    def improve(self, estimate: Member, moments: Moments) -> Member:
        if "means" in self.free:
            estimate = self._with_means(estimate, moments)
        if "covariances" in self.free:
            estimate = self._with_covariances(estimate, moments)
        return estimate

    def penalty(self, estimate: Member) -> float:
        """As if the source lent each class some rows, and these had to be explained too."""
        if not self.prior.means:
            return 0.0
        mixture = estimate.mixture
        inverses = estimate.mixture.precisions
        gaps = mixture.means - self._expected(estimate)
        doubled = self.prior.means * np.vdot(gaps, times(inverses, gaps))
        doubled += self._reach_stiffness * (estimate.A[0, 0] - 1) ** 2
        if "covariances" in self.free:
            growth = (mixture.log_determinants - self.base.log_determinants).sum()
            surplus = np.vdot(inverses, self.base.covariances - mixture.covariances)
            doubled += self.prior.covariances * (surplus + growth)
        return super().penalty(estimate) + float(doubled) / 2

    def carry(self, source: Model, estimate: Member) -> Rule:
        # Covariances that were measured on the new rows are not the source's overconfident ones.
        mixture = estimate.mixture
        gaussians = mixture if "covariances" in self.free else tempered(mixture, self.base)
        return Rule(source.W, source.center, gaussians, free=self.free)

    def _expected(self, estimate: Member) -> Floats:
        """The means after the common move alone."""
        means: Floats = self.base.means + (estimate.A[0, 0] - 1) * self._spokes + estimate.b
        return means

    def _with_means(self, estimate: Member, moments: Moments) -> Member:
        totals = moments.totals[:, None]
        lent = self.prior.means
        mixture = estimate.mixture
        if lent:
            own = totals / (totals + lent)
            estimate = self._moved_together(estimate, moments.means, lent * own)
            means = own * moments.means + (1 - own) * self._expected(estimate)
        else:
            means = np.where(totals > _EMPTY, moments.means, mixture.means)
        return estimate._replace(mixture=Gaussians(mixture.priors, means, mixture.covariances))

    def _moved_together(self, estimate: Member, means: Floats, weights: Floats) -> Member:
        """Least squares in two steps: the shift is taken out of both gaps and spokes first."""
        inverses = estimate.mixture.precisions
        gaps = means - self.base.means
        spokes = self._spokes
        shift, lean = (self._common_move(v, weights[:, 0], inverses) for v in (gaps, spokes))
        forces = weights * times(inverses, spokes)
        resistance = np.vdot(forces, spokes - lean) + self._reach_stiffness
        growth = np.vdot(forces, gaps - shift) / resistance
        return estimate._replace(A=(1 + growth) * self.unchanged.A, b=shift - growth * lean)

    def _with_covariances(self, estimate: Member, moments: Moments) -> Member:
        assert moments.scatter is not None
        totals = moments.totals[:, None, None]
        prior = self.prior
        mixture = estimate.mixture
        scatter = moments.scatter + totals * _outer(moments.means - mixture.means)
        if prior.means:
            scatter += prior.means * _outer(mixture.means - self._expected(estimate))
            scatter += prior.covariances * self.base.covariances
        covariances = scatter / (totals + prior.covariances)
        # A class that closes in on a few rows would make J unbounded, so it keeps its last shape.
        margins = covariances - _COLLAPSED * self.base.covariances
        sound = totals + prior.covariances > _EMPTY
        try:
            np.linalg.cholesky(margins)
        except np.linalg.LinAlgError:
            sound &= np.linalg.eigvalsh(margins)[:, :1, None] > 0
        covariances = np.where(sound, covariances, mixture.covariances)
        return estimate._replace(mixture=Gaussians(mixture.priors, mixture.means, covariances))


class LooseShift(Estimation):
    """`form="shift"` by default: the move that the classes share when each may also move a little.

    The likeliest rigid shift follows the largest class alone, or puts one class on the whole scene.
    """

    def carry(self, source: Model, estimate: Member) -> Rule:
        shifted = self._moved(estimate.b).with_priors(estimate.mixture.priors)
        return Shift.carry(self, source, shifted)


def _outer(vectors: Floats) -> Floats:
    return vectors[:, :, None] * vectors[:, None, :]

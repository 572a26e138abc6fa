"""`form="diagonal"`: a gain and an offset for each original feature, as haze acts on bands."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from fisherlens.core.errors import InvalidInput
from fisherlens.core.methods.adaptation.family import Change, Family, Member, Rule, tempered
from fisherlens.core.methods.adaptation.mixture import Moments
from fisherlens.core.methods.adaptation.scene import Scene
from fisherlens.core.methods.adaptation.source_classes import shrunk_original
from fisherlens.core.methods.adaptation.stacks import blend, overall
from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.model.model import Model
from fisherlens.core.numerics.arrays import Booleans, Floats
from fisherlens.core.numerics.linalg import add_to_diagonal, times

_NEWTON_STEPS = 50
_OTHER_UNITS = 3.0  # a spread that differs by more than this factor is not the weather's doing


@dataclass(frozen=True)
class Bands:
    """The features that vary in both source and scene, as (x - origin) / scale."""

    used: Booleans  # (d,)
    origin: Floats  # (d,), the scene's mean
    ratios: Floats  # by used feature, the scene's deviation over the source's

    @classmethod
    def of(cls, scene: Scene, source: Model) -> Self:
        assert source.original is not None
        X = scene.sample.X[scene.index]
        used = (source.scale > 0) & (np.ptp(X, axis=0) > 0)
        spread = np.sqrt(overall(source.original, source.original.priors)[1].diagonal()[used])
        with np.errstate(over="ignore"):  # `Scene.through` refuses such rows
            return cls(used, X.mean(axis=0), X.std(axis=0)[used] / spread)

    def matching(self, source: Model) -> tuple[Floats, Floats]:
        """The W and center that give each feature of the scene the source's mean and spread."""
        assert source.original is not None
        gains = np.ones(len(self.used))
        gains[self.used] = self.ratios
        mean = source.original.priors @ source.original.means
        return source.W / gains[:, None], self.origin - gains * (mean - source.center)

    def view(self, scene: Scene, source: Model) -> Scene:
        if not self.used.any():
            raise InvalidInput(
                "constant_features",
                "No feature varies in the new rows, so there is no gain to estimate. "
                "Give more rows, or set form to 'shift'.",
            )
        W = np.eye(len(self.used))[:, self.used] / source.scale[self.used]
        return scene.through(W, source.center)

    def classes(self, source: Model) -> Gaussians:
        original = shrunk_original(source)
        used = self.used
        scale = source.scale[self.used]
        covariances = original.covariances[:, used][:, :, used] / np.outer(scale, scale)
        means = (original.means - source.center)[:, used] / scale
        return Gaussians(original.priors, means, covariances)


@dataclass(frozen=True)
class Gains(Family):
    bands: Bands
    projected: Gaussians  # the source's classes in its projection, where predictions are made

    @cached_property
    def _usual(self) -> Floats:
        """The gains that the prior draws toward: 1, unless the units have plainly changed."""
        ratios = self.bands.ratios
        plain = (ratios < 1 / _OTHER_UNITS) | (ratios > _OTHER_UNITS)
        return np.where(plain, ratios, 1.0)

    @cached_property
    def _precisions(self) -> Floats:
        return self.base.precisions

    def member(self, A: Floats, b: Floats) -> Member:
        gains = A.diagonal()
        covariances = self.base.covariances * np.outer(gains, gains)
        return Member(Gaussians(self.base.priors, self.base.means * gains + b, covariances), A, b)

    def matched(self, scene: Scene, priors: Floats) -> Member:
        mean, spread = overall(self.base, priors)
        gains = np.sqrt(scene.covariance.diagonal() / spread.diagonal())
        gains = np.maximum(gains, self._usual / _OTHER_UNITS)
        return self.member(np.diag(gains), scene.mean - gains * mean)

    def improve(self, estimate: Member, moments: Moments) -> Member:
        """With z = u (x - centre) + v, the best v is linear in u, and what is left is concave."""
        assert moments.scatter is not None
        inverses = self._precisions
        n = moments.totals.sum()
        shares = moments.totals / n
        prior = self.prior.gains / n
        centre = shares @ moments.means
        gaps = moments.means - centre
        targets = times(inverses, self.base.means)
        weighted = shares[:, None] * gaps
        coupling = np.einsum("ci,cij->ij", weighted, inverses)
        curvature = np.einsum("cij,cij->ij", inverses, moments.scatter) / n
        curvature += np.einsum("ci,cij,cj->ij", weighted, inverses, gaps)
        add_to_diagonal(curvature, prior * self._usual**2)
        slope = np.einsum("ci,ci->i", weighted, targets) + prior * self._usual
        offsets = np.linalg.solve(
            blend(shares, inverses), np.column_stack([coupling.T, shares @ targets])
        )
        curvature -= coupling @ offsets[:, :-1]
        slope -= coupling @ offsets[:, -1]
        u = _newton(curvature, slope, 1 / estimate.A.diagonal())
        return self.member(np.diag(1 / u), centre - (offsets[:, -1] - offsets[:, :-1] @ u) / u)

    def penalty(self, estimate: Member) -> float:
        excess = self._usual / estimate.A.diagonal() - 1
        return self.prior.gains * float(excess @ excess) / 2

    def carry(self, source: Model, estimate: Member) -> Rule:
        """The correction goes into W and center, so new rows land where the source's did."""
        assert source.original is not None
        used = self.bands.used
        priors = estimate.mixture.priors
        gains = np.ones(len(used))
        gains[used] = estimate.A.diagonal()
        # A feature that is stuck in the new scene is read as the classes' average.
        center = source.center + self.bands.origin - priors @ source.original.means
        center[used] = source.center[used] + estimate.b * source.scale[used]
        change = Change("diagonal", np.diag(gains), center - gains * source.center)
        gaussians = tempered(replace(self.projected, priors=priors), self.projected)
        return Rule(source.W / gains[:, None], center, gaussians, change)


def _newton(curvature: Floats, slope: Floats, u: Floats) -> Floats:
    """Maximises sum(log u) + slope u - u'Cu/2. This damping never loses, and keeps u positive."""
    for _ in range(_NEWTON_STEPS):
        gradient = 1 + u * (slope - curvature @ u)  # in relative changes of u
        hessian = curvature * np.outer(u, u)
        add_to_diagonal(hessian, 1.0)
        step = np.linalg.solve(hessian, gradient)
        decrement = math.sqrt(max(float(gradient @ step), 0))
        u = u * (1 + step / (1 + decrement))
        if decrement < 1e-5:
            break
    return u

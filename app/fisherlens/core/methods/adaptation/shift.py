"""`form="shift"`: every class moves by the same b."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fisherlens.core.methods.adaptation.family import Family, Member, affine_fields, tempered
from fisherlens.core.methods.adaptation.mixture import Moments
from fisherlens.core.methods.adaptation.scene import Scene
from fisherlens.core.methods.adaptation.stacks import blend, pooled, precisions, times
from fisherlens.core.model.model import Model
from fisherlens.core.numerics.arrays import Floats
from fisherlens.core.training.fit import Fit


@dataclass(frozen=True)
class Shift(Family):
    @property
    def needs_scatter(self) -> bool:
        return False

    @cached_property
    def _stiffness(self) -> Floats:
        stiffness: Floats = self.prior.shift * precisions(pooled(self.base))[0]
        return stiffness

    def matched(self, scene: Scene, priors: Floats) -> Member:
        return self._moved(scene.mean - priors @ self.base.means)

    def improve(self, estimate: Member, moments: Moments) -> Member:
        gaps = moments.means - self.base.means
        return self._moved(self._common_move(gaps, moments.totals, precisions(estimate.mixture)))

    def penalty(self, estimate: Member) -> float:
        return float(estimate.b @ self._stiffness @ estimate.b) / 2

    def carry(self, source: Model, estimate: Member) -> Fit:
        fields = affine_fields("shift", "projection", estimate.A, estimate.b)
        gaussians = tempered(estimate.mixture, self.base)
        return Fit(source.W, source.center, gaussians, None, fields)

    def _common_move(self, gaps: Floats, weights: Floats, inverses: Floats) -> Floats:
        """The one vector that is closest to each class's gap, by generalised least squares."""
        force = weights @ times(inverses, gaps)
        return np.asarray(np.linalg.solve(blend(weights, inverses) + self._stiffness, force), float)

    def _moved(self, b: Floats) -> Member:
        return Member(replace(self.base, means=self.base.means + b), self.unchanged.A, b)

"""`form="shift"`: every class moves by the same b."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fisherlens.core.methods.adaptation.family import Change, Family, Member, Rule, tempered
from fisherlens.core.methods.adaptation.mixture import Moments
from fisherlens.core.methods.adaptation.scene import Scene
from fisherlens.core.methods.adaptation.stacks import blend, pooled
from fisherlens.core.model.model import Model
from fisherlens.core.numerics.arrays import Floats
from fisherlens.core.numerics.linalg import times


@dataclass(frozen=True)
class Shift(Family):
    @property
    def needs_scatter(self) -> bool:
        return False

    @cached_property
    def _stiffness(self) -> Floats:
        stiffness: Floats = self.prior.shift * pooled(self.base).precisions[0]
        return stiffness

    def matched(self, scene: Scene, priors: Floats) -> Member:
        return self._moved(scene.mean - priors @ self.base.means)

    def improve(self, estimate: Member, moments: Moments) -> Member:
        gaps = moments.means - self.base.means
        return self._moved(self._common_move(gaps, moments.totals, estimate.mixture.precisions))

    def penalty(self, estimate: Member) -> float:
        return float(estimate.b @ self._stiffness @ estimate.b) / 2

    def carry(self, source: Model, estimate: Member) -> Rule:
        gaussians = tempered(estimate.mixture, self.base)
        return Rule(source.W, source.center, gaussians, Change("shift", estimate.A, estimate.b))

    def _common_move(self, gaps: Floats, weights: Floats, inverses: Floats) -> Floats:
        """The one vector that is closest to each class's gap, by generalised least squares."""
        force = weights @ times(inverses, gaps)
        return np.asarray(np.linalg.solve(blend(weights, inverses) + self._stiffness, force), float)

    def _moved(self, b: Floats) -> Member:
        return Member(replace(self.base, means=self.base.means + b), self.unchanged.A, b)

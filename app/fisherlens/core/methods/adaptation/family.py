"""What `mlse` and the forms of `mlest` have in common: a family of mixtures around the source."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from fisherlens.core.methods.adaptation.mixture import Moments
from fisherlens.core.methods.adaptation.prior import SourcePrior
from fisherlens.core.methods.adaptation.scene import Scene
from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.model.model import Model
from fisherlens.core.numerics.arrays import Floats
from fisherlens.core.options.adaptation import Form, Part


class Member(NamedTuple):
    """One member of a family."""

    mixture: Gaussians
    A: Floats  # the change that the classes share: x = A y + b
    b: Floats

    def with_priors(self, priors: Floats) -> Member:
        mixture = Gaussians(priors, self.mixture.means, self.mixture.covariances)
        return Member(mixture, self.A, self.b)


class Change(NamedTuple):
    """What `mlest` reports: new = A old + b."""

    form: Form
    A: Floats
    b: Floats

    @property
    def space(self) -> Literal["features", "projection"]:
        return "features" if self.form == "diagonal" else "projection"


@dataclass(frozen=True)
class Rule:
    """How the new scene's rows are projected and classified, and what was estimated for that."""

    W: Floats
    center: Floats
    gaussians: Gaussians
    change: Change | None = None  # for mlest
    free: frozenset[Part] = frozenset()  # for mlse

    def view(self, source: Model, scene: Scene) -> Scene:
        """The scene, given in the source's projection, in this one."""
        return scene if self.W is source.W else scene.through(self.W, self.center)


@dataclass(frozen=True)
class Family(ABC):
    """The priors are no concern of a family's: they are estimated alike in all."""

    base: Gaussians  # the source's classes, in the space of the scene's rows
    prior: SourcePrior

    @property
    def needs_scatter(self) -> bool:
        return True

    @cached_property
    def unchanged(self) -> Member:
        k = self.base.means.shape[1]
        return Member(self.base, np.eye(k), np.zeros(k))

    def member(self, A: Floats, b: Floats) -> Member:
        covariances = A @ self.base.covariances @ A.T
        return Member(Gaussians(self.base.priors, self.base.means @ A.T + b, covariances), A, b)

    @abstractmethod
    def matched(self, scene: Scene, priors: Floats) -> Member:
        """The member that has the scene's overall moments, if these are its class proportions."""

    @abstractmethod
    def improve(self, estimate: Member, moments: Moments) -> Member:
        """The maximisation step: a member that is no worse for these moments, less its penalty."""

    @abstractmethod
    def penalty(self, estimate: Member) -> float:
        """What the prior takes off the summed log-likelihood."""

    @abstractmethod
    def carry(self, source: Model, estimate: Member) -> Rule:
        """The rule for the new scene's rows."""


def tempered(mixture: Gaussians, like: Gaussians) -> Gaussians:
    """`mixture`, with probabilities that are tempered as the other's likelihoods are.

    So are its priors. At full weight, those that EM found would outvote the tempered likelihoods.
    """
    return replace(mixture, calibration=like.calibration, prior_power=like.calibration)

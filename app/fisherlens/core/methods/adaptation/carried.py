"""What an adapted model keeps, so that it can be a source in its turn."""

import numpy as np

from fisherlens.core.methods.adaptation.family import Rule
from fisherlens.core.methods.adaptation.source_classes import shrunk_covariances, shrunk_original
from fisherlens.core.methods.adaptation.stacks import blend
from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.model.model import Model
from fisherlens.core.numerics.arrays import Floats


def carried_scale(source: Model, rule: Rule) -> Floats:
    if rule.change is None or rule.change.space == "projection":
        return source.scale
    return source.scale * rule.change.A.diagonal()


def carried_original(source: Model, before: Gaussians, rule: Rule) -> Gaussians | None:
    """The classes in the features. `before` holds those that the adaptation started from."""
    if source.original is None:
        return None
    original = shrunk_original(source)
    if rule.change is None or rule.change.space == "projection":
        return _lifted(original, source, before, rule.gaussians)
    gains = rule.change.A.diagonal()
    means = original.means * gains + rule.change.b
    return Gaussians(rule.gaussians.priors, means, original.covariances * np.outer(gains, gains))


def carried_covariances(source: Model, rule: Rule) -> Floats | None:
    """Each class's own, in the projection."""
    if not rule.gaussians.shared:
        return rule.gaussians.covariances
    if source.class_covariances is None or (rule.change and rule.change.form == "full"):
        return None
    return shrunk_covariances(source)


def _lifted(original: Gaussians, source: Model, before: Gaussians, after: Gaussians) -> Gaussians:
    """Spreads a change in the projection over the features, by their regression on it."""
    W = source.W
    cross = blend(original.priors, original.covariances) @ W
    lift = cross @ np.linalg.pinv(W.T @ cross, hermitian=True)
    stretches = np.linalg.solve(after.whiteners.mT, before.whiteners.mT) - np.eye(W.shape[1])
    maps = np.eye(len(W)) + lift @ stretches @ W.T
    means = original.means + (after.means - before.means) @ lift.T
    return Gaussians(after.priors, means, maps @ original.covariances @ maps.mT)

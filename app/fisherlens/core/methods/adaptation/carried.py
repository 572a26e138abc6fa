"""The adapted Model. It keeps all that a source must, so it can be carried on in its turn."""

from dataclasses import replace

import numpy as np

from fisherlens.core.evaluation.build import build_model
from fisherlens.core.methods.adaptation.source_classes import shrunk_covariances, shrunk_original
from fisherlens.core.methods.adaptation.stacks import blend
from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.model.model import Model
from fisherlens.core.training.fit import Fit


def carried_model(method: str, source: Model, before: Gaussians, fitted: Fit) -> Model:
    """`before` holds the classes that the adaptation started from."""
    after = fitted.gaussians
    scale = source.scale
    original = None if source.original is None else shrunk_original(source)
    if original is not None and fitted.fields.get("space") == "features":
        gains = np.diag(fitted.fields["A"])
        means = original.means * gains + fitted.fields["b"]
        original = Gaussians(after.priors, means, original.covariances * np.outer(gains, gains))
        scale = scale * gains
    elif original is not None:
        original = _lifted(original, source, before, after)
    if not after.shared:
        fitted = replace(fitted, class_covariances=after.covariances)
    elif source.class_covariances is not None and fitted.fields.get("form") != "full":
        fitted = replace(fitted, class_covariances=shrunk_covariances(source))
    return build_model(
        method,
        fitted,
        features=source.features,
        classes=source.classes,
        ranking=source.result.feature_ranking,
        counts=source.counts,
        scale=scale,
        original=original,
    )


def _lifted(original: Gaussians, source: Model, before: Gaussians, after: Gaussians) -> Gaussians:
    """Spreads a change in the projection over the features, by their regression on it."""
    W = source.W
    cross = blend(original.priors, original.covariances) @ W
    lift = cross @ np.linalg.pinv(W.T @ cross, hermitian=True)
    stretches = np.linalg.solve(after.whiteners.mT, before.whiteners.mT) - np.eye(W.shape[1])
    maps = np.eye(len(W)) + lift @ stretches @ W.T
    means = original.means + (after.means - before.means) @ lift.T
    return Gaussians(after.priors, means, maps @ original.covariances @ maps.mT)

"""Arithmetic on the classes' matrices, of which there is one each or one that they share."""

import numpy as np

from fisherlens.core.methods.adaptation.scene import Scene
from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.numerics.arrays import Floats


def blend(weights: Floats, matrices: Floats) -> Floats:
    """The weighted sum over classes of matrices that they may share."""
    if len(matrices) == 1:
        return np.asarray(weights.sum() * matrices[0])
    return (weights @ matrices.reshape(len(weights), -1)).reshape(matrices.shape[1:])


def overall(gaussians: Gaussians, priors: Floats) -> tuple[Floats, Floats]:
    """The mean and covariance of the classes mixed in these proportions."""
    gaps = gaussians.means - gaussians.means[0]  # or a vast offset's rounding would swamp them
    gaps -= priors @ gaps
    return priors @ gaussians.means, blend(priors, gaussians.covariances) + (gaps.T * priors) @ gaps


def pooled(gaussians: Gaussians) -> Gaussians:
    """With the classes' average covariance, shared."""
    return Gaussians(gaussians.priors, gaussians.means, gaussians.covariances.mean(axis=0)[None])


def relative_size(scene: Scene, spread: Floats) -> float:
    """The scene's variance over `spread`, averaged by direction; 1 if its rows are all alike."""
    size = float(np.linalg.solve(spread, scene.covariance).diagonal().mean())
    return size if size > 1e-16 else 1.0

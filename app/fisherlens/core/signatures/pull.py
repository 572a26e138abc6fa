"""How hard the source holds each estimate back, as a number of rows that it is worth."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fisherlens.core.gaussians import Gaussians
from fisherlens.core.signatures.mixture import expect
from fisherlens.core.signatures.scene import Scene

_LEAST_DRIFT = 0.03  # of a class's variance: its mean is never taken to be known better
_COVARIANCE_ROWS = 20
_GAIN_ROWS = 20


@dataclass(frozen=True)
class Pull:
    priors: float  # over all classes
    shift: float  # on the move that the classes share
    reach: float  # on their common move toward or away from their middle
    means: float  # on each class's move beyond that
    covariances: float  # for each class
    gains: float  # on A, toward the identity

    @classmethod
    def given(cls, shrinkage: float, n: float, c: int) -> Self:
        """The source has the share `shrinkage` of the evidence, and the n rows have the rest."""
        rows = n * shrinkage / max(1 - shrinkage, 1e-9)
        return cls(rows, rows, rows, rows / c, rows / c, rows)

    @classmethod
    def unlabelled(cls, firmness: float, n: float, c: int) -> Self:
        """`firmness` is the source's weight on each class, over that of an average class's rows.

        It does not fade as rows grow many. Real classes are not Gaussian, and a mixture that is
        left free uses the class it can best spare to patch the shape of another.
        """
        rows = firmness * n / c
        return cls(2 * c, 5, firmness * n / 10 + 2, rows + 5, rows + _COVARIANCE_ROWS, _GAIN_ROWS)

    @classmethod
    def labelled(cls, source: Gaussians, scene: Scene) -> Self:
        """Empirical Bayes: the further the labelled means lie beyond chance, the less the pull."""
        moments = expect(source, scene, scatter=False)
        gaps = (moments.means - source.means)[:, None] @ source.whiteners
        seen = np.unique(scene.labels)
        drift = np.mean(np.mean(gaps[seen, 0] ** 2, axis=1) - 1 / moments.totals[seen])
        rows = 1 / max(float(drift), _LEAST_DRIFT)
        return cls(0, rows, rows, rows, _COVARIANCE_ROWS, min(2 * rows, _GAIN_ROWS))

"""How hard the source holds each estimate back, as a number of rows that it is worth."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fisherlens.core.methods.adaptation.mixture import expect
from fisherlens.core.methods.adaptation.scene import Scene
from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.numerics.arrays import Floats

_LEAST_DRIFT = 0.03  # of a class's variance: its mean is never taken to be known better
_MEAN_ROWS = 5
_GAIN_ROWS = 20
# On the priors and the reach, as a share of the scene's rows. With less, one class may take the
# whole scene, and mixed rows, which lie between the classes, draw them together.
_HOLD = 0.25


@dataclass(frozen=True)
class SourcePrior:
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
    def unlabelled(cls, source: Gaussians, scene: Scene, firmness: float) -> Self:
        """`firmness` is the source's weight on each class, over that of an average class's rows.

        It does not fade as rows grow many. Real classes are not Gaussian, and a mixture that is
        left free uses the class it can best spare to patch the shape of another.
        """
        rows = firmness * scene.total / len(source.means)
        return cls(
            priors=rows_for_priors(source, scene, firmness),
            shift=0,
            # The more a source overfits, the nearer its middle new rows lie.
            reach=(_HOLD * firmness * scene.total + _MEAN_ROWS) * source.calibration,
            means=rows + _MEAN_ROWS,
            covariances=rows + _shape_rows(source),
            gains=_GAIN_ROWS,
        )

    @classmethod
    def labelled(cls, source: Gaussians, scene: Scene) -> Self:
        """Empirical Bayes: the further the labelled means lie beyond chance, the less the prior."""
        moments = expect(source, scene, scatter=False)
        seen = np.unique(scene.labels)
        totals = moments.totals[seen]
        gaps = (moments.means - source.means)[seen]
        whiteners = source.whiteners if source.shared else source.whiteners[seen]

        def equivalent_rows(moves: Floats, freedom: int) -> float:
            squares = ((moves[:, None] @ whiteners) ** 2).mean(axis=(1, 2)).sum()
            return 1 / max(float(squares / freedom - np.mean(1 / totals)), _LEAST_DRIFT)

        together = equivalent_rows(gaps, len(seen))
        apart = (
            equivalent_rows(gaps - gaps.mean(axis=0), len(seen) - 1) if len(seen) > 1 else together
        )
        return cls(0, together, apart, apart, _shape_rows(source), min(2 * apart, _GAIN_ROWS))


def rows_for_priors(source: Gaussians, scene: Scene, firmness: float = 1.0) -> float:
    """Labelled rows keep the classes in their places, so the priors then need little holding."""
    hold = 0 if len(scene.known) else _HOLD
    return hold * firmness * scene.total + 2 * len(source.means)


def _shape_rows(source: Gaussians) -> int:
    return max(20, 4 * int(source.means.shape[1]))

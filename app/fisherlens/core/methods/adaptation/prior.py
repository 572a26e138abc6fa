"""How hard the source holds each estimate back, as a number of rows that it is worth."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fisherlens.core.methods.adaptation.mixture import expect
from fisherlens.core.methods.adaptation.scene import Scene
from fisherlens.core.methods.adaptation.stacks import overall
from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.numerics.arrays import Floats

_LEAST_DRIFT = 0.03  # of a class's variance: its mean is never taken to be known better
_MEAN_ROWS = 5
_GAIN_ROWS = 20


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
    def unlabelled(
        cls, source: Gaussians, scene: Scene, firmness: float, *, few_rows: bool
    ) -> Self:
        """`firmness` is the source's weight on each class, over that of an average class's rows.

        It does not fade as rows grow many. Real classes are not Gaussian, and a mixture that is
        left free uses the class it can best spare to patch the shape of another.
        """
        n = scene.total
        c = len(source.means)
        rows = firmness * n / c
        # New rows lie nearer the middle than those that a wide source was fitted to.
        reach = (firmness * n / 10 + 2) * (source.calibration if few_rows else 1)
        # A shift far beyond the source's whole spread is no chance, and must not be held back.
        middle, spread = overall(source, source.priors)
        gap = scene.mean - middle
        shift = _MEAN_ROWS / max(1.0, float(gap @ np.linalg.solve(spread, gap)) / len(gap))
        return cls(2 * c, shift, reach, rows + _MEAN_ROWS, rows + _shape_rows(source), _GAIN_ROWS)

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


def _shape_rows(source: Gaussians) -> int:
    return max(20, 4 * int(source.means.shape[1]))

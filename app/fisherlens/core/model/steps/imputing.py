"""Gaps are filled with their feature's mean."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fisherlens.core.data.sample import Outline, Sample
from fisherlens.core.model.steps.base import Step
from fisherlens.core.numerics.arrays import Floats, Integers, blocks
from fisherlens.core.options.base import Options


@dataclass(frozen=True, eq=False)
class Imputing(Step):
    """The mean is that of all classes, since a class's own would carry the label into the row."""

    name = "imputing"

    means: Floats  # (d,)

    @classmethod
    def is_wanted(cls, outline: Outline, options: Options) -> bool:
        return outline.gaps.impute

    @classmethod
    def fit(cls, sample: Sample, rows: Integers, options: Options) -> Self:
        return cls.of(sample, rows)

    @classmethod
    def of(cls, sample: Sample, rows: Integers) -> Self:
        """A feature with no value becomes a constant, which W leaves out."""
        return cls(np.zeros(sample.X.shape[1])).carried(sample, rows)

    def apply(self, X: Floats) -> Floats:
        gaps = np.isnan(X)
        if not gaps.any():
            return X
        gaps[gaps.all(axis=1)] = False  # a row with no value at all must not get a label
        return np.where(gaps, self.means, X)

    def carried(self, scene: Sample, rows: Integers) -> Self:
        """A scene may have other units, so its own means replace those of the source."""
        sums, totals = np.zeros((2, len(self.means)))
        # Measured from a value of its own, a constant feature stays exactly constant.
        origin = np.full(len(self.means), np.nan)
        for block in blocks(len(rows), len(self.means)):
            values = scene.X[rows[block]]
            weights = np.ones(len(values)) if scene.weights is None else scene.weights[rows[block]]
            known = ~np.isnan(values)
            origin = np.where(np.isnan(origin), np.fmax.reduce(values), origin)
            sums += weights @ np.where(known, values - origin, 0)
            totals += weights @ known
        means = origin + sums / np.where(totals > 0, totals, 1)
        return replace(self, means=np.where(totals > 0, means, self.means))

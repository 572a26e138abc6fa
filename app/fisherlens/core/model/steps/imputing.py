"""Gaps are filled."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fisherlens.core.data.sample import Outline, Sample
from fisherlens.core.model.steps.base import Step
from fisherlens.core.model.steps.logarithm import Logarithm
from fisherlens.core.numerics.arrays import Floats, Integers, blocks
from fisherlens.core.options.base import ProjectionOptions


@dataclass(frozen=True, eq=False)
class Imputing(Step):
    """By the feature's mean in all classes, as a class's own would carry the label into the row."""

    name = "imputing"

    means: Floats  # (d,)

    @classmethod
    def is_wanted(cls, outline: Outline, options: ProjectionOptions) -> bool:
        return outline.gaps.impute and Logarithm.name not in options.preparations

    @classmethod
    def fit(cls, sample: Sample, rows: Integers, options: ProjectionOptions) -> Self:
        return cls.of(sample, rows)

    @classmethod
    def of(cls, sample: Sample, rows: Integers) -> Self:
        """A feature with no value becomes a constant, which W leaves out."""
        return cls(np.nan_to_num(_means(sample, rows)))

    def apply(self, X: Floats) -> Floats:
        gaps = np.isnan(X)
        if not gaps.any():
            return X
        gaps[gaps.all(axis=1)] = False  # a row with no value at all must not get a label
        return np.where(gaps, self.means, X)

    def carried(self, scene: Sample, rows: Integers) -> Self:
        """A scene may have other units, so its own means replace those of the source."""
        means = _means(scene, rows)
        return replace(self, means=np.where(np.isnan(means), self.means, means))


@dataclass(frozen=True, eq=False)
class Undetected(Imputing):
    """Among amounts that are to be logged, a gap is one too small to detect, as a zero is."""

    name = "undetected"

    @classmethod
    def is_wanted(cls, outline: Outline, options: ProjectionOptions) -> bool:
        return outline.gaps.impute and Logarithm.name in options.preparations

    @classmethod
    def of(cls, sample: Sample, rows: Integers) -> Self:
        return cls(np.zeros(sample.X.shape[1]))

    def carried(self, scene: Sample, rows: Integers) -> Self:
        return self


def _means(sample: Sample, rows: Integers) -> Floats:
    """Weighted, over the values that are there; NaN for a feature with none."""
    d = sample.X.shape[1]
    sums, totals = np.zeros((2, d))
    # Measured from a value of its own, a constant feature stays exactly constant.
    origin = np.full(d, np.nan)
    for block in blocks(len(rows), d):
        values = sample.X[rows[block]]
        weights = sample.weights_of(rows[block])
        known = ~np.isnan(values)
        origin = np.where(np.isnan(origin), np.fmax.reduce(values), origin)
        sums += weights @ np.where(known, values - origin, 0)
        totals += weights @ known
    means: Floats = origin + sums / np.where(totals > 0, totals, np.nan)
    return means

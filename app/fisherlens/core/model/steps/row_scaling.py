"""Each row on a scale of its own, which takes out dilution, path length or brightness."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fisherlens.core.data.sample import Sample
from fisherlens.core.model.steps.base import MeasurementStep
from fisherlens.core.numerics.arrays import Floats, Integers
from fisherlens.core.options.base import ProjectionOptions


@dataclass(frozen=True, eq=False)
class Normalizing(MeasurementStep):
    """x / |x|. A row of zeros stays so."""

    name = "normalize"
    fewest_columns = 2

    @classmethod
    def fit(cls, sample: Sample, rows: Integers, options: ProjectionOptions) -> Self:
        return cls(sample.category_columns)

    def change(self, X: Floats) -> Floats:
        return _to_length(_within_one(X), 1.0)


@dataclass(frozen=True, eq=False)
class StandardNormalVariate(Normalizing):
    """(x - mean(x)) / deviation(x), with d - 1 degrees of freedom. A flat row becomes zeros."""

    name = "snv"
    fewest_columns = 3

    def change(self, X: Floats) -> Floats:
        rows = _within_one(X)
        rows -= rows.mean(axis=1, keepdims=True)
        return _to_length(rows, np.sqrt(X.shape[1] - 1))


@np.errstate(invalid="ignore")
def _within_one(X: Floats) -> Floats:
    """A copy whose squares neither overflow nor vanish."""
    largest = np.maximum(X.max(axis=1), -X.min(axis=1))
    return X / np.where(largest == 0, 1.0, largest)[:, None]


def _to_length(rows: Floats, length: float) -> Floats:
    """In place."""
    lengths = np.sqrt(np.vecdot(rows, rows))
    rows *= (length / np.where(lengths == 0, 1.0, lengths))[:, None]
    return rows

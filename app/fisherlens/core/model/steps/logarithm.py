"""Logarithms, for amounts that vary by factors."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fisherlens.core.data.sample import Sample
from fisherlens.core.errors import InvalidInput
from fisherlens.core.model.steps.base import MeasurementStep
from fisherlens.core.numerics.arrays import Floats, Integers, blocks
from fisherlens.core.options.base import ProjectionOptions
from fisherlens.core.wording import quoted


@dataclass(frozen=True, eq=False)
class Logarithm(MeasurementStep):
    """log max(x, floor). A zero is an amount below the limit of detection, and the usual stand-in
    for that is half the least amount that was detected. Unlike log(x + 1), it knows no units."""

    name = "log"

    floors: Floats  # for each measurement

    @classmethod
    def fit(cls, sample: Sample, rows: Integers, options: ProjectionOptions) -> Self:
        least = np.full(sample.X.shape[1], np.inf)
        for block in blocks(len(rows), len(least)):
            values = sample.X[rows[block]]
            if (values < 0).any():
                raise _negative(sample, rows[block])
            np.minimum(least, values.min(axis=0, where=values > 0, initial=np.inf), out=least)
        floors = np.where(np.isfinite(least), least / 2, 1.0)
        return cls(sample.category_columns, np.delete(floors, list(sample.category_columns)))

    def change(self, X: Floats) -> Floats:
        raised = np.maximum(X, self.floors, out=X.copy(), where=-np.inf < X)
        with np.errstate(invalid="ignore"):
            return np.log(raised, out=raised)


def _negative(sample: Sample, rows: Integers) -> InvalidInput:
    place, column = np.argwhere(sample.X[rows] < 0)[0]
    row = rows[place]
    detail = (
        f"`log` needs amounts of 0 or more, but {quoted(sample.features[column])} comes to it as "
        f"{sample.X[row, column]:g} in row {sample.line_numbers[row]}. Leave that feature out, "
        "list the value in missing_values, or put `log` first in `prepare`."
    )
    return InvalidInput("negative_value", detail)

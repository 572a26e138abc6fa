"""Codes for no data become gaps."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fisherlens.core.data.numbers import readings
from fisherlens.core.data.sample import Outline, Sample
from fisherlens.core.model.steps.base import Step
from fisherlens.core.numerics.arrays import Booleans, Floats, Integers, sum_of_squares
from fisherlens.core.options.base import ProjectionOptions

# Rasters mark no data with the end of float32 or float64, and exports round it in many ways.
FLOAT32_END = 3.4e38
_PAST_FLOAT32_END = 3.4034e38
_FLOAT64_END = 1.79e308
_INFINITIES = {"inf": math.inf, "+inf": math.inf, "-inf": -math.inf}


@dataclass(frozen=True, eq=False)
class NoData(Step):
    """The first step of every model."""

    name = "no_data"

    codes: tuple[str, ...] = ()  # as the user wrote them

    @classmethod
    def is_wanted(cls, outline: Outline, options: ProjectionOptions) -> bool:
        return True

    @classmethod
    def fit(cls, sample: Sample, rows: Integers, options: ProjectionOptions) -> Self:
        return cls(sample.gaps.codes)

    def apply(self, X: Floats) -> Floats:
        if self.is_complete(X):
            return X
        found = self.find(X)
        return np.where(found, np.nan, X) if found.any() else X

    def is_complete(self, X: Floats) -> bool:
        """Whether one quick pass shows that every value is a finite measurement."""
        return not self.numbers and sum_of_squares(X) < FLOAT32_END**2

    def find(self, values: Floats) -> Booleans:
        found = np.isin(values, self.numbers)
        if not sum_of_squares(values) < FLOAT32_END**2:
            sizes = np.abs(values)
            found |= (sizes >= FLOAT32_END) & (sizes < _PAST_FLOAT32_END)
            found |= (sizes >= _FLOAT64_END) & (sizes < np.inf)
        return found

    def is_code(self, label: str) -> bool:
        """A row with such a label has none."""
        return bool(self.codes) and (label in self.codes or _number(label) in self.numbers)

    @cached_property
    def numbers(self) -> list[float]:
        """The codes that are numbers, in both precisions.

        -999.9 comes out of a float32 raster as -999.9000244140625.
        """
        numbers = {number for number in map(_number, self.codes) if number is not None}
        narrowed = {float(np.float32(number)) for number in numbers if abs(number) < FLOAT32_END}
        return list(numbers | narrowed)


def _number(text: str) -> float | None:
    return _INFINITIES.get(text.lower()) or readings(text).get("point")

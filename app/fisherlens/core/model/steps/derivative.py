"""The slope of a spectrum, which is free of its baseline."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fisherlens.core.data.sample import Sample
from fisherlens.core.model.steps.base import MeasurementStep
from fisherlens.core.numerics.arrays import Floats, Integers
from fisherlens.core.options.base import ProjectionOptions

_WINDOW = 11  # columns, as is usual for near-infrared spectra
_DEGREE = 2


@dataclass(frozen=True, eq=False)
class Derivative(MeasurementStep):
    """Savitzky and Golay's: at each column, the slope of a parabola fitted to those around it.

    It equals scipy's `savgol_filter(X, 11, 2, deriv=1)`, which is slow to import, slow on one row,
    and refuses a batch in which any row has a gap.
    """

    name = "derivative"
    fewest_columns = _DEGREE + 1

    slopes: Floats  # (w, w): column p weighs a window's values to give the slope at its place p

    @classmethod
    def fit(cls, sample: Sample, rows: Integers, options: ProjectionOptions) -> Self:
        from scipy.signal import savgol_coeffs

        d = sample.X.shape[1] - len(sample.category_columns)
        window = min(_WINDOW, d - 1 + d % 2)  # odd
        slopes = [savgol_coeffs(window, _DEGREE, 1, pos=p, use="dot") for p in range(window)]
        return cls(sample.category_columns, np.transpose(slopes))

    @np.errstate(invalid="ignore", over="ignore")
    def change(self, X: Floats) -> Floats:
        window = len(self.slopes)
        half = window // 2
        result = np.empty(X.shape)
        windows = sliding_window_view(X, window, axis=1)
        np.einsum("ndw,w->nd", windows, self.slopes[:, half], out=result[:, half:-half])
        result[:, :half] = X[:, :window] @ self.slopes[:, :half]
        result[:, -half:] = X[:, -window:] @ self.slopes[:, -half:]
        return result

"""Whatever a caller passes as rows and labels, as checked arrays."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fisherlens.core.data.labels import label_text
from fisherlens.core.data.numbers import number_text
from fisherlens.core.data.sample import UNLABELLED
from fisherlens.core.errors import InvalidInput
from fisherlens.core.numerics.arrays import Floats, Integers


def is_masked(values: Any) -> bool:
    """Whether any value is under a mask, which `np.asarray` would drop."""
    return isinstance(values, np.ma.MaskedArray) and bool(values.mask.any())


def as_numbers(values: ArrayLike, name: str) -> Floats:
    try:
        array = np.asarray(values)
        if array.dtype.kind == "c":
            raise TypeError("they are complex")
        numbers = array.astype(np.float64, copy=False)
        if array is not values and is_masked(values):
            return np.where(np.ma.getmaskarray(np.ma.asarray(values)), np.nan, numbers)
        return numbers
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidInput(
            "not_numeric", f"{name} must be a dense array of real numbers: {str(error)[:200]}"
        ) from None


def as_rows(X: ArrayLike) -> Floats:
    rows = as_numbers(X, "X")
    if rows.ndim != 2:
        raise InvalidInput(
            "wrong_shape",
            f"X has shape {rows.shape}, but must be rows by features. Wrap one row as [row].",
        )
    return rows


def frame_names(X: Any) -> tuple[str, ...] | None:
    """A data frame's column names as text, if they are text, or whole numbers that all differ."""
    columns = tuple(getattr(X, "columns", ()))
    names = tuple(map(str, columns))
    usable = all(isinstance(name, str | int | np.integer) for name in columns)
    distinct = len(set(names)) == len(names) or all(isinstance(name, str) for name in columns)
    return names if names and usable and distinct else None


def column_names(X: Any, wanted: Sequence[str] = ()) -> tuple[str, ...] | None:
    """The names to match by. Numbers may be mere positions, unless they name all that is wanted."""
    names = frame_names(X)
    if names is None or (wanted and set(wanted) <= set(names)):
        return names
    return names if all(isinstance(name, str) for name in X.columns) else None


@lru_cache(maxsize=2)
def numbered_features(d: int) -> tuple[str, ...]:
    return tuple([f"x{j}" for j in range(1, d + 1)])


def refuse_cell(X: Floats, wrong: NDArray[np.bool_], remedy: str) -> None:
    if wrong.any():
        row, column = np.unravel_index(wrong.argmax(), wrong.shape)
        value = float(X[row, column])
        kind = "NaN" if np.isnan(value) else "infinity" if np.isinf(value) else number_text(value)
        raise InvalidInput(
            "not_finite", f"X has {kind} in row {row + 1}, column {column + 1}. {remedy}"
        )


def as_column(values: ArrayLike, name: str, n: int) -> NDArray[Any]:
    column = np.asarray(values)
    if is_masked(values):
        column = column.astype(object)
        column[np.ma.getmaskarray(np.ma.asarray(values))] = None
    if column.dtype.kind == "U" and (column == "nan").any():  # numpy turns NaN among text to text
        column = np.asarray(values, dtype=object)
    if column.shape not in ((n,), (n, 1)):
        raise InvalidInput(
            "wrong_shape", f"{name} has shape {column.shape}: give one value for each of {n} rows."
        )
    return column.ravel()


def encode(values: NDArray[Any]) -> tuple[NDArray[Any], Integers]:
    """The distinct values in order, and each row's place among them; None and NaN have none."""
    if values.dtype.kind in "OUS":
        return _encode_by_hash(values)
    distinct = np.unique(values)
    distinct = distinct[distinct == distinct]
    return distinct, np.where(values == values, np.searchsorted(distinct, values), UNLABELLED)


def _encode_by_hash(values: NDArray[Any]) -> tuple[NDArray[Any], Integers]:
    items = values.tolist()
    present = [item for item in set(items) if not _is_missing(item)]
    try:
        present.sort()
    except TypeError:  # numbers among text
        present.sort(key=label_text)
    places = {item: place for place, item in enumerate(present)}
    codes = np.array([places.get(item, UNLABELLED) for item in items], dtype=np.intp)
    return np.array(present, dtype=values.dtype), codes


def _is_missing(item: Any) -> bool:
    # NaN differs from itself, and pandas' NA answers a comparison with itself, not a truth value.
    return item is None or not isinstance(same := item == item, bool | np.bool_) or not same


def as_weights(values: ArrayLike, n: int) -> Floats:
    weights = as_numbers(as_column(values, "weights", n), "weights")
    wrong = np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))
    if len(wrong):
        raise InvalidInput(
            "invalid_weight",
            f"Row {wrong[0] + 1} has weight {weights[wrong[0]]}: give a finite number, 0 or more.",
        )
    if not weights.any():
        raise InvalidInput("invalid_weight", "All weights are zero: give some rows more than 0.")
    return weights

"""A caller's rows that may hold categories, as numbers."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fisherlens.core.data import categories, inputs
from fisherlens.core.data.numbers import readings
from fisherlens.core.errors import InvalidInput
from fisherlens.core.numerics.arrays import Floats, Integers
from fisherlens.core.options.lists import split_list
from fisherlens.core.wording import listed, quoted

_NUMERIC_TYPES = ("float", "int", "uint", "decimal")
_DECLARED_TYPES = ("bool", "categor", "enum")  # as pandas and polars name them
_TEXT_TYPES = ("object", "str")


class Column(NamedTuple):
    names: list[str]
    places: Integers  # -1 for a gap


def type_names(frame: Any) -> list[str]:
    """Of each column; none unless it is a data frame."""
    if not hasattr(frame, "columns"):
        return []
    dtypes = list(getattr(frame, "dtypes", ()))
    names = {dtype: str(dtype).lower() for dtype in set(dtypes)}
    return [names[dtype] for dtype in dtypes]


def is_all_numbers(frame: Any) -> bool:
    return all(name.startswith(_NUMERIC_TYPES) for name in type_names(frame))


def find_categories(
    X: Any,
    features: Sequence[str],
    categorical: str | None,
    y: Integers,
    gap_codes: Collection[str],
) -> dict[int, Column]:
    """Those that are named, and the columns of text. Text that is no category is refused."""
    named = _named(categorical, features)
    found = {j: _column(X, j, gap_codes) for j in named}
    if categorical != "none":
        for j, column in _unnamed(X, named, gap_codes):
            _check_unnamed(features[j], column, y)
            found[j] = column
    for j, column in found.items():
        categories.check_level_count(features[j], len(column.names))
    return dict(sorted(found.items()))


def new_rows(X: Any, columns: Sequence[int], gap_codes: Collection[str]) -> Floats:
    """`columns` are the categories."""
    if isinstance(X, np.ndarray) and X.dtype.kind in "biuf":
        return inputs.as_rows(X)
    table = as_table(X)
    return with_codes(
        table, {j: _column(table, j, gap_codes) for j in columns if j < table.shape[1]}
    )


def as_table(X: Any) -> Any:
    """A frame as it is, and anything else as a matrix whose cells keep their types."""
    if hasattr(X, "columns"):
        return X
    with suppress(ValueError):  # of rows that differ in length
        table = np.ma.asarray(X) if inputs.is_masked(X) else np.asarray(X)
        if table.ndim == 2:
            return table if table.dtype.kind in "biufc" else np.asanyarray(X, dtype=object)
    return inputs.as_rows(X)  # which refuses it


def _named(categorical: str | None, features: Sequence[str]) -> list[int]:
    names = [] if categorical in ("auto", "all", "none") else split_list(categorical)
    if unknown := [name for name in names if name not in features]:
        detail = f"`categorical` names {listed(unknown)}, but the features are {listed(features)}."
        raise InvalidInput("invalid_option", detail)
    return [features.index(name) for name in names]


def _unnamed(
    X: Any, named: Collection[int], gap_codes: Collection[str]
) -> Iterator[tuple[int, Column]]:
    types = type_names(X) or ([] if X.dtype.kind in "biufc" else ["object"] * X.shape[1])
    for j, kind in enumerate(types):
        if j not in named and kind.startswith(_DECLARED_TYPES + _TEXT_TYPES):
            column = _column(X, j, gap_codes)
            if kind.startswith(_DECLARED_TYPES) or _is_mostly_words(column):
                yield j, column


def _is_mostly_words(column: Column) -> bool:
    """A few words among numbers are mistakes, which must not turn them all into levels."""
    is_word = np.array([not readings(name) for name in column.names], bool)
    known = column.places[column.places >= 0]
    return bool(2 * np.count_nonzero(is_word[known]) > len(known))


def _check_unnamed(feature: str, column: Column, y: Integers) -> None:
    remedy = "Drop the column or, to use it as a category all the same, name it in `categorical`."
    if categories.has_words(column.names) and not categories.has_few_levels(column.places):
        detail = f"{quoted(feature)} is text with {len(column.names):,} different values. {remedy}"
        raise InvalidInput("not_numeric", detail)
    if categories.has_words(column.names) and categories.follows_label(column.places, y):
        detail = f"{quoted(feature)} only renames or groups the label, and gives it away. {remedy}"
        raise InvalidInput("not_numeric", detail)


def _column(X: Any, j: int, gap_codes: Collection[str]) -> Column:
    values: NDArray[Any] = inputs.as_column(getattr(X, "iloc", X)[:, j], "X", len(X))
    try:
        distinct, places = inputs.encode(values)
    except TypeError:
        detail = f"Column {j + 1} of X holds lists or other objects. Give numbers or text."
        raise InvalidInput("not_numeric", detail) from None
    names = [categories.level_name(value, gap_codes) for value in distinct]
    is_named = np.array([*map(bool, names), False])
    return Column(names, np.where(is_named[places], places, -1))


def with_codes(X: Any, found: Mapping[int, Column]) -> Floats:
    if not found:
        return inputs.as_rows(X)
    rows = np.empty(X.shape)
    measured = [j for j in range(X.shape[1]) if j not in found]
    if measured:
        rows[:, measured] = inputs.as_rows(getattr(X, "iloc", X)[:, measured])
    for j, column in found.items():
        rows[:, j] = categories.coded(*column)
    return rows

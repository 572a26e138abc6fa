"""MATLAB's files, of versions 5 to 7."""

import io
from typing import Any, BinaryIO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fisherlens.core.errors import InvalidInput
from fisherlens.core.wording import listed
from fisherlens.tables.formats.apart import parse_apart
from fisherlens.tables.formats.arrays import array_grids
from fisherlens.tables.grid.grid import Grid
from fisherlens.tables.names import Names, is_label_name
from fisherlens.tables.options import Limits, ReadOptions

MATLAB_MAGIC = b"MATLAB 5.0 MAT-file"

type _Variables = dict[str, NDArray[Any]]


def read_matlab(file: BinaryIO, options: ReadOptions, limits: Limits) -> tuple[Grid, Grid | None]:
    frame = parse_apart(_parse, "MATLAB file", file, options.sheet, limits)
    X = frame["X"].to_numpy(writable=True)
    limits.check_columns(X.shape[1])
    y = frame["y"].to_list() if "y" in frame else None
    return array_grids(np.ascontiguousarray(X), y, None, options, limits)


def _parse(data: bytes, wanted: str | None) -> pl.DataFrame:
    from scipy.io import loadmat
    from scipy.sparse import issparse

    variables = {
        name: value.toarray() if issparse(value) else value
        for name, value in loadmat(io.BytesIO(data), spmatrix=False).items()
        if not name.startswith("__")
    }
    X = variables.pop(_matrix_name(variables, wanted)).astype(float)
    y = _labels(variables, X.shape)
    if y is None:
        return pl.DataFrame({"X": X})
    return pl.DataFrame({"X": X if len(y) == len(X) else X.T, "y": y})


def _matrix_name(variables: _Variables, wanted: str | None) -> str:
    numeric = [
        name
        for name, value in variables.items()
        if value.ndim == 2 and value.size and value.dtype.kind in "biuf"
    ]
    if wanted and numeric:
        return numeric[Names(numeric, "matrix").one("sheet", wanted)]
    matrices = [name for name in numeric if min(variables[name].shape) > 1]
    found = [name for name in numeric if name == "X"] or matrices or numeric
    if not found:
        raise InvalidInput(
            "unknown_format",
            "The MATLAB file holds no matrix of numbers; tables and structs are not read. "
            "Save a matrix `X` and its labels `y`, or use `writetable`.",
        )
    if len(found) > 1:
        detail = f"The MATLAB file holds several matrices: {listed(found)}. Set `sheet` to one."
        raise InvalidInput("ambiguous_sheet", detail)
    return found[0]


def _labels(variables: _Variables, shape: tuple[int, ...]) -> list[Any] | None:
    """The vector with a label's name, or else the only one with an item for each row."""
    vectors = {
        name: value.ravel()
        for name, value in variables.items()
        if value.size in shape and value.size in value.shape and not value.dtype.names
    }
    named = [name for name in variables if is_label_name(name)]
    one_each = [name for name, vector in vectors.items() if len(vector) == shape[0]]
    found = [name for name in named if name in vectors] or one_each
    if len(found) > 1 or (named and not found):
        raise InvalidInput(
            "ambiguous_label",
            f"The labels of the MATLAB file may be in {listed(found or named)}. "
            "Save one vector `y`, with an item for each row of the matrix.",
        )
    if not found:
        return None
    # Each item of a cell array is an array itself.
    return [item.item() if item.size else None for item in vectors[found[0]]]

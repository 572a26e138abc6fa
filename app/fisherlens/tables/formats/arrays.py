"""Matrices: npy, npz, and the lists of a JSON body."""

import itertools
import math
import struct
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import IO, Any, NamedTuple
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

from fisherlens.core.data.categories import level_name
from fisherlens.core.data.labels import label_text
from fisherlens.core.data.names import tidy
from fisherlens.core.data.numbers import number_text, readings
from fisherlens.core.errors import InvalidInput
from fisherlens.core.numerics.arrays import Floats, Integers, blocks
from fisherlens.core.options.lists import split_list
from fisherlens.core.wording import counted, quoted
from fisherlens.tables.formats.failures import refusing_damaged
from fisherlens.tables.grid.grid import Grid, Words
from fisherlens.tables.options import Limits, ReadOptions

NPY_MAGIC = b"\x93NUMPY"

_FIRST_VALUES = 100
_ITEM_COST = 8  # a Python object takes as long to handle as so many values of an array


class _Header(NamedTuple):
    shape: tuple[int, ...]
    fortran_order: bool
    dtype: np.dtype[Any]


def view_npy(file: IO[bytes], limits: Limits) -> Floats:
    """The matrix in an npy file, with no copy if it is in memory and of float64 already."""
    with refusing_damaged("npy file"):
        data = file.read()
        file.seek(0)
        shape, fortran_order, dtype = _matrix_header(file, limits)
        flat = np.frombuffer(data, dtype, math.prod(shape), file.tell())
        return flat.reshape(shape, order="F" if fortran_order else "C").astype(float, copy=False)


def read_npy(file: IO[bytes], limits: Limits) -> Floats:
    """The matrix in an npy stream, converted as it is read."""
    with refusing_damaged("array X"):
        shape, fortran_order, dtype = _matrix_header(file, limits)
        X = np.empty(shape)
        stored = X.T if fortran_order else X
        for block in blocks(*stored.shape):
            part = stored[block]
            part[:] = np.frombuffer(file.read(part.size * dtype.itemsize), dtype).reshape(
                part.shape
            )
        return X


def read_npz(archive: ZipFile, options: ReadOptions, limits: Limits) -> tuple[Grid, Grid | None]:
    with refusing_damaged("npz file"):
        with archive.open("X.npy") as member:
            X = read_npy(member, limits)
        y = _vector(archive, "y", limits)
        features = _vector(archive, "features", limits)
        return array_grids(X, y, features, options, limits)


def array_grids(
    X: Floats, y: Any, features: Any, options: ReadOptions, limits: Limits
) -> tuple[Grid, Grid | None]:
    """The features, and apart from them the labels."""
    height, width = X.shape
    lines = np.arange(1, height + 1)
    header = None if features is None else _texts("features", features, width, "column")
    grid = Grid(header, X, lines, is_array=True)
    return grid, None if y is None else _label_grid(_texts("y", y, height, "row"), options)


def _label_grid(texts: list[str], options: ReadOptions) -> Grid:
    """A program has typed its labels already, so "007" and "NA" are classes as they stand."""
    distinct, codes = _factorised(texts)
    numbers = np.array([_exact_number(text) for text in distinct], float)
    missing = {"", *split_list(options.missing_values)}
    is_word = np.isnan(numbers) & np.array([text not in missing for text in distinct], bool)
    rows = np.flatnonzero(is_word[codes])
    words = Words(rows, np.zeros_like(rows), codes[rows], distinct, np.zeros(len(distinct), bool))
    return Grid(["y"], numbers[codes, None], np.arange(len(texts)) + 1, words, is_array=True)


def _factorised(texts: list[str]) -> tuple[list[str], Integers]:
    """The distinct texts, and which of them each one is."""
    index: defaultdict[str, int] = defaultdict(itertools.count().__next__)
    codes = np.empty(len(texts), np.intp)
    for block in blocks(len(texts), _ITEM_COST):
        codes[block] = np.fromiter(map(index.__getitem__, texts[block]), np.intp)
    return list(index), codes


def _exact_number(text: str) -> float:
    """NaN unless the number would be written back as the same text."""
    number = readings(text).get("point", math.nan)
    return number if number_text(number) == text else math.nan


def cells_from_lists(rows: list[Any], options: ReadOptions) -> tuple[Floats, Words]:
    """A column of strings or booleans is a category. Elsewhere a string is refused."""
    width = len(rows[0])
    maybe = (j for j, cell in enumerate(rows[0]) if cell is None or isinstance(cell, str | bool))
    columns = [j for j in maybe if _holds_levels(rows, j)]
    if not columns or options.categorical == "none":
        return matrix_from_lists(rows, width), Words()
    gap_codes = split_list(options.missing_values)
    names = []
    for number, row in enumerate(rows):
        _check_width(row, number, width)
        for j in columns:
            if not isinstance(row[j], list | dict):
                names.append(level_name(row[j], gap_codes))
                row[j] = None
    X = matrix_from_lists(rows, width)
    vocabulary, codes = _factorised(names)
    cells = np.flatnonzero(np.array([bool(name) for name in vocabulary])[codes])
    places, slots = np.divmod(cells, len(columns))
    harmless = np.zeros(len(vocabulary), bool)
    return X, Words(places, np.array(columns)[slots], codes[cells], vocabulary, harmless)


def _holds_levels(rows: list[Any], column: int) -> bool:
    """By its first values. Numbers in quotes, and a word among numbers, are mistakes."""
    cells = (row[column] for row in rows if isinstance(row, list) and column < len(row))
    known = (cell for cell in cells if cell is not None)
    first = list(itertools.islice(known, _FIRST_VALUES))
    if not all(isinstance(cell, str | bool) for cell in first):
        return False
    return any(isinstance(cell, bool) or not readings(cell) for cell in first)


def matrix_from_lists(rows: Iterable[Any], width: int) -> Floats:
    """Rows of `width` numbers, in which None is a gap."""
    pack = struct.Struct(f"{width}d").pack  # twice as fast as numpy, and refuses numbers in quotes
    data = bytearray()
    count = 0
    for count, row in enumerate(rows, 1):
        try:
            data += pack(*row)
        except struct.error, TypeError, OverflowError:
            data += pack(*_checked_row(row, count - 1, width))
    return np.ndarray((count, width), float, data)


def _check_width(row: Any, index: int, width: int) -> None:
    if not isinstance(row, list | tuple):
        detail = f"Row {index + 1} of X is {quoted(row)}. Give each row as a list of numbers."
        raise InvalidInput("invalid_rows", detail)
    if len(row) != width:
        detail = f"Row {index + 1} of X has {counted(len(row), 'value')}, but needs {width:,}."
        raise InvalidInput("ragged_row", detail)


def _checked_row(row: Any, index: int, width: int) -> list[float]:
    _check_width(row, index, width)
    for j, cell in enumerate(row):
        if not (
            cell is None or isinstance(cell, float) or (isinstance(cell, int) and abs(cell) < 1e308)
        ):
            raise InvalidInput(
                "not_a_number",
                f"Row {index + 1}, column {j + 1} of X holds {quoted(cell)}. "
                "Give a number without quotes, or null for a gap.",
            )
    return [math.nan if cell is None else cell for cell in row]


def _texts(name: str, items: Any, count: int, noun: str) -> list[str]:
    if not isinstance(items, list | tuple) or len(items) != count:
        detail = f"`{name}` must be a list with an item for each {noun} of X, which has {count:,}."
        raise InvalidInput("invalid_rows", detail)
    parts = [items[block] for block in blocks(count, _ITEM_COST)]
    kinds = {kind for part in parts for kind in set(map(type, part))}
    if any(issubclass(kind, list | dict) for kind in kinds):
        raise InvalidInput("invalid_rows", f"Each item of `{name}` must be a string or a number.")
    # Labels repeat. Among several types a cache would take True for 1.
    as_text = cache(_text) if len(kinds) == 1 else _text
    texts: list[str] = []
    for part in parts:
        texts += map(as_text, part)
    return texts


def _text(item: Any) -> str:
    is_gap = item is None or (isinstance(item, float) and math.isnan(item))
    return "" if is_gap else tidy(label_text(item))


def _vector(archive: ZipFile, name: str, limits: Limits) -> list[Any] | None:
    if f"{name}.npy" not in archive.namelist():
        return None
    with archive.open(f"{name}.npy") as member:
        shape, _, dtype = _header(member, name, "biufSU", limits)
        array: NDArray[Any] = np.frombuffer(member.read(), dtype).reshape(shape)
    items: list[Any] = []
    flat = array.ravel()
    for block in blocks(len(flat), _ITEM_COST):
        items += _items(flat[block])
    return items


def _items(array: NDArray[Any]) -> list[Any]:
    """Equal values share one object, since labels repeat."""
    distinct, places = np.unique(array, return_inverse=True)
    if array.dtype.kind == "f":  # by way of text, so that a float32 0.1 is the label 0.1
        distinct = distinct.astype(str).astype(float)
    if array.dtype.kind == "U":
        "".join(distinct.tolist()).encode()  # refuses code points that are not characters
    return list(distinct.astype(object)[places])


def _matrix_header(file: IO[bytes], limits: Limits) -> _Header:
    header = _header(file, "X", "biuf", limits)
    if len(header.shape) != 2 or not header.shape[1]:
        detail = f"X has the shape {header.shape}. Save a matrix with a row for each sample."
        raise InvalidInput("invalid_rows", detail)
    limits.check_columns(header.shape[1])
    return header


def _header(file: IO[bytes], name: str, kinds: str, limits: Limits) -> _Header:
    if np.lib.format.read_magic(file) == (1, 0):
        header = _Header(*np.lib.format.read_array_header_1_0(file))
    else:
        header = _Header(*np.lib.format.read_array_header_2_0(file))
    if header.dtype.kind not in kinds:
        wanted = "str" if "U" in kinds else "float"
        raise InvalidInput(
            "invalid_rows",
            f"{name} has the type {quoted(header.dtype)}, and objects are never unpickled. "
            f"Save `{name}.astype({wanted})`.",
        )
    if min(header.shape, default=0) < 0:
        raise ValueError("a length is negative")
    limits.check_bytes(math.prod(header.shape) * max(8, header.dtype.itemsize))
    return header

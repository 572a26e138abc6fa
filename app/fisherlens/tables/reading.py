"""Reading a file or arrays, to fit or to transform."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np

from fisherlens.core.data.labels import is_fraction
from fisherlens.core.errors import FisherlensError, InvalidInput, TooLarge
from fisherlens.tables.assembling import assemble_rows, assemble_table
from fisherlens.tables.formats import read_grids, starts_with
from fisherlens.tables.formats.arrays import (
    NPY_MAGIC,
    array_grids,
    cells_from_lists,
    view_npy,
)
from fisherlens.tables.formats.failures import adding_caveat
from fisherlens.tables.grid.grid import Grid, Words
from fisherlens.tables.layout.rows import data_rows
from fisherlens.tables.layout.transposing import transposed
from fisherlens.tables.options import Limits, ReadOptions
from fisherlens.tables.roles.features import header_hint, starts_with_names
from fisherlens.tables.roles.missing import blank_codes
from fisherlens.tables.table import JobColumns, Rows, Table

_NO_OPTIONS = ReadOptions()


def read_table(
    file: BinaryIO,
    options: ReadOptions,
    limits: Limits,
    *,
    labels: BinaryIO | None = None,
    like: JobColumns | None = None,
) -> Table:
    """Read a seekable file of any format.

    With `like`, the features are those of a fitted job, and no label is guessed.
    """
    options = like.added_to(options) if like else options

    def read(*codes: float) -> Table:
        hinted = options.hinting(codes=codes)
        grid, apart = _read(file, hinted, limits, like)
        if labels is not None:
            apart = _read_labels(labels, _NO_OPTIONS.hinting(codes=codes), limits)
        with adding_caveat(grid.caveat):
            return _table(grid, apart, hinted, limits, like)

    with _within_memory():
        table = read()
        codes = [float(label) for label in table.sample.classes if is_fraction(label)]
        if not codes:
            return table
        # Numbers keep no text, and 1.1 and 1.10 are two codes. Few tables have such labels.
        del table
        return read(*codes)


def table_from_arrays(
    X: Any,
    y: Any,
    features: Any,
    limits: Limits,
    *,
    options: ReadOptions | None = None,
    like: JobColumns | None = None,
) -> Table:
    """Read lists as JSON gives them, in which None is a gap. Every column of X is a feature."""
    is_array = isinstance(X, np.ndarray) and X.ndim == 2
    if not (is_array or (isinstance(X, list) and X and isinstance(X[0], list) and X[0])):
        raise InvalidInput("invalid_rows", "X must be a list of rows, each a list of numbers.")
    limits.check_columns(len(X[0]))
    limits.check_bytes(8 * len(X) * len(X[0]))
    options = options or _NO_OPTIONS
    options = like.added_to(options) if like else options
    numbers, words = (
        (np.require(X, float, "W"), Words()) if is_array else cells_from_lists(X, options)
    )
    grid, apart = array_grids(numbers, y, features, options, limits)
    grid = replace(grid, words=words, nominal=frozenset(np.unique(words.columns).tolist()))
    return _table(grid, apart, options, limits, like)


def read_rows(file: BinaryIO, like: JobColumns, options: ReadOptions, limits: Limits) -> Rows:
    """Read the features of a fitted job, with a row for each row of the file."""
    with _within_memory():
        if starts_with(file, NPY_MAGIC) and options.model_fields_set <= {"missing_values"}:
            X = view_npy(file, limits)
            if X.shape[1] == len(like.features):
                return Rows(X)
        options = like.added_to(options).hinting(features=like.features)
        grid, _ = _read(file, options, limits, like)
        with adding_caveat(grid.caveat):
            return assemble_rows(_by_sample(grid, options, limits), options, like)


def _read(
    file: BinaryIO, options: ReadOptions, limits: Limits, like: JobColumns | None
) -> tuple[Grid, Grid | None]:
    grids = read_grids(file, options, limits)
    if not (like and options.header is None and starts_with_names(grids[0], like.features)):
        return grids
    del grids
    return read_grids(file, options.model_copy(update={"header": True}), limits)


def _table(
    grid: Grid, apart: Grid | None, options: ReadOptions, limits: Limits, like: JobColumns | None
) -> Table:
    grid = _by_sample(grid, options, limits)
    if apart is not None and apart.is_array:
        apart = blank_codes(apart, options)
        if apart.height != grid.height:
            detail = (
                f"There are {apart.height:,} labels for {grid.height:,} samples. Give one each."
            )
            raise InvalidInput("unmatched_labels", detail)
    return assemble_table(grid, apart, options, limits, like)


def _by_sample(grid: Grid, options: ReadOptions, limits: Limits) -> Grid:
    """A grid with a row for each sample, and no other."""
    if not (grid.is_array or options.keeps_every_row):
        grid = data_rows(grid)
    if not grid.values.size:
        detail = "The table has no rows of data." + (header_hint(grid) or " Check the file.")
        raise InvalidInput("empty_table", detail)
    if options.transpose:
        limits.check_columns(grid.height)
        grid = transposed(grid, options)
    return blank_codes(grid, options)


def _read_labels(file: BinaryIO, options: ReadOptions, limits: Limits) -> Grid:
    try:
        grid, y = read_grids(file, options, limits)
        return y or _by_sample(grid, options, limits)
    except FisherlensError as error:
        raise type(error)(error.code, f"In the `labels` file: {error.detail}") from error


@contextmanager
def _within_memory() -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        detail = "The table does not fit in memory. Upload it in parts, and fit them as shards."
        raise TooLarge("table_too_large", detail) from error

"""LIBSVM and SVMlight text: on each line a label, then `index:value` for what is not 0."""

import re
from typing import BinaryIO

from fisherlens.tables.formats.arrays import array_grids
from fisherlens.tables.formats.failures import refusing_damaged, require
from fisherlens.tables.grid.grid import Grid
from fisherlens.tables.options import Limits, ReadOptions

# Comments and rows of zeros may come first. A time of day is followed by other cells than pairs.
LIBSVM_START = re.compile(
    rb"(?:[-+.\d \t]*+(?:#.*)?\r?\n)*+[ \t]*[-+.,\de]++[ \t]+(?:qid:\d+[ \t]+)?"
    rb"(?:0|[1-9]\d*):[-+.\deE]++(?:[ \t]+\d+:|[ \t\r]*(?:[#\n]|\Z))"
)

_KIND = "LIBSVM file"
_FEATURE = re.compile(r"x(\d{1,9})", re.ASCII)


def read_libsvm(file: BinaryIO, options: ReadOptions, limits: Limits) -> tuple[Grid, Grid | None]:
    require("sklearn", _KIND)
    from sklearn.datasets import load_svmlight_file

    with refusing_damaged(_KIND):
        sparse, y = load_svmlight_file(file, zero_based=True)
    # A feature that is 0 in all of a job's new rows is nowhere in their file.
    known = [int(found[1]) for name in options.hints.columns if (found := _FEATURE.fullmatch(name))]
    first = int(min([sparse.indices.min(initial=1), *known]))  # some writers count from 0
    stop = max([sparse.shape[1] - 1, *known]) + 1
    limits.check_columns(stop - first)
    limits.check_bytes(8 * len(y) * (stop - first))
    sparse.resize(len(y), stop)
    names = [f"x{index}" for index in range(first, stop)]
    return array_grids(sparse[:, first:].toarray(), y.tolist(), names, options, limits)

"""SPSS and Stata."""

import io
import re
from dataclasses import replace
from typing import BinaryIO

import numpy as np
import polars as pl

from fisherlens.core.model.steps.no_data import NoData
from fisherlens.core.options.lists import split_list
from fisherlens.tables.formats.apart import parse_apart
from fisherlens.tables.formats.failures import refusing_damaged, require
from fisherlens.tables.formats.frames import frame_grid
from fisherlens.tables.grid.grid import Grid
from fisherlens.tables.options import Limits, ReadOptions

_SPSS = rb"\$FL[23]@\(#\)"
# Before release 117 there is no tag, only the release, the byte order and a 1.
_STATA = rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01"
READSTAT_START = re.compile(_SPSS + b"|" + _STATA)

_KIND = "SPSS or Stata file"


def read_readstat(file: BinaryIO, options: ReadOptions, limits: Limits) -> Grid:
    require("pyreadstat", _KIND)
    frame = parse_apart(_parse, _KIND, file, None, limits)
    labelled = {j: column.struct for j, column in enumerate(frame) if column.dtype == pl.Struct}
    frame = frame.with_columns(pair["code"].alias(frame.columns[j]) for j, pair in labelled.items())
    with refusing_damaged(_KIND):
        grid = frame_grid(frame.lazy(), frame.height, options, limits)
    no_data = NoData(tuple(split_list(options.missing_values)))
    names = {}
    nominal = set()
    for j, pair in labelled.items():
        if pair["name"].count() == pair["code"].count() > 0:
            nominal.add(j)
        # A cell keeps its code, since a scale with named ends is a number in any of its rows.
        is_gap = np.isnan(grid.values[:, j]) | np.isin(grid.values[:, j], no_data.numbers)
        names[j] = pair["name"].set(pl.Series(is_gap), None)
    return replace(grid, words=grid.words.naming(names), nominal=frozenset(nominal))


def _parse(data: bytes, _: str | None) -> pl.DataFrame:
    """A column with value labels comes as pairs of a code and its name."""
    import pyreadstat

    read = pyreadstat.read_sav if re.match(_SPSS, data) else pyreadstat.read_dta
    frame, about = read(io.BytesIO(data), output_format="polars")
    pairs = []
    for name, labels in about.variable_value_labels.items():
        codes = frame[name]
        names = pl.Series([labels.get(code) or None for code in codes], dtype=pl.String)
        pairs.append(pl.DataFrame({"code": codes, "name": names}).to_struct(name))
    return frame.with_columns(pairs)

"""Parquet."""

from typing import BinaryIO

import numpy as np
import polars as pl

from fisherlens.core.numerics.arrays import BLOCK_VALUES
from fisherlens.tables.formats.failures import refusing_damaged
from fisherlens.tables.grid.builder import GridBuilder, id_columns
from fisherlens.tables.grid.grid import Grid
from fisherlens.tables.names import tidy
from fisherlens.tables.options import Limits, ReadOptions

_FEWEST_ROWS = 1000  # a batch has a cost for each column, which short batches would repeat


def read_parquet(file: BinaryIO, options: ReadOptions, limits: Limits) -> Grid:
    with refusing_damaged("Parquet file"):
        scan = pl.scan_parquet(file)
        schema = scan.collect_schema()
        limits.check_columns(len(schema))
        height = scan.select(pl.len()).collect().item()
        limits.check_bytes(8 * height * len(schema))
        header = [tidy(name) for name in schema]
        builder = GridBuilder(header, len(header), height, options, limits)
        numeric = [dtype.is_numeric() for dtype in schema.values()]
        textual = sorted(
            id_columns(header).union(j for j, is_so in enumerate(numeric) if not is_so)
        )
        done = size = 0
        for batch in scan.collect_batches(
            chunk_size=max(_FEWEST_ROWS, BLOCK_VALUES // len(header))
        ):
            size += int(batch.estimated_size())
            limits.check_bytes(size)
            texts = {j: _as_text(batch.to_series(j)) for j in textual}
            block = builder.add_columns(texts, np.arange(done, done + batch.height) + 1)
            for j, column in enumerate(batch):
                if j not in texts:
                    block[:, j] = column.cast(pl.Float64).to_numpy()
            done += batch.height
    return builder.build()


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
        return pl.repeat(f"({column.dtype.base_type()})", len(column), eager=True)
    return column.cast(pl.String)

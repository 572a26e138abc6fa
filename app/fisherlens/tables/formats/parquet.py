"""Parquet."""

from typing import BinaryIO

import numpy as np
import polars as pl
import polars.selectors as cs

from fisherlens.core.data.names import tidy
from fisherlens.core.numerics.arrays import BLOCK_VALUES
from fisherlens.tables.formats.failures import refusing_damaged
from fisherlens.tables.formats.parquet_footer import declared
from fisherlens.tables.grid.builder import GridBuilder, id_columns
from fisherlens.tables.grid.grid import Grid
from fisherlens.tables.options import Limits, ReadOptions

_FEWEST_ROWS = 1000  # a batch has a cost for each column, which short batches would repeat


def read_parquet(file: BinaryIO, options: ReadOptions, limits: Limits) -> Grid:
    with refusing_damaged("Parquet file"):
        scan = pl.scan_parquet(file)
        schema = scan.collect_schema()
        limits.check_columns(len(schema))
        height = scan.select(pl.len()).collect().item()
        _check_size(file, scan, height, limits)
        header = [tidy(name) for name in schema]
        builder = GridBuilder(header, len(header), height, options, limits)
        numeric = [dtype.is_numeric() for dtype in schema.values()]
        textual = sorted(
            id_columns(header).union(j for j, is_so in enumerate(numeric) if not is_so)
        )
        done = 0
        for batch in _without_opaque(scan).collect_batches(
            chunk_size=max(_FEWEST_ROWS, BLOCK_VALUES // len(header))
        ):
            texts = {j: batch.to_series(j).cast(pl.String) for j in textual}
            block = builder.add_columns(texts, np.arange(done, done + batch.height) + 1)
            for j, column in enumerate(batch):
                if j not in texts:
                    block[:, j] = column.cast(pl.Float64).to_numpy()
            done += batch.height
    return builder.build()


def _check_size(file: BinaryIO, scan: pl.LazyFrame, height: int, limits: Limits) -> None:
    """Each step makes the next one safe to take."""
    size = 8 * height * len(scan.collect_schema())
    limits.check_bytes(size)
    texts = cs.string() | cs.categorical() | cs.enum()
    names = set(scan.select(texts).collect_schema())
    if not names:
        return
    stored = declared(file, names)
    limits.check_bytes(size + stored.size)
    # polars holds a dictionary's text once, however many cells repeat it. The grid will not.
    lengths = scan.select(cs.string().str.len_bytes(), (texts - cs.string()).cat.len_bytes())
    done = 0
    while done < height:
        # Shared prefixes are copied as they are decoded, so each part only doubles what is known.
        count = done + 1 if stored.shares_prefixes else height
        totals = lengths.slice(done, count).select(pl.all().cast(pl.Int64).sum())
        size += sum(totals.collect(engine="streaming").row(0))
        limits.check_bytes(size)
        done += count


def _without_opaque(scan: pl.LazyFrame) -> pl.LazyFrame:
    """A column that is neither numbers nor text is never decoded. Its cells name its type."""
    return scan.with_columns(
        pl.lit(f"({dtype.base_type()})").alias(name)
        for name, dtype in scan.collect_schema().items()
        if dtype.is_nested() or dtype in (pl.Binary, pl.Duration)
    )

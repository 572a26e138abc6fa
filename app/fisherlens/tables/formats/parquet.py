"""Parquet."""

from typing import BinaryIO

import polars as pl
import polars.selectors as cs

from fisherlens.tables.formats.failures import refusing_damaged
from fisherlens.tables.formats.frames import frame_grid, lists_of_numbers
from fisherlens.tables.formats.parquet_footer import declared
from fisherlens.tables.grid.grid import Grid
from fisherlens.tables.options import Limits, ReadOptions


def read_parquet(file: BinaryIO, options: ReadOptions, limits: Limits) -> Grid:
    with refusing_damaged("Parquet file"):
        scan = pl.scan_parquet(file)
        limits.check_columns(len(scan.collect_schema()))
        height = scan.select(pl.len()).collect().item()
        _check_size(file, scan, height, limits)
        return frame_grid(scan, height, options, limits)


def _check_size(file: BinaryIO, scan: pl.LazyFrame, height: int, limits: Limits) -> None:
    """Each step makes the next one safe to take."""
    schema = scan.collect_schema()
    size = 8 * height * len(schema)
    if lists := lists_of_numbers(schema):
        size += 8 * declared(file, set(lists)).values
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

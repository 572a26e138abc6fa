"""Typed columns, as polars holds them, to a grid."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from fisherlens.core.data.names import tidy
from fisherlens.core.numerics.arrays import BLOCK_VALUES
from fisherlens.tables.grid.builder import GridBuilder, id_columns
from fisherlens.tables.grid.grid import Grid
from fisherlens.tables.options import Limits, ReadOptions

_FEWEST_ROWS = 1000  # a batch has a cost for each column, which short batches would repeat


def lists_of_numbers(schema: pl.Schema) -> list[str]:
    return [
        name
        for name, dtype in schema.items()
        if isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_numeric()
    ]


def frame_grid(scan: pl.LazyFrame, height: int, options: ReadOptions, limits: Limits) -> Grid:
    """Lists of numbers that all have one length, as embeddings do, give a column for each place."""
    lengths = _list_lengths(scan)
    scan = _without_opaque(scan, lengths)
    schema = scan.collect_schema()
    width = sum(lengths.get(name, 1) for name in schema)
    limits.check_columns(width)
    limits.check_bytes(8 * height * width)
    header = []
    dtypes: list[pl.DataType] = []
    for name, dtype in schema.items():
        if name in lengths:
            header += [f"{tidy(name)}_{place + 1}" for place in range(lengths[name])]
            dtypes += [pl.Float64()] * lengths[name]
        else:
            header.append(tidy(name))
            dtypes.append(dtype)
    builder = GridBuilder(header, width, height, options, limits)
    worded = (j for j, dtype in enumerate(dtypes) if not dtype.is_numeric())
    textual = sorted(id_columns(header).union(worded))
    done = 0
    for batch in scan.collect_batches(chunk_size=max(_FEWEST_ROWS, BLOCK_VALUES // width)):
        columns = list(_spread(batch, lengths))
        texts = {j: columns[j].cast(pl.String) for j in textual}
        block = builder.add_columns(texts, np.arange(done, done + batch.height) + 1)
        for j, column in enumerate(columns):
            if j not in texts:
                block[:, j] = column.cast(pl.Float64).to_numpy()
        done += batch.height
    nominal = (j for j, dtype in enumerate(dtypes) if dtype in (pl.Categorical, pl.Enum))
    return replace(builder.build(), nominal=frozenset(nominal))


def _list_lengths(scan: pl.LazyFrame) -> dict[str, int]:
    """A null or an empty list is a row of gaps, and has no say."""
    schema = scan.collect_schema()
    lengths = {}
    for name in lists_of_numbers(schema):
        column = pl.nth(schema.names().index(name))  # polars would take some names for patterns
        length = column.arr.len() if schema[name] == pl.Array else column.list.len()
        found = scan.select(length.unique()).collect(engine="streaming").to_series()
        found = found.filter(found > 0)
        if len(found) == 1:
            lengths[name] = found.item()
    return lengths


def _spread(batch: pl.DataFrame, lengths: dict[str, int]) -> Iterator[pl.Series]:
    for column in batch:
        if column.name not in lengths:
            yield column
            continue
        lists = column.rename("lists").cast(pl.List(pl.Float64))
        filled = (lists.list.len() > 0).fill_null(False)
        numbers = np.full((len(lists), lengths[column.name]), np.nan)
        numbers[filled.to_numpy()] = lists.filter(filled).list.to_array(numbers.shape[1]).to_numpy()
        yield from map(pl.Series, numbers.T)


def _without_opaque(scan: pl.LazyFrame, lengths: dict[str, int]) -> pl.LazyFrame:
    """A column that is neither numbers nor text is never decoded. Its cells name its type."""
    return scan.with_columns(
        pl.lit(f"({dtype.base_type()})").alias(name)
        for name, dtype in scan.collect_schema().items()
        if name not in lengths and (dtype.is_nested() or dtype in (pl.Binary, pl.Duration))
    )

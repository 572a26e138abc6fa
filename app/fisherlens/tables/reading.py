"""A file to a table."""

from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from fisherlens.core.sample import UNLABELLED, Sample
from fisherlens.tables.options import Limits, ReadOptions
from fisherlens.tables.table import Rows, Schema, Table


def read_table(
    file: BinaryIO,
    options: ReadOptions,
    limits: Limits,
    *,
    labels: BinaryIO | None = None,
    like: Schema | None = None,
) -> Table:
    frame = pl.read_csv(file.read(), infer_schema_length=None)
    label = options.label or frame.columns[-1]
    features = list(like.features) if like else [name for name in frame.columns if name != label]
    y = frame[label].to_list() if label in frame.columns else None
    return table_from_arrays(frame[features].to_numpy(), y, features, limits)


def table_from_arrays(
    X: Any,
    y: Any,
    features: Any,
    limits: Limits,
    *,
    options: ReadOptions | None = None,
    like: Schema | None = None,
) -> Table:
    X = np.ascontiguousarray(X, dtype=float)
    names = tuple(features or (str(j + 1) for j in range(X.shape[1])))
    if y is None:
        sample = Sample(X, np.full(len(X), UNLABELLED), (), names)
    else:
        classes, codes = np.unique(np.array(y, dtype=str), return_inverse=True)
        sample = Sample(X, codes, tuple(classes.tolist()), names)
    return Table(sample, None, None if y is None else "label", False, [], 0, [])


def read_rows(
    file: BinaryIO, features: Sequence[str], options: ReadOptions, limits: Limits
) -> Rows:
    data = file.read(6)
    file.seek(0)
    if data == b"\x93NUMPY":
        return Rows(np.load(file).astype(float))
    return Rows(read_table(file, options, limits, like=Schema(features)).sample.X)

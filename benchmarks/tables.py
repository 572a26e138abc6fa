"""The large tables of the benchmarks."""

import gzip
import io
import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest


def fashion(part="train"):
    """Zalando's Fashion-MNIST, from Debian's package dataset-fashion-mnist."""
    folder = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
    if not folder.is_dir():
        pytest.skip("install dataset-fashion-mnist, or set FASHION_MNIST")

    def read(name, header):
        data = gzip.decompress((folder / f"{part}-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(data, np.uint8, offset=header)

    y = read("labels-idx1", 8).astype(int)
    return read("images-idx3", 16).reshape(len(y), -1).astype(float), y


def as_csv(X, y, **options):
    file = io.BytesIO()
    frame = pl.DataFrame(X, schema=[f"x{j + 1}" for j in range(X.shape[1])], orient="row")
    frame.with_columns(label=pl.Series(y)).write_csv(file, **options)
    return file.getvalue()


def as_npy(X):
    file = io.BytesIO()
    np.save(file, X)
    return file.getvalue()

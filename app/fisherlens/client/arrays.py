"""Arrays and data frames as files that the service reads with no loss: npy, npz and Parquet."""

import io
from collections.abc import Container
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fisherlens.core import inputs


def pack_table(X: Any, y: Any, fields: dict[str, Any]) -> tuple[bytes, dict[str, Any]]:
    """The file, and the fields that go with it. With `y`, every column of X is a feature."""
    if y is None and inputs.column_names(X):
        return _parquet(X, [fields["label"]] if "label" in fields else X.columns), fields
    fields = dict(fields)
    rows = _numbers(X)
    arrays = {"X": rows}
    names = inputs.column_names(X)
    if names is None and not isinstance(fields.get("features"), str):
        names = fields.pop("features", None)
    if names is not None:
        arrays["features"] = np.array(names, dtype=str)
    if y is not None:
        arrays["y"] = _texts(inputs.as_column(y, "y", len(rows)))
    return _npz(arrays), fields


def pack_rows(X: Any) -> bytes:
    if (names := inputs.column_names(X)) is None:
        file = io.BytesIO()
        np.save(file, _numbers(X), allow_pickle=False)
        return file.getvalue()
    plain = _block(X, ("float", "int", "uint"))
    if plain is None or len(plain[0]) < len(names):
        return _parquet(X, ())
    return _npz({"X": plain[1], "features": np.array(names)})


def _block(frame: Any, types: tuple[str, ...]) -> tuple[list[str], NDArray[Any]] | None:
    """The columns of those types in one array, which is far quicker than taking each in turn."""
    wanted = {dtype for dtype in set(frame.dtypes) if str(dtype).lower().startswith(types)}
    names = [name for name, each in zip(frame.columns, frame.dtypes, strict=True) if each in wanted]
    values = np.asarray(frame[names])
    return (names, values) if names and values.dtype != object else None


def _numbers(X: Any) -> NDArray[Any]:
    """Narrow types stay narrow, so that fewer bytes travel."""
    narrow = isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "biuf"
    return X if narrow else inputs.as_rows(X)


def _texts(values: NDArray[Any]) -> NDArray[np.str_]:
    """Labels as the library writes them, and empty where there is none."""
    distinct, places = inputs.encode(values)
    return np.array([*map(inputs.label_text, distinct), ""])[places]


def _npz(arrays: dict[str, NDArray[Any]]) -> bytes:
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **arrays)
    return file.getvalue()


def _parquet(frame: Any, possible_labels: Container[str]) -> bytes:
    """By way of numpy, so that a pandas frame needs no pyarrow."""
    import polars as pl

    block = _block(frame, ("float",))
    floats = dict(zip(block[0], block[1].T, strict=True)) if block else {}
    plain = {}
    for name in frame.columns:
        values = floats[name] if name in floats else np.asarray(frame[name])
        if values.dtype == bool and name not in possible_labels:
            values = values.astype(np.uint8)
        plain[name] = values if values.dtype.kind in "iuf" else _texts(values)
    file = io.BytesIO()
    pl.DataFrame(plain).write_parquet(file, compression="uncompressed", statistics=False)
    return file.getvalue()

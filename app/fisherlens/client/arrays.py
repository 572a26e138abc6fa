"""Arrays and data frames as files that the service reads with no loss: npy, npz and Parquet."""

import io
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fisherlens.core.data import frames, inputs
from fisherlens.core.data.labels import label_text
from fisherlens.core.options.inputs import InputOptions


def pack_table(X: Any, y: Any, fields: dict[str, Any]) -> tuple[bytes, dict[str, Any]]:
    """The file, and the fields that go with it. With `y`, every column of X is a feature."""
    names: Any = inputs.frame_names(X)
    is_table = names and ("label" in fields or any(isinstance(name, str) for name in X.columns))
    if y is None and is_table and len(set(names)) == len(names):
        return _parquet(_index(X, fields) | _columns(X), _declared(X)), fields
    fields = dict(fields)
    X = frames.as_table(X)
    if _has_text(X) and fields.get("categorical") != "none":
        return _pack_mixed(X, y, fields)
    rows = _numbers(X)
    arrays = {"X": rows}
    if names is None and not isinstance(fields.get("features"), str):
        names = fields.pop("features", None)
    if names is not None:
        arrays["features"] = np.array(names, dtype=str)
    if y is not None:
        arrays["y"] = _texts(inputs.as_column(y, "y", len(rows)))
    return _npz(arrays), fields


def _pack_mixed(X: Any, y: Any, fields: dict[str, Any]) -> tuple[bytes, dict[str, Any]]:
    """As Parquet, since npz holds only numbers. The labels go apart, to stay as they are typed."""
    columns = _columns(X)
    if not (inputs.frame_names(X) or isinstance(fields.get("features", ""), str)):
        columns = dict(zip(map(str, fields.pop("features")), columns.values(), strict=True))
    labels = inputs.as_column(np.full(len(X), np.nan) if y is None else y, "y", len(X))
    if "features" not in fields:  # so it refuses an id, or the label again, as the library does
        asked = InputOptions(categorical=fields.get("categorical"))
        codes = inputs.encode(labels)[1]
        frames.find_categories(X, list(columns), asked.categorical, codes, ())
        fields["features"] = list(columns)
    fields["labels"] = _npz({"X": np.zeros((len(X), 1), bool), "y": _texts(labels)})
    return _parquet(columns, _declared(X)), fields


def pack_rows(X: Any) -> bytes:
    X = frames.as_table(X)
    if not hasattr(X, "columns") and _has_text(X):
        return _parquet(_columns(X), ())
    if (names := inputs.frame_names(X)) is None:
        file = io.BytesIO()
        np.save(file, _numbers(X), allow_pickle=False)
        return file.getvalue()
    if len(set(names)) < len(names):  # which Parquet cannot hold
        return _npz({"X": _numbers(X), "features": np.array(names)})
    index = _index(X, {})
    plain = None if index else _block(X, ("float", "int", "uint"))
    if plain is None or len(plain[0]) < len(names):
        return _parquet(index | _columns(X), ())
    return _npz({"X": plain[1], "features": np.array(names)})


def _index(frame: Any, fields: dict[str, Any]) -> dict[str, NDArray[Any]]:
    """A pandas index as columns, unless it only numbers the rows."""
    if not hasattr(frame, "index"):
        return {}
    columns: dict[str, NDArray[Any]] = {}
    named = [value for value in fields.values() if isinstance(value, str)]
    for level, name in enumerate(frame.index.names):
        values = np.asarray(frame.index.get_level_values(level))
        if name in frame.columns or (name is None and values.dtype.kind in "iu"):
            continue
        # Under no name, numbers are read as row names and never as a feature.
        if name in named or (name is not None and values.dtype.kind not in "iuf"):
            columns[str(name)] = values
        else:
            columns.setdefault("", values)
    return dict(sorted(columns.items()))


def _block(frame: Any, types: tuple[str, ...]) -> tuple[list[str], NDArray[Any]] | None:
    """The columns of those types in one array, which is far quicker than taking each in turn."""
    wanted = {dtype for dtype in set(frame.dtypes) if str(dtype).lower().startswith(types)}
    names = [name for name, each in zip(frame.columns, frame.dtypes, strict=True) if each in wanted]
    values = np.asarray(frame[names])
    return (names, values) if names and values.dtype != object else None


def _numbers(X: Any) -> NDArray[Any]:
    """Narrow types stay narrow, so that fewer bytes travel."""
    narrow = isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "biuf"
    return X if narrow and not inputs.is_masked(X) else inputs.as_rows(X)


def _texts(values: NDArray[Any]) -> NDArray[np.str_]:
    """Labels as the library writes them, and empty where there is none."""
    distinct, places = inputs.encode(values)
    return np.array([*map(label_text, distinct), ""])[places]


def _npz(arrays: dict[str, NDArray[Any]]) -> bytes:
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **arrays)
    return file.getvalue()


def _has_text(X: Any) -> bool:
    if hasattr(X, "columns"):
        return not frames.is_all_numbers(X)
    return X.dtype == object and any(isinstance(cell, str) for cell in X.flat)


def _declared(X: Any) -> list[str]:
    """A frame's columns of a categorical type."""
    kinds = zip(getattr(X, "columns", ()), frames.type_names(X), strict=False)
    return [str(name) for name, kind in kinds if kind.startswith(("categor", "enum"))]


def _columns(X: Any) -> dict[str, NDArray[Any]]:
    """By way of numpy, so that a pandas frame needs no pyarrow."""
    if not hasattr(X, "columns"):
        return dict(zip(inputs.numbered_features(X.shape[1]), X.T, strict=True))
    block = _block(X, ("float",))
    floats = dict(zip(block[0], block[1].T, strict=True)) if block else {}
    return {
        str(name): floats[name] if name in floats else np.asarray(X[name]) for name in X.columns
    }


def _parquet(columns: dict[str, NDArray[Any]], categories: Iterable[str]) -> bytes:
    import polars as pl

    plain = {
        name: values if values.dtype.kind in "iuf" else _texts(values)
        for name, values in columns.items()
    }
    declared = pl.selectors.by_name(list(categories)).cast(pl.String).cast(pl.Categorical)
    file = io.BytesIO()
    table = pl.DataFrame(plain).with_columns(declared)
    table.write_parquet(file, compression="uncompressed", statistics=False)
    return file.getvalue()

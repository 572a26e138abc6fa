"""Rows from JSON. These run on every request, so they are kept lean."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fisherlens.core.data.categories import level_code, level_name
from fisherlens.core.data.features import match_names, positions
from fisherlens.core.data.names import repeated_names, unique_names
from fisherlens.core.errors import InvalidInput
from fisherlens.core.numerics.arrays import Floats
from fisherlens.core.wording import listed, quoted
from fisherlens.tables.formats.arrays import matrix_from_lists
from fisherlens.tables.formats.json_numbers import parse_with_numbers
from fisherlens.tables.names import is_id_name
from fisherlens.tables.table import JobColumns, Rows


def parse_with_rows(body: bytes) -> dict[str, Any]:
    """A JSON object, whose `X` is an array already if it is many rows of numbers."""
    return parse_with_numbers(body, "X", lambda document: document)


def rows_from_document(document: dict[str, Any], like: JobColumns) -> Rows:
    """Read the JSON document `{"X": rows}`, whose `features` may name the columns."""
    features = like.features
    X = document.get("X")
    header = document.get("features")
    if X is None:
        raise InvalidInput("invalid_rows", 'The body must be an object such as {"X": [[1, 2]]}.')
    if header is None:
        return rows_from_json(X, like)
    if not isinstance(header, list):
        raise InvalidInput("invalid_rows", "`features` must be a list of names, or left out.")
    header = [str(name) for name in header]
    names = unique_names(header, len(header))
    places = positions(features, names, repeated_names(header))
    categories = [places[place] for place in like.categories]
    rows = rows_from_json(X, replace(like, features=names, categories=categories))
    return Rows(rows.X[:, places], rows.ids)


def rows_from_json(X: Any, like: JobColumns) -> Rows:
    """Read rows given as an array, as lists, or as objects by name. None is a gap."""
    features = like.features
    if isinstance(X, np.ndarray):
        if X.shape[1:] == (len(features),):
            return Rows(X)
        X = X[:1].tolist()  # the first row is enough to be refused in the usual words
    if not isinstance(X, list):
        detail = "X must be a list of rows, each a list of numbers or an object of them by name."
        raise InvalidInput("invalid_rows", detail)
    if X and isinstance(X[0], dict):
        return _from_objects(X, like)
    return Rows(_matrix(X, like))


def _matrix(rows: list[Any], like: JobColumns) -> Floats:
    width = len(like.features)
    return matrix_from_lists(
        (_coded(row, like) for row in rows) if like.categories else rows, width
    )


def _coded(row: Any, like: JobColumns) -> Any:
    """With codes for its levels. What is no proper row is left to be refused as such."""
    if not isinstance(row, list | tuple) or len(row) != len(like.features):
        return row
    cells = list(row)
    for j in like.categories:
        if isinstance(cells[j], str):
            cells[j] = level_code(level_name(cells[j], like.gaps.codes))
    return cells


def _from_objects(objects: list[Any], like: JobColumns) -> Rows:
    features = like.features
    keys = features
    rows = []
    for number, row in enumerate(objects, 1):
        if not isinstance(row, dict):
            detail = f"Row {number} of X is {quoted(row)}. Give every row as an object, or none."
            raise InvalidInput("invalid_rows", detail)
        try:
            rows.append([row[key] for key in keys])
        except KeyError:
            cells = _spread(row)
            if not all(key in cells for key in keys):
                keys = _keys(list(cells), features, number)
            rows.append([cells[key] for key in keys])
    X = _matrix(rows, like)
    spare = objects[0].keys() - keys if len(objects[0]) > len(keys) else ()
    name = (
        next((key for key in objects[0] if key in spare and is_id_name(key)), None)
        if spare
        else None
    )
    if name is None:
        return Rows(X)
    return Rows(X, ["" if row.get(name) is None else str(row[name]) for row in objects])


def _spread(row: dict[str, Any]) -> dict[str, Any]:
    """A list, such as an embedding, under the names that its items have in a file."""
    lists = ((key, value) for key, value in row.items() if isinstance(value, list))
    return {f"{key}_{n}": item for key, value in lists for n, item in enumerate(value, 1)} | row


def _keys(names: list[str], features: Sequence[str], number: int) -> list[str]:
    found = match_names(features, names)
    if absent := [feature for feature, j in zip(features, found, strict=True) if j is None]:
        detail = f"Row {number} of X lacks {listed(absent)}. Give a number, or null for a gap."
        raise InvalidInput("missing_features", detail)
    return [names[j] for j in found if j is not None]

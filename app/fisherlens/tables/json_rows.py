"""Rows to transform or predict, from JSON."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson

from fisherlens.tables.table import Rows


def rows_from_json(X: Any, features: Sequence[str]) -> Rows:
    if X and isinstance(X[0], dict):
        X = [[row[name] for name in features] for row in X]
    return Rows(np.array(X, dtype=float))


def rows_from_body(body: bytes, features: Sequence[str]) -> Rows:
    return rows_from_json(orjson.loads(body)["X"], features)

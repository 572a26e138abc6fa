"""Replies that hold arrays."""

import io
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from fisherlens.core.result import Result

if TYPE_CHECKING:
    from fisherlens.core.numerics.arrays import Floats


class FullResult(Result):
    W: list[list[float]]  # (d, k)
    center: list[float]
    features: list[str]


@dataclass(frozen=True)
class Projection:
    Y: Floats  # (n, k)
    labels: list[str | None]
    ids: list[str] | None
    rows: list[int] | None  # each row's line in the file, or its position from 1 in an array
    shards: list[int] | None

    @classmethod
    def from_json(cls, data: bytes) -> Self:
        found = _parse(data, "Y")
        return cls(
            found["Y"], found["labels"], found.get("ids"), found.get("rows"), found.get("shards")
        )


@dataclass(frozen=True)
class Prediction:
    labels: list[str | None]  # None for a row with gaps, or a rejected one
    classes: list[str]
    probabilities: Floats  # (n, c)
    ids: list[str] | None
    typicality: Floats  # (n,)
    reasons: list[str | None]  # for each row with no label, why
    warnings: list[str]

    @classmethod
    def from_json(cls, data: bytes) -> Self:
        import numpy as np

        found = _parse(data, "probabilities")
        return cls(
            labels=found["labels"],
            classes=found["classes"],
            probabilities=found["probabilities"].reshape(-1, len(found["classes"])),
            ids=found.get("ids"),
            typicality=np.array(found["typicality"], float),
            reasons=found["reasons"],
            warnings=found["warnings"],
        )


def from_npy(data: bytes) -> Floats:
    import numpy as np

    array: Floats = np.load(io.BytesIO(data), allow_pickle=False)
    return array


def _parse(data: bytes, matrix: str) -> dict[str, Any]:
    """An object of lists. Its one matrix goes straight to an array, with no Python float made."""
    import numpy as np
    import simdjson

    document: Any = simdjson.Parser().parse(data)
    rows = document[matrix]
    try:
        array = np.frombuffer(rows.as_buffer(of_type="d")).reshape(len(rows), -1)
    except TypeError, ValueError:  # nulls for rows with gaps, or no rows
        array = np.array(rows.as_list(), dtype=float)
    lists = {name: document[name] for name in document if name != matrix}
    return {name: items.as_list() for name, items in lists.items() if items is not None} | {
        matrix: array
    }

"""Replies that hold arrays."""

import io
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from fisherlens.core.arrays import Floats


@dataclass(frozen=True)
class Projection:
    Y: "Floats"  # (n, k)
    labels: list[str | None]
    ids: list[str] | None

    @classmethod
    def of(cls, document: dict[str, Any]) -> Self:
        return cls(_matrix(document["Y"]), document["labels"], document.get("ids"))


@dataclass(frozen=True)
class Prediction:
    labels: list[str | None]  # None for a row with gaps
    classes: list[str]
    probabilities: "Floats"  # (n, c)
    ids: list[str] | None

    @classmethod
    def of(cls, document: dict[str, Any]) -> Self:
        classes = document["classes"]
        probabilities = _matrix(document["probabilities"]).reshape(-1, len(classes))
        return cls(document["labels"], classes, probabilities, document.get("ids"))


def from_npy(data: bytes) -> "Floats":
    import numpy as np

    array: Floats = np.load(io.BytesIO(data), allow_pickle=False)
    return array


def _matrix(rows: list[list[float | None]]) -> "Floats":
    import numpy as np

    return np.array(rows, dtype=float)

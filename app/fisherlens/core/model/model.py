"""A fitted projection, and the classifier on top of it."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fisherlens.core.data import inputs
from fisherlens.core.data.features import positions
from fisherlens.core.data.labels import as_classes
from fisherlens.core.data.names import repeated_names, unique_names
from fisherlens.core.data.sample import UNLABELLED
from fisherlens.core.errors import InvalidInput
from fisherlens.core.model import archive
from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.model.scoring import compare
from fisherlens.core.numerics.arrays import BLOCK_VALUES, Floats, Integers, project, softmax
from fisherlens.core.result import Result, Score
from fisherlens.core.wording import listed


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    W: Floats  # (d, k)
    center: Floats  # (d,)
    features: tuple[str, ...]
    classes: tuple[str, ...]
    result: Result
    gaussians: Gaussians  # in the projected space: what `predict` uses
    counts: Floats  # (c,), how many observations each class was fitted to
    scale: Floats  # (d,), each feature's deviation within classes; 0 if it was left out
    # Kept, unless they are large, to carry the model to new data. Neither is regularised.
    class_covariances: Floats | None  # (c, k, k)
    original: Gaussians | None  # the classes in the features
    labels: NDArray[Any] | None = field(default=None)  # `classes`, in the type that y had

    def __repr__(self) -> str:
        d, k = self.W.shape
        return f"<Model {self.result.method}: {d} features to {k}, {len(self.classes)} classes>"

    def transform(self, X: ArrayLike) -> Floats:
        """(n, d) to (n, k): (X - center) W. A row with NaN gives a row of NaN."""
        rows = inputs.as_rows(self.in_order(X) if hasattr(X, "columns") else X)
        if rows.shape[1] != len(self.center):
            raise InvalidInput(
                "wrong_width",
                f"X has {rows.shape[1]} features, but the model takes {len(self.center)}: "
                f"{listed(self.features)}.",
            )
        # One sum of squares is the quickest way to learn that every value is finite.
        if rows.size <= BLOCK_VALUES and math.isfinite(np.vdot(rows, rows)):
            Y: Floats = (rows - self.center).dot(self.W)
            return Y
        with np.errstate(invalid="ignore", over="ignore"):
            Y = project(rows, self.center, self.W)
        if not np.isfinite(Y).all():
            inputs.refuse_cell(rows, np.isinf(rows), "Give a number, or NaN if it is missing.")
            Y[~np.isfinite(Y).all(axis=1)] = np.nan
        return Y

    def predict_proba(self, X: ArrayLike) -> Floats:
        """(n, c), in the order of `classes`. A row with NaN gives a row of NaN."""
        with np.errstate(invalid="ignore", over="ignore"):
            return softmax(self.gaussians.scores(self.transform(X)))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """(n,), the likeliest labels. A row with NaN gives None, in an array of objects."""
        places = self._classify(X)
        labels: NDArray[Any] = self._labels[places]
        if (places == UNLABELLED).any():
            labels = labels.astype(object)
            labels[places == UNLABELLED] = None
        return labels

    def score(self, X: ArrayLike, labels: ArrayLike, weights: Floats | None = None) -> Score:
        """Passes over rows with NaN or no label. A label that the model lacks is an error."""
        predicted = self._classify(X)
        distinct, codes = inputs.encode(inputs.as_column(labels, "labels", len(predicted)))
        names = as_classes([inputs.label_text(label) for label in distinct], self.classes)
        places = {name: i for i, name in enumerate(dict.fromkeys([*self.classes, *names]))}
        scored = (codes != UNLABELLED) & (predicted != UNLABELLED)
        if weights is not None:
            scored &= weights > 0
        if not scored.any() or set(names).isdisjoint(self.classes):
            raise InvalidInput(
                "nothing_to_score",
                f"No complete row has one of the model's labels ({listed(self.classes)}). "
                "Check which column holds the label.",
            )
        truth = np.array([places[name] for name in names])[codes[scored]]
        weights = None if weights is None else weights[scored]
        return Score.model_validate(compare(truth, predicted[scored], list(places), weights))

    def in_order(self, frame: Any) -> Any:
        """A data frame's columns, matched to the features by name. Other rows pass unchanged."""
        header = inputs.column_names(frame, self.features)
        if header is None or header == self.features:
            return frame
        places = positions(self.features, unique_names(header, len(header)), repeated_names(header))
        return getattr(frame, "iloc", frame)[:, places]

    @cached_property
    def _labels(self) -> NDArray[Any]:
        return np.array(self.classes) if self.labels is None else self.labels

    def _classify(self, X: ArrayLike) -> Integers:
        Y = self.transform(X)
        with np.errstate(invalid="ignore", over="ignore"):
            places = self.gaussians.classify(Y)
        places[np.isnan(Y[:, 0])] = UNLABELLED
        return places

    def to_bytes(self) -> bytes:
        """A plain npz: `numpy.load` finds W and center in it."""
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        arrays |= _flatten("gaussians", self.gaussians) | _flatten("original", self.original)
        arrays["result"] = archive.text_array(self.result.model_dump_json())
        if self.labels is not None:  # objects cannot be stored without pickle
            plain = np.array(self.labels.tolist()) if self.labels.dtype == object else self.labels
            arrays["labels"] = None if plain.dtype == object else plain
        return archive.pack("model", {"features": self.features}, arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        with archive.unpack("model", data) as (header, arrays):
            result = Result.model_validate_json(arrays["result"].tobytes())
            return cls(
                W=arrays["W"],
                center=arrays["center"],
                features=tuple(header["features"]),
                classes=tuple(result.classes),
                result=result,
                gaussians=_restore("gaussians", arrays, result.calibration, result.prior_power),
                counts=arrays["counts"],
                scale=arrays["scale"],
                class_covariances=arrays.get("class_covariances"),
                original=_restore("original", arrays) if "original_means" in arrays else None,
                labels=arrays.get("labels"),
            )

    def save(self, path: str | PathLike[str]) -> None:
        Path(path).write_bytes(self.to_bytes())


_ARRAYS = ("W", "center", "counts", "scale", "class_covariances")
_PARTS = ("priors", "means", "covariances")


def _flatten(name: str, gaussians: Gaussians | None) -> dict[str, Floats | None]:
    return {f"{name}_{part}": getattr(gaussians, part, None) for part in _PARTS}


def _restore(name: str, arrays: archive.Arrays, *powers: float) -> Gaussians:
    priors, means, covariances = (arrays[f"{name}_{part}"] for part in _PARTS)
    return Gaussians(priors, means, covariances, *powers)

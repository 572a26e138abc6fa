"""A fitted model. It owns a row's whole way: steps, then W, then the decision."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fisherlens.core.data import inputs
from fisherlens.core.data.features import positions
from fisherlens.core.data.names import repeated_names, unique_names
from fisherlens.core.data.sample import UNLABELLED, GapRule
from fisherlens.core.errors import InvalidInput
from fisherlens.core.formats import Document
from fisherlens.core.model import archive
from fisherlens.core.model.decision import classify
from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.model.migrations import MODEL
from fisherlens.core.model.scoring import score_labels
from fisherlens.core.model.steps.base import Step
from fisherlens.core.model.steps.imputing import Imputing
from fisherlens.core.model.steps.no_data import NoData
from fisherlens.core.model.steps.registry import restore_steps, store_steps
from fisherlens.core.numerics.arrays import (
    BLOCK_VALUES,
    Floats,
    Integers,
    projection_blocks,
    sum_of_squares,
)
from fisherlens.core.result import Result, Score
from fisherlens.core.wording import listed


class Answer(NamedTuple):
    """A row for each row. One with no answer is NaN, and UNLABELLED in `places`."""

    Y: Floats  # (n, k)
    places: Integers  # (n,), an index into the model's classes
    probabilities: Floats  # (n, c)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model:
    features: tuple[str, ...]  # the columns that new rows must have
    steps: tuple[Step, ...]  # the first is always `NoData`
    W: Floats  # (d, k), a row for each of `prepared_features`
    center: Floats  # (d,)
    gaussians: Gaussians  # in the projected space: what `predict` uses
    classes: tuple[str, ...]
    labels: NDArray[Any] | None = None  # `classes`, in the type that y had
    result: Result
    counts: Floats  # (c,), how many observations each class was fitted to
    scale: Floats  # (d,), each feature's deviation within classes; 0 if it was left out
    # Kept, unless they are large, to carry the model to new data. Neither is regularised.
    class_covariances: Floats | None  # (c, k, k)
    original: Gaussians | None  # the classes in the prepared features

    def __repr__(self) -> str:
        shape = f"{len(self.features)} features to {self.W.shape[1]}"
        return f"<Model {self.result.method}: {shape}, {len(self.classes)} classes>"

    @cached_property
    def prepared_features(self) -> tuple[str, ...]:
        """The columns that the steps give."""
        names = self.features
        for step in self.steps:
            names = step.output_features(names)
        return names

    @property
    def no_data(self) -> NoData:
        assert isinstance(self.steps[0], NoData)
        return self.steps[0]

    @property
    def gaps(self) -> GapRule:
        return GapRule(self.no_data.codes, any(isinstance(step, Imputing) for step in self.steps))

    def with_missing_values(self, codes: Sequence[str]) -> Self:
        """The same model, which takes these codes for gaps as well as its own."""
        if not codes:
            return self
        gaps = GapRule.union([self.gaps, GapRule(tuple(codes))])
        return replace(self, steps=(NoData(gaps.codes), *self.steps[1:]))

    def transform(self, X: ArrayLike) -> Floats:
        """(n, k): (prepared X - center) W. A row with a gap that is not imputed gives NaN."""
        rows = self._rows(X)
        # Most requests are a few complete rows, and the general way would take twice as long.
        if len(self.steps) == 1 and rows.size <= BLOCK_VALUES and self.no_data.is_complete(rows):
            Y: Floats = (rows - self.center).dot(self.W)
            return Y
        return self._transform_by_blocks(rows)

    @np.errstate(invalid="ignore", over="ignore")
    def _transform_by_blocks(self, rows: Floats) -> Floats:
        Y = np.empty((len(rows), self.W.shape[1]))
        for block in projection_blocks(len(rows), self.W):
            prepared = rows[block]
            for step in self.steps:
                prepared = step.apply(prepared)
            np.matmul(prepared - self.center, self.W, out=Y[block])
        if not math.isfinite(sum_of_squares(Y)):
            infinite = np.isinf(self.no_data.apply(rows))
            inputs.refuse_cell(rows, infinite, "Give a number, or NaN if it is missing.")
            Y[~np.isfinite(Y).all(axis=1)] = np.nan
        return Y

    def answer(self, X: ArrayLike) -> Answer:
        """The projection, the classes and the probabilities, from one pass."""
        Y = self.transform(X)
        probabilities = np.empty((len(Y), len(self.classes)))
        return Answer(Y, classify(self.gaussians, Y, probabilities), probabilities)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """(n, c), in the order of `classes`. A row with no answer gives NaN."""
        return self.answer(X).probabilities

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """(n,), the likeliest labels. A row with no answer gives None, in an array of objects."""
        places = classify(self.gaussians, self.transform(X))
        labels: NDArray[Any] = self._labels[places]
        if (places == UNLABELLED).any():
            labels = labels.astype(object)
            labels[places == UNLABELLED] = None
        return labels

    def score(self, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Score:
        """Passes over rows with no answer or no label. A label that the model lacks is an error."""
        return self.score_projected(self.transform(X), y, weights)

    def score_projected(self, Y: Floats, y: ArrayLike, weights: ArrayLike | None) -> Score:
        return score_labels(y, classify(self.gaussians, Y), self.classes, weights, self.no_data)

    def in_order(self, frame: Any) -> Any:
        """A data frame's columns, matched to the features by name. Other rows pass unchanged."""
        header = inputs.column_names(frame, self.features)
        if header is None or header == self.features:
            return frame
        places = positions(self.features, unique_names(header, len(header)), repeated_names(header))
        return getattr(frame, "iloc", frame)[:, places]

    def _rows(self, X: ArrayLike) -> Floats:
        rows = inputs.as_rows(self.in_order(X) if hasattr(X, "columns") else X)
        if rows.shape[1] != len(self.features):
            raise InvalidInput(
                "wrong_width",
                f"X has {rows.shape[1]} features, but the model takes {len(self.features)}: "
                f"{listed(self.features)}.",
            )
        return rows

    @cached_property
    def _labels(self) -> NDArray[Any]:
        return np.array(self.classes) if self.labels is None else self.labels

    def save(self, path: str | PathLike[str]) -> None:
        Path(path).write_bytes(self.to_bytes())

    def to_bytes(self) -> bytes:
        """A plain npz: `numpy.load` finds W and center in it."""
        stored = {name: getattr(self, name) for name in ("features", *_ARRAYS)}
        stored |= store_steps(self.steps)
        stored |= _flatten("gaussians", self.gaussians) | _flatten("original", self.original)
        stored["labels"] = _without_objects(self.labels)
        stored["result"] = archive.text_array(self.result.model_dump_json())
        return archive.pack(MODEL, stored)

    @classmethod
    def from_bytes(cls, data: bytes, *, job_codes: Sequence[str] = ()) -> Self:
        """`job_codes` are for the migration of a job's model, which may not hold them."""
        with archive.unpack(MODEL, data, job_codes=job_codes) as stored:
            result = Result.model_validate_json(stored["result"].tobytes())
            return cls(
                features=tuple(stored["features"]),
                steps=restore_steps(stored),
                gaussians=_restore("gaussians", stored, result.calibration, result.prior_power),
                classes=tuple(result.classes),
                labels=stored["labels"],
                result=result,
                original=None if stored["original_means"] is None else _restore("original", stored),
                **{name: stored[name] for name in _ARRAYS},
            )


_ARRAYS = ("W", "center", "counts", "scale", "class_covariances")
_PARTS = ("priors", "means", "covariances")


def _flatten(name: str, gaussians: Gaussians | None) -> Document:
    return {f"{name}_{part}": getattr(gaussians, part, None) for part in _PARTS}


def _restore(name: str, stored: Document, *powers: float) -> Gaussians:
    priors, means, covariances = (stored[f"{name}_{part}"] for part in _PARTS)
    return Gaussians(priors, means, covariances, *powers)


def _without_objects(labels: NDArray[Any] | None) -> NDArray[Any] | None:
    """Objects cannot be stored without pickle. Labels that stay objects come back as text."""
    if labels is None or labels.dtype != object:
        return labels
    plain = np.array(labels.tolist())
    return None if plain.dtype == object else plain

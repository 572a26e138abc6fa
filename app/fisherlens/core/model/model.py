"""A fitted model. It owns a row's whole way: steps, then W, then the decision."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fisherlens.core import refusals
from fisherlens.core.data import frames, inputs
from fisherlens.core.data.categories import CategoryLevels
from fisherlens.core.data.features import positions
from fisherlens.core.data.names import repeated_names, unique_names
from fisherlens.core.data.sample import UNLABELLED, GapRule, Sample
from fisherlens.core.errors import InvalidInput
from fisherlens.core.model import archive, storing
from fisherlens.core.model.answer import FEWEST_FOR_DRIFT, Answer
from fisherlens.core.model.answering import Judge
from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.model.migrations import MODEL
from fisherlens.core.model.scoring import score_labels
from fisherlens.core.model.steps.base import Step
from fisherlens.core.model.steps.imputing import Imputing
from fisherlens.core.model.steps.indicators import Indicators
from fisherlens.core.model.steps.no_data import NoData
from fisherlens.core.model.steps.registry import restore_steps, store_steps
from fisherlens.core.model.typicality import Gauge, Measures, Reference
from fisherlens.core.numerics.arrays import (
    BLOCK_VALUES,
    Floats,
    projection_blocks,
    sum_of_squares,
)
from fisherlens.core.options.answers import AnswerOptions
from fisherlens.core.result import Result, Score
from fisherlens.core.wording import counted, listed

_ENOUGH_FOR_DRIFT = 200  # rows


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
    reference: Reference | None = None  # what `typicality` ranks a row among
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

    @cached_property
    def _indicators(self) -> Indicators | None:
        return next((step for step in self.steps if isinstance(step, Indicators)), None)

    @property
    def category_columns(self) -> tuple[int, ...]:
        return self._indicators.columns if self._indicators else ()

    @cached_property
    def categories(self) -> CategoryLevels:
        """The levels of each feature that is a category."""
        if not (step := self._indicators):
            return {}
        pairs = zip(step.columns, step.levels, strict=True)
        return {self.features[j]: tuple(filter(None, names)) for j, names in pairs}

    def with_missing_values(self, codes: Sequence[str]) -> Self:
        """The same model, which takes these codes for gaps as well as its own."""
        if not codes:
            return self
        gaps = GapRule.union([self.gaps, GapRule(tuple(codes))])
        return replace(self, steps=(NoData(gaps.codes), *self.steps[1:]))

    def transform(self, X: ArrayLike) -> Floats:
        """(n, k): (prepared X - center) W. A row with a gap that is not imputed gives NaN."""
        rows = self.rows_of(X)
        # Most requests are a few complete rows, and the general way would take twice as long.
        if rows.size <= BLOCK_VALUES and self._needs_no_step(rows):
            Y: Floats = (rows - self.center).dot(self.W)
            return Y
        return self._transform_by_blocks(rows)

    def _needs_no_step(self, rows: Floats) -> bool:
        return len(self.steps) == 1 and self.no_data.is_complete(rows)

    def _centred(self, rows: Floats) -> Floats:
        for step in self.steps:
            rows = step.apply(rows)
        return rows - self.center

    @np.errstate(invalid="ignore", over="ignore")
    def _transform_by_blocks(self, rows: Floats, measures: Measures | None = None) -> Floats:
        """Fills in the `measures` that are taken in the features, if they are wanted."""
        Y = np.empty((len(rows), self.W.shape[1]))
        for block in projection_blocks(len(rows), self.W):
            centred = self._centred(rows[block])
            np.matmul(centred, self.W, out=Y[block])
            if measures is not None:
                measures.spread[block], measures.size[block] = self.gauge.read(centred)
        if not math.isfinite(sum_of_squares(Y)):
            infinite = np.isinf(self.no_data.apply(rows))
            inputs.refuse_cell(rows, infinite, "Give a number, or NaN if it is missing.")
            Y[~np.isfinite(Y).all(axis=1)] = np.nan
        return Y

    @cached_property
    def gauge(self) -> Gauge:
        return Gauge(self.center, self.scale)

    def answer(
        self, X: ArrayLike, reject: float | None = None, *, probabilities: bool = True
    ) -> Answer:
        """The projection, the classes, the probabilities and the typicality, from one pass.

        Rows whose typicality is below `reject` get no label; by default, those where it is 0.
        """
        if self._indicators is None:
            return self._answer(self._judge, X, reject, probabilities)
        rows = self.rows_of(X)
        answer = self._answer(self._judge, rows, reject, probabilities)
        answer.level_warnings = self.level_warnings(rows)
        return answer

    def level_warnings(self, rows: Floats) -> list[str]:
        if self._indicators is None:
            return []
        unseen = self._indicators.count_unseen(self.no_data.apply(rows))
        if not unseen.any():
            return []
        names = (self.features[j] for j in compress(self.category_columns, unseen))
        return [
            f"No training row had {counted(int(unseen.sum()), 'value')} in "
            f"{listed(names)}, so they count for no class. "
            "Check their spelling and case."
        ]

    def _answer(self, judge: Judge, X: ArrayLike, reject: Any, probabilities: bool) -> Answer:
        rows = self.rows_of(X)
        if reject is not None:
            reject = refusals.parse(AnswerOptions, {"reject": reject}).reject
            if reject and self.reference is None:
                raise _no_reference()
        if len(rows) == 1 and not reject and (centred := self._complete_row(rows)) is not None:
            y = centred.dot(self.W)
            if answer := judge.answer_row(y, centred, probabilities=probabilities):
                return answer
        measures = None if judge.reference is None else Measures(*np.empty((3, len(rows))))
        Y = self._transform_by_blocks(rows, measures)
        imputed = None
        if measures is not None and self.gaps.impute:
            imputed = np.asarray(np.isnan(self.no_data.apply(rows)).any(axis=1))
        answer = judge.answer_rows(
            Y, measures, reject, probabilities=probabilities, imputed=imputed
        )
        if len(answer.far_rows):
            answer.furthest_feature = self._furthest_feature(rows[answer.far_rows[:1]])
        return answer

    def _complete_row(self, rows: Floats) -> Floats | None:
        """The only row, prepared and centred; None if it has a gap or a huge value."""
        if self._needs_no_step(rows):
            row: Floats = rows[0] - self.center
            return row
        centred = self._centred(rows)
        return centred[0] if NoData().is_complete(centred) else None

    @cached_property
    def _judge(self) -> Judge:
        return Judge(self.gaussians, self.gauge, self.reference)

    def _judge_for(self, reject: float | None) -> Judge:
        """Where only the labels matter and all rows get one, none need be measured."""
        return Judge(self.gaussians, self.gauge, None) if reject == 0 else self._judge

    @np.errstate(over="ignore")
    def _furthest_feature(self, row: Floats) -> str:
        deviations = np.abs(self._centred(row)[0]) / np.where(self.scale > 0, self.scale, np.inf)
        return self.prepared_features[int(deviations.argmax())]

    def projection_warnings(self, X: Floats) -> list[str]:
        """For rows that are only projected. Only a sample is judged for drift, at little cost."""
        warnings = self.level_warnings(X)
        if self.reference is None or len(X) < FEWEST_FOR_DRIFT:
            return warnings
        sample = X[:: max(len(X) // _ENOUGH_FOR_DRIFT, 1)]
        return warnings + self.answer(sample, probabilities=False).drift_warnings

    def predict_proba(self, X: ArrayLike, reject: float | None = None) -> Floats:
        """(n, c), in the order of `classes`. A gap gives NaN, and a far row the priors."""
        return self._answer(self._judge_for(reject), X, reject, probabilities=True).probabilities

    def predict(self, X: ArrayLike, reject: float | None = None) -> NDArray[Any]:
        """(n,), the likeliest labels. A row with no label gives None, in an array of objects."""
        places = self._answer(self._judge_for(reject), X, reject, probabilities=False).places
        labels: NDArray[Any] = self._labels[places]
        if np.count_nonzero(places == UNLABELLED):
            labels = labels.astype(object)
            labels[places == UNLABELLED] = None
        return labels

    def typicality(self, X: ArrayLike) -> Floats:
        """(n,), the share of rows like the training rows that are odder. A gap gives NaN."""
        if self.reference is None:
            raise _no_reference()
        return self.answer(X, probabilities=False).typicality

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        weights: ArrayLike | None = None,
        reject: float | None = None,
    ) -> Score:
        """A rejected row, or a label that the model lacks, is an error. Gaps are passed over."""
        answer = self.answer(X, reject, probabilities=False)
        labels, codes = inputs.encode(inputs.as_column(y, "y", len(answer.Y)))
        return score_labels(labels, codes, answer, self.classes, weights, self.no_data)

    def score_answer(self, answer: Answer, sample: Sample) -> Score:
        """The same for a sample's rows, whose labels are numbered already."""
        present = np.bincount(sample.y + 1, minlength=len(sample.classes) + 1)[1:] > 0
        names = np.where(present, np.array(sample.classes, object), np.array(None))
        labels, places = inputs.encode(names)
        codes = np.append(places, UNLABELLED)[sample.y]
        return score_labels(labels, codes, answer, self.classes, sample.weights, self.no_data)

    def in_order(self, frame: Any) -> Any:
        """A data frame's columns, matched to the features by name. Other rows pass unchanged."""
        header = inputs.column_names(frame, self.features)
        if header is None or header == self.features:
            return frame
        places = positions(self.features, unique_names(header, len(header)), repeated_names(header))
        return getattr(frame, "iloc", frame)[:, places]

    def rows_of(self, X: ArrayLike) -> Floats:
        """As numbers in the order of `features`, with each level as its code."""
        X = self.in_order(X) if hasattr(X, "columns") else X
        if self._indicators:
            rows = frames.new_rows(X, self._indicators.columns, self.no_data.codes)
        else:
            rows = inputs.as_rows(X)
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
        stored |= storing.store_gaussians("gaussians", self.gaussians)
        stored |= storing.store_gaussians("original", self.original)
        stored |= storing.store_reference(self.reference)
        stored["labels"] = storing.without_objects(self.labels)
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
                gaussians=storing.restore_gaussians(
                    "gaussians", stored, result.calibration, result.prior_power
                ),
                classes=tuple(result.classes),
                labels=stored["labels"],
                result=result,
                reference=storing.restore_reference(stored),
                original=None
                if stored["original_means"] is None
                else storing.restore_gaussians("original", stored),
                **{name: stored[name] for name in _ARRAYS},
            )


_ARRAYS = ("W", "center", "counts", "scale", "class_covariances")


def _no_reference() -> InvalidInput:
    return InvalidInput(
        "no_typicality",
        "This model has no typicality, as no rows were held out to measure it, or version 0.1.0 "
        "fitted it. Fit it again, with cv left at its default.",
    )

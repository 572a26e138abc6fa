"""The new rows, in the source's terms: its features, its classes and its projection."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from fisherlens.core.data.features import positions
from fisherlens.core.data.labels import match_labels
from fisherlens.core.data.sample import UNLABELLED, Outline, Sample
from fisherlens.core.errors import InvalidInput
from fisherlens.core.model.model import Model
from fisherlens.core.numerics.arrays import Booleans, Floats, Integers, project
from fisherlens.core.numerics.thinning import thin
from fisherlens.core.wording import listed

_FARTHEST = 1e100  # its square, summed over any table, is still finite
_FEWEST_KEPT = 10  # labelled rows of each class, however many classes share a thinned scene


@dataclass(frozen=True)
class Scene:
    sample: Sample  # in the features that the source's W takes
    index: Integers  # (n,), into the sample
    rows: Floats  # (n, k), in the space where the likelihood is taken
    labels: Integers  # (n,), an index into the source's classes, or UNLABELLED
    weights: Floats  # (n,), all positive

    @classmethod
    def of(cls, sample: Sample, source: Model) -> Self:
        n = len(sample.y)
        weights = np.ones(n) if sample.weights is None else sample.weights
        index = np.flatnonzero(weights)
        if not len(index):
            raise InvalidInput(
                "invalid_weight", "All weights are zero: give some rows more than 0."
            )
        weights = weights[index] / min(weights[index].mean(), 1)
        labels = np.array([*_class_places(sample.classes, source), UNLABELLED])[sample.y[index]]
        unprojected = cls(sample, index, np.empty((0, 0)), labels, weights)
        return unprojected.through(source.W, source.center)

    def __len__(self) -> int:
        return len(self.index)

    @cached_property
    def total(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def known(self) -> Integers:
        """The places of the labelled rows."""
        return np.flatnonzero(self.labels != UNLABELLED)

    @cached_property
    def mean(self) -> Floats:
        return self.weights @ self.rows / self.total

    @cached_property
    def covariance(self) -> Floats:
        centred = self.rows - self.mean
        return (centred.T * self.weights) @ centred / self.total

    @cached_property
    def transposed(self) -> Floats:
        """(k + 1, n), the last line all ones. Sums over classes are quickest with rows last."""
        return np.ascontiguousarray(np.vstack([self.rows.T, np.ones(len(self))]))

    @cached_property
    def pairs(self) -> tuple[Floats, Integers]:
        """The products of each two lines of `transposed`, and a table of which product is whose."""
        lines = self.transposed
        first, second = np.triu_indices(len(lines))
        places = np.empty((len(lines), len(lines)), np.intp)
        places[first, second] = places[second, first] = np.arange(len(first))
        return np.concatenate([line * lines[j:] for j, line in enumerate(lines)]), places

    def through(self, W: Floats, center: Floats) -> Self:
        """With (X - center) W as rows."""
        index = None if len(self) == len(self.sample.X) else self.index
        with np.errstate(over="ignore", invalid="ignore"):
            rows = project(self.sample.X, center, W, index)
        if not max(rows.max(), -rows.min()) < _FARTHEST:
            row = self.index[(np.abs(rows) < _FARTHEST).all(axis=1).argmin()]
            raise InvalidInput(
                "overflow",
                f"Row {self.sample.line_numbers[row]} has a value too large to compute with. "
                "If it stands for a missing value, leave the row out.",
            )
        return replace(self, rows=rows)

    def take(self, places: Integers | Booleans) -> Self:
        """`places` must keep the rows in order."""
        return replace(
            self,
            index=self.index[places],
            rows=self.rows[places],
            labels=self.labels[places],
            weights=self.weights[places],
        )

    def hiding(self, places: Integers) -> Self:
        """With the labels of these rows taken off."""
        labels = self.labels.copy()
        labels[places] = UNLABELLED
        return replace(self, labels=labels)

    def thinned(self, limit: int) -> Self:
        """About `limit` rows with no label and as many with one, weighted to stand for all."""
        if len(self) <= limit:
            return self
        strata = self.labels + 1  # the rows with no label come first
        counts = np.bincount(strata)
        n_classes = max(int(np.count_nonzero(counts[1:])), 1)
        quotas = np.full(len(counts), max(limit // n_classes, _FEWEST_KEPT))
        quotas[0] = limit
        kept, weights = thin(strata, self.rows[:, 0], quotas, self.weights)
        return replace(self.take(kept), weights=weights)


def check_names(outline: Outline, source: Model) -> None:
    positions(source.features, outline.features)
    labels = [
        label
        for label, count in outline.counts.items()
        if count and not source.no_data.is_code(label)
    ]
    places = _class_places(labels, source)
    if unknown := [label for label, place in zip(labels, places, strict=True) if place < 0]:
        raise InvalidInput(
            "unknown_label",
            f"The new rows carry the labels {listed(unknown)}, which the source lacks; its classes "
            f"are {listed(source.classes)}. Rename those labels, or leave those rows out.",
        )


def _class_places(labels: Sequence[str], source: Model) -> list[int]:
    places = {label: place for place, label in enumerate(source.classes)}
    return [places.get(label, UNLABELLED) for label in match_labels(labels, source.classes)]

"""Each category becomes a column of 0 and 1 for each of its levels, or just one if it has two."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from fisherlens.core.data.categories import level_code
from fisherlens.core.data.sample import Outline, Sample
from fisherlens.core.model.steps.base import Step
from fisherlens.core.numerics.arrays import Booleans, Floats, Integers
from fisherlens.core.options.base import ProjectionOptions

_GAP = ""  # the name of its level
_GAP_TITLE = "(missing)"


class _Category(NamedTuple):
    column: int
    codes: Floats  # (levels,), ascending, with NaN last if gaps are a level
    is_seen: Booleans  # (levels + 1,), the last for any other code
    rows: Floats  # (levels + 1, indicators), what each becomes
    output: slice


@dataclass(frozen=True, eq=False)
class Indicators(Step):
    """A level that no training row had tells nothing, so it becomes the training rows' mean."""

    name = "categories"

    columns: tuple[int, ...]
    levels: tuple[tuple[str, ...], ...]  # for each of those
    shares: tuple[tuple[float, ...], ...]  # of the training rows, for each level

    @classmethod
    def is_wanted(cls, outline: Outline, options: ProjectionOptions) -> bool:
        return bool(outline.levels)

    @classmethod
    def width(cls, outline: Outline, options: ProjectionOptions) -> int:
        return len(outline.features) + sum(map(len, outline.levels.values()))

    @classmethod
    def fit(cls, sample: Sample, rows: Integers, options: ProjectionOptions) -> Self:
        """The columns are those of all the rows' levels, so that every fold has the same."""
        columns = sample.category_columns
        weights = sample.weights_of(rows)
        levels = []
        shares = []
        for j in columns:
            names = sample.levels[sample.features[j]]
            if not names or np.isnan(sample.X[:, j]).any():
                names = (*names, _GAP)
            values = sample.X[rows, j]
            codes = np.array([level_code(name) for name in names])
            order = np.argsort(codes)
            totals = np.empty(len(names))
            totals[order] = np.bincount(_places(codes[order], values), weights, len(names) + 1)[:-1]
            levels.append(names)
            shares.append(tuple((totals / weights.sum()).tolist()))
        return cls(tuple(columns), tuple(levels), tuple(shares))

    def apply(self, X: Floats) -> Floats:
        added = sum(each.rows.shape[1] - 1 for each in self._categories)
        result = np.empty((len(X), X.shape[1] + added))
        taken = 0
        filled = 0
        for each in self._categories:
            result[:, filled : each.output.start] = X[:, taken : each.column]
            result[:, each.output] = each.rows[_places(each.codes, X[:, each.column])]
            taken = each.column + 1
            filled = each.output.stop
        result[:, filled:] = X[:, taken:]
        return result

    def count_unseen(self, X: Floats) -> Iterator[tuple[int, int]]:
        """Each column that has levels which no training row had, and in how many rows."""
        for each in self._categories:
            if count := np.count_nonzero(~each.is_seen[_places(each.codes, X[:, each.column])]):
                yield each.column, int(count)

    def output_features(self, features: tuple[str, ...]) -> tuple[str, ...]:
        levels = dict(zip(self.columns, self.levels, strict=True))
        names: list[str] = []
        for j, feature in enumerate(features):
            shown = levels[j][_first_shown(levels[j]) :] if j in levels else ()
            names += [f"{feature}={level or _GAP_TITLE}" for level in shown] or [feature]
        return tuple(names)

    def output_levels(self, sample: Sample) -> dict[str, tuple[str, ...]]:
        names = self.output_features(sample.features)
        return {name: () for each in self._categories for name in names[each.output]}

    @cached_property
    def _categories(self) -> list[_Category]:
        found = []
        added = 0
        for column, names, listed in zip(self.columns, self.levels, self.shares, strict=True):
            codes = np.array([level_code(name) for name in names])
            shares = np.array(listed)
            order = np.argsort(codes)
            is_seen = np.append(shares[order] > 0, False)
            rows = np.where(is_seen[:, None], np.eye(len(names))[np.append(order, 0)], shares)
            rows = rows[:, _first_shown(names) :]
            output = slice(column + added, column + added + rows.shape[1])
            found.append(_Category(column, codes[order], is_seen, rows, output))
            added += rows.shape[1] - 1
        return found


def _first_shown(levels: tuple[str, ...]) -> int:
    """Of two levels, the second says all that there is to say."""
    return int(len(levels) == 2)


def _places(codes: Floats, values: Floats) -> Integers:
    """Each value's place among the ascending codes, or their number if it has none."""
    places = np.minimum(np.searchsorted(codes, values), len(codes) - 1)
    is_gap = np.isnan(values) & math.isnan(codes[-1])
    return np.where((codes[places] == values) | is_gap, places, len(codes))

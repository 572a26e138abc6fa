"""Each category becomes a column of 0 and 1 for each of its levels, or just one if it has two."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fisherlens.core.data.categories import CategoryLevels, level_code
from fisherlens.core.data.sample import Outline, Sample
from fisherlens.core.model.steps.base import Step
from fisherlens.core.numerics.arrays import Floats, Integers, blocks
from fisherlens.core.options.base import ProjectionOptions

_GAP = ""  # the name of its level
_GAP_TITLE = "(missing)"
_UNKNOWN = -1


class _Index:
    """Finds each cell's level in all the categories at once, for genes come in thousands."""

    def __init__(self, columns: tuple[int, ...], levels: tuple[tuple[str, ...], ...]) -> None:
        self.columns = np.array(columns)
        self.sizes = np.array([len(names) for names in levels])
        self.owners = np.repeat(np.arange(len(columns)), self.sizes)  # each level's category
        codes = _sortable(np.array([level_code(name) for names in levels for name in names]))
        self._codes, ranks = np.unique(codes, return_inverse=True)
        self._keys, self._levels = np.unique(
            self.owners * len(self._codes) + ranks, return_index=True
        )

    def find(self, X: Floats) -> Integers:
        """(n, categories), each a level's number or _UNKNOWN."""
        codes = _sortable(X[:, self.columns])
        ranks = np.searchsorted(self._codes[:-1], codes)
        keys = np.arange(len(self.columns)) * len(self._codes) + ranks
        places = np.searchsorted(self._keys[:-1], keys)
        is_known = (self._codes[ranks] == codes) & (self._keys[places] == keys)
        return np.where(is_known, self._levels[places], _UNKNOWN)


def _sortable(codes: Floats) -> Floats:
    return np.where(np.isnan(codes), np.inf, codes)


@dataclass(frozen=True, eq=False)
class Indicators(Step):
    """A level that no training row had tells nothing, so it becomes the training rows' mean."""

    name = "categories"

    columns: tuple[int, ...]
    levels: tuple[tuple[str, ...], ...]  # for each of those
    shares: Floats  # of the training rows, for all the levels in turn

    @classmethod
    def is_wanted(cls, outline: Outline, options: ProjectionOptions) -> bool:
        return bool(outline.levels)

    @classmethod
    def width(cls, outline: Outline, options: ProjectionOptions) -> int:
        return len(outline.features) + sum(map(len, outline.levels.values()))

    @classmethod
    def fit(cls, sample: Sample, rows: Integers, options: ProjectionOptions) -> Self:
        """The levels are those of all the rows, so that every fold has the same columns."""
        columns = sample.category_columns
        has_gaps = np.isnan(sample.X.max(axis=0)).tolist()
        named = {j: sample.levels[sample.features[j]] for j in columns}
        levels = tuple(
            (*names, _GAP) if has_gaps[j] or not names else names for j, names in named.items()
        )
        index = _Index(columns, levels)
        totals = np.zeros(1 + len(index.owners))
        for block in blocks(len(rows), len(sample.features)):
            found = index.find(sample.X[rows[block]]).ravel() - _UNKNOWN
            weights = np.repeat(sample.weights_of(rows[block]), len(columns))
            totals += np.bincount(found, weights, len(totals))
        return cls(columns, levels, totals[1:] / sample.weights_of(rows).sum())

    def apply(self, X: Floats) -> Floats:
        shown = self._shown
        owners = self._index.owners[shown]
        sources = self._sources(X.shape[1])
        is_indicator = np.isin(sources, self._index.columns, kind="table")
        result = X.take(sources, axis=1)
        for block in blocks(*result.shape):
            found = self._find_seen(X[block])[:, owners]
            result[block, is_indicator] = np.where(
                found == _UNKNOWN, self.shares[shown], found == shown
            )
        return result

    def count_unseen(self, X: Floats) -> Integers:
        """For each of `columns`, the rows whose level no training row had."""
        counts = np.zeros(len(self.columns), np.intp)
        for block in blocks(*X.shape):
            counts += np.count_nonzero(self._find_seen(X[block]) == _UNKNOWN, axis=0)
        return counts

    def output_features(self, features: tuple[str, ...]) -> tuple[str, ...]:
        titles = [name or _GAP_TITLE for names in self.levels for name in names]
        shown = map(titles.__getitem__, self._shown.tolist())
        categories = set(self.columns)
        return tuple(
            f"{features[j]}={next(shown)}" if j in categories else features[j]
            for j in self._sources(len(features)).tolist()
        )

    def output_levels(self, sample: Sample) -> CategoryLevels:
        names = self.output_features(sample.features)
        places = np.flatnonzero(np.isin(self._sources(len(sample.features)), self._index.columns))
        return dict.fromkeys(map(names.__getitem__, places.tolist()), ())

    @cached_property
    def _index(self) -> _Index:
        return _Index(self.columns, self.levels)

    @cached_property
    def _shown(self) -> Integers:
        """The levels that get a column. Of two, the second says all that there is to say."""
        sizes = self._index.sizes
        firsts = np.cumsum(sizes) - sizes
        return np.delete(np.arange(sizes.sum()), firsts[sizes == 2])

    def _sources(self, d: int) -> Integers:
        """For each column that it gives, the column that this comes from."""
        widths = np.ones(d, np.intp)
        widths[self._index.columns] = np.bincount(self._index.owners[self._shown])
        return np.repeat(np.arange(d), widths)

    def _find_seen(self, X: Floats) -> Integers:
        found = self._index.find(X)
        return np.where(self.shares[found] > 0, found, _UNKNOWN)

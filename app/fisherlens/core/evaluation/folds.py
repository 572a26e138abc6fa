"""Which rows are held out together, and the training sets that remain."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Self

import numpy as np

from fisherlens.core.data.sample import UNLABELLED, Sample
from fisherlens.core.numerics.arrays import Booleans, Floats, Integers
from fisherlens.core.options.base import ProjectionOptions
from fisherlens.core.training.statistics import ClassRows, ClassStatistics, gather
from fisherlens.core.training.training import SMALL, Training, is_wide, make_training

NEVER = -1  # the fold of a row that is never held out


def count_folds(options: ProjectionOptions, n: int, d: int) -> int:
    """Unless told, validate where rows are few enough for the training set to flatter."""
    if options.cv is not None:
        return options.cv
    return 5 if n < 10 * d or n * d <= options.validated_size else 0


@dataclass(frozen=True)
class Folds:
    numbers: Integers  # for each row of the table, its fold or NEVER
    units: Integers | None  # for each row, its group or set of copies; None if all stand alone

    @classmethod
    def deal(cls, training: Training, n_folds: int, seed: int) -> Self:
        """Stratified, with each group or set of copies in one fold.

        Every training set keeps every class, so a class of one row or one group is never held out.
        """
        rows = training.rows
        members = np.arange(len(rows.index)) if training.units is None else training.units
        dealt = _deal_units(training, n_folds, np.random.default_rng(seed))
        lowest, highest = (
            f.reduceat(dealt[members], rows.starts) for f in (np.minimum, np.maximum)
        )
        dealt[members[(lowest == highest)[rows.y]]] = NEVER
        numbers = np.full(len(training.sample.y), NEVER)
        numbers[rows.index] = dealt[members]
        if training.units is None:
            return cls(numbers, None)
        units = np.zeros_like(numbers)
        units[rows.index] = members
        return cls(numbers, units)

    @cached_property
    def held_out(self) -> Integers:
        """The rows that are in some fold."""
        return np.flatnonzero(self.numbers != NEVER)

    @cached_property
    def each(self) -> list[Integers]:
        """The rows of each fold that has any."""
        used = np.flatnonzero(np.bincount(self.numbers[self.held_out]))
        return [np.flatnonzero(self.numbers == number) for number in used]

    def units_of(self, rows: Integers) -> Integers | None:
        return None if self.units is None else self.units[rows]


def _deal_units(training: Training, n_folds: int, generator: np.random.Generator) -> Integers:
    """A fold for each group, set of copies or row."""
    rows = training.rows
    members = training.units
    if members is None:
        return _deal_rows(rows.y, _shuffle(training.keys, generator), n_folds)
    order = _shuffle(np.bincount(members, training.keys) / np.bincount(members), generator)
    if training.sample.groups is None:  # copies go where the first of them does
        return _deal_rows(rows.y[np.unique(members, return_index=True)[1]], order, n_folds)
    return _deal_groups(rows, members, order, n_folds)


def _shuffle(keys: Floats, generator: np.random.Generator) -> Integers:
    return generator.permutation(np.argsort(keys, kind="stable"))


def _deal_rows(y: Integers, order: Integers, n_folds: int) -> Integers:
    dealt = np.empty(len(order), np.intp)
    dealt[order[np.argsort(y[order], kind="stable")]] = np.arange(len(order)) % n_folds
    return dealt


def _deal_groups(rows: ClassRows, members: Integers, order: Integers, n_folds: int) -> Integers:
    """Largest first, each group goes to the fold that so far has least of its classes."""
    sizes = np.bincount(members)
    classes = np.split(rows.y[np.argsort(members, kind="stable")], np.cumsum(sizes)[:-1])
    filled = np.zeros((len(rows.counts), n_folds))
    dealt = np.empty(len(sizes), np.intp)
    loads = np.zeros(n_folds)  # breaks ties
    for group in order[np.argsort(-sizes[order], kind="stable")].tolist():
        y = classes[group]
        dealt[group] = fold = (filled[y].sum(axis=0) + loads).argmin()
        np.add.at(filled[:, fold], y, 1 / rows.counts[y])
        loads[fold] += 1e-3 * len(y) / len(members) ** 2
    return dealt


def split(
    training: Training, folds: Folds, *, per_class: bool
) -> Iterator[tuple[Training, Integers]]:
    """For each fold, the training set without it and the rows that it holds.

    The held rows stay in the training set's X, with no label. So they pass through the steps that
    are fitted without them, and X is copied only where a step changes it.
    """
    parts: dict[int, ClassStatistics] | None = None
    for held in folds.each:
        rest = training.sample.hiding(held)
        statistics = None
        if rest.X is training.sample.X:
            parts = _fold_statistics(training, folds.numbers) if parts is None else parts
            others = [part for number, part in parts.items() if number != folds.numbers[held[0]]]
            statistics = reduce(ClassStatistics.merged, others) if others else None
        yield make_training(rest, per_class=per_class, statistics=statistics), held


def _fold_statistics(training: Training, folds: Integers) -> dict[int, ClassStatistics]:
    """Each fold's own, where merging them is quicker than reading the rows again."""
    sample = training.sample
    n = len(training.rows.index)
    numbers, sizes = np.unique(folds[sample.y != UNLABELLED], return_counts=True)
    if training.is_wide or is_wide(n - sizes.max(), sample.X.shape[1]):
        return {}
    known = training.statistics
    per_class = training.has_class_scatter
    size = len(numbers) * known.scatter.size * (len(known.counts) if per_class else 1)
    if sample.X.size < SMALL // 16 or size > sample.X.size / 2 or len(numbers) > 20:
        return {}
    return {
        number: gather(sample.X, _rows_of(sample, folds == number), per_class=per_class)
        for number in numbers.tolist()
    }


def _rows_of(sample: Sample, wanted: Booleans) -> ClassRows:
    return ClassRows.of(np.where(wanted, sample.y, UNLABELLED), len(sample.classes), sample.weights)

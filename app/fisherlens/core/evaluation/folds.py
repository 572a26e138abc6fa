"""Which rows are held out together, and the training sets that remain."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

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


def assign_folds(training: Training, n_folds: int, seed: int) -> Integers:
    """A fold for each row of the table: stratified, with each group or set of copies in one fold.

    Every training set keeps every class, so a class of one row or one group is never held out.
    """
    rows = training.rows
    keys = training.keys
    members = training.units
    generator = np.random.default_rng(seed)
    if members is None:
        members = np.arange(len(keys))
        dealt = _deal_rows(rows.y, _shuffle(keys, generator), n_folds)
    else:
        order = _shuffle(np.bincount(members, keys) / np.bincount(members), generator)
        if training.sample.groups is None:  # copies go where the first of them does
            dealt = _deal_rows(rows.y[np.unique(members, return_index=True)[1]], order, n_folds)
        else:
            dealt = _deal_groups(rows, members, order, n_folds)
    assigned = dealt[members]
    lowest, highest = (f.reduceat(assigned, rows.starts) for f in (np.minimum, np.maximum))
    dealt[members[(lowest == highest)[rows.y]]] = NEVER
    folds = np.full(len(training.sample.y), NEVER)
    folds[rows.index] = dealt[members]
    return folds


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
    training: Training, folds: Integers, *, per_class: bool
) -> Iterator[tuple[Training, Integers]]:
    """For each fold, the training set without it and the rows that it holds. X is not copied."""
    sample = training.sample
    numbers = np.unique(folds[folds != NEVER]).tolist()
    parts = _fold_statistics(training, folds)
    for number in numbers:
        held = folds == number
        rest = replace(sample, y=np.where(held, UNLABELLED, sample.y))
        others = [part for other, part in parts.items() if other != number]
        statistics = reduce(ClassStatistics.merged, others) if others else None
        yield make_training(rest, per_class=per_class, statistics=statistics), np.flatnonzero(held)


def _fold_statistics(training: Training, folds: Integers) -> dict[int, ClassStatistics]:
    """Each fold's own, where merging them is quicker than reading the rows again."""
    sample = training.sample
    known = training.statistics
    n = len(training.rows.index)
    numbers, sizes = np.unique(folds[sample.y != UNLABELLED], return_counts=True)
    if known is None or is_wide(n - sizes.max(), sample.X.shape[1]):
        return {}
    per_class = known.class_scatter is not None
    size = len(numbers) * known.scatter.size * (len(known.counts) if per_class else 1)
    if sample.X.size < SMALL // 16 or size > sample.X.size / 2 or len(numbers) > 20:
        return {}
    return {
        number: gather(sample.X, _rows_of(sample, folds == number), per_class=per_class)
        for number in numbers.tolist()
    }


def _rows_of(sample: Sample, wanted: Booleans) -> ClassRows:
    return ClassRows.of(np.where(wanted, sample.y, UNLABELLED), len(sample.classes), sample.weights)

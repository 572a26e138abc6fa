"""Which rows are held out together, and the training sets that remain."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from fisherlens.core.numerics.arrays import Floats, Integers
from fisherlens.core.options.base import ProjectionOptions
from fisherlens.core.training.statistics import ClassRows, ClassStatistics, effective_rows, gather
from fisherlens.core.training.training import Training, is_wide, make_training

NEVER = -1  # the fold of a row that is never held out


_USUAL_FOLDS = 5
_ENOUGH_ROWS = 3000  # held out: they tell an error of 10% to within about half a point
ENOUGH_OF_A_CLASS = 10  # for the sake of which more rows are held out
# Each held-out row has a score for each class, so of many classes fewer rows are held out.
_MOST_SCORES = 2**20
_FEWEST_ROWS = 1000
_CANCELLED = 1e-6  # of a sum, below which a subtraction has left too few digits


class FoldPlan(NamedTuple):
    dealt: int  # the parts that the rows are cut into
    used: int  # of those, the ones that are held out in turn


def _affordable_rows(n_classes: int) -> int:
    return max(_MOST_SCORES // n_classes, _FEWEST_ROWS)


def enough_rows(n_classes: int) -> int:
    """To judge a fit by."""
    return min(_ENOUGH_ROWS, _affordable_rows(n_classes))


def plan_folds(cv: int | None, counts: Integers, independent_rows: float) -> FoldPlan:
    """By default five folds, or as few and as small as hold out enough of a large table."""
    if cv is not None:
        return FoldPlan(cv, cv)
    affordable = _affordable_rows(len(counts))
    enough = enough_rows(len(counts))
    # The most parts that each hold enough rows, and the fewest of which one can be afforded.
    most = min(int(independent_rows / enough), int(counts.min()) // ENOUGH_OF_A_CLASS)
    fewest = min(int(counts.sum()) // affordable, int(independent_rows))
    dealt = max(most, fewest, _USUAL_FOLDS)
    rows_of_a_part = max(independent_rows, 1) / dealt
    needed = round(enough / rows_of_a_part)
    return FoldPlan(dealt, min(max(needed, 1), _USUAL_FOLDS))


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

    @classmethod
    def for_validation(cls, training: Training, options: ProjectionOptions, priors: Floats) -> Self:
        counts = training.rows.counts
        rows = effective_rows(priors, counts)
        if training.units is not None:
            rows = min(rows, int(training.units.max()) + 1)
        plan = plan_folds(options.cv, counts, rows)
        folds = cls.deal(training, plan.dealt, options.seed)
        if plan.used == plan.dealt:
            return folds
        # Those that hold the most classes, as a rare one may lie in only some.
        has_class = np.zeros((plan.dealt + 1, len(counts)), bool)
        has_class[folds.numbers[training.rows.index], training.rows.y] = True
        used = np.argsort(-has_class[: plan.dealt].sum(axis=1), kind="stable")[: plan.used]
        return cls(np.where(np.isin(folds.numbers, used), folds.numbers, NEVER), folds.units)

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
    for held in folds.each:
        rest = training.sample.hiding(held)
        unchanged = rest.X is training.sample.X
        statistics = _statistics_without(training, held, per_class) if unchanged else None
        fold = make_training(
            rest,
            per_class=per_class,
            suspects=training.wild.suspects,
            statistics=statistics,
            whole=training,
        )
        yield fold, held


@np.errstate(over="ignore", invalid="ignore")
def _statistics_without(
    training: Training, held: Integers, per_class: bool
) -> ClassStatistics | None:
    """By subtraction, so that only the held rows are read. None where that does not serve."""
    sample = training.sample
    if is_wide(int(training.summary.counts.sum()) - len(held), sample.X.shape[1]):
        return None
    if training.sampled and training.units is not None:
        return None  # the statistics cover rows of the held units that are not in the sample
    weights = None if sample.weights is None else sample.weights[held]
    rows = ClassRows.of(sample.y[held], len(sample.classes), weights)
    known = training.statistics
    rest = known.without(
        gather(sample.X, replace(rows, index=held[rows.index]), per_class=per_class)
    )
    if (rest.totals < _CANCELLED * known.totals).any():
        return None
    # Where the held rows were nearly all of a column's spread, what is left of it is rounding.
    lost = np.flatnonzero(rest.variances < _CANCELLED * known.variances)
    if not len(lost):
        return rest
    values = sample.X[np.setdiff1d(training.rows.index, held)[:, None], lost]
    is_constant = not training.sampled and (values == values[0]).all()
    return rest.with_constants(lost, values[0]) if is_constant else None

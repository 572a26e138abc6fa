"""The labelled rows, reduced once to what every method and every shrinkage can share."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fisherlens.core.data.sample import UNLABELLED, Sample
from fisherlens.core.numerics.arrays import Floats, Integers, project
from fisherlens.core.options.base import ProjectionOptions
from fisherlens.core.training.coordinates import Coordinates, Scaled, Span
from fisherlens.core.training.copies import number_copies
from fisherlens.core.training.statistics import ClassRows, ClassStatistics, gather
from fisherlens.core.training.suspects import NO_SUSPECTS, Suspects, find_suspects
from fisherlens.core.training.wild_cells import WildCells, mend_wild_cells

SMALL = 2**20  # values, 8 MB: what may be kept without being asked for
_NEAR_ORIGIN = 30  # deviations. Such rows keep their digits uncentred, which is thrice as quick


@dataclass(frozen=True)
class Training:
    sample: Sample  # every class has a labelled row; of shards, only the rows kept
    rows: ClassRows
    coordinates: Coordinates
    wild: WildCells  # `sample` has been mended of them
    whole: Training | None = None  # of a fold, the training set that it was taken from

    @property
    def is_wide(self) -> bool:
        """Then nothing is d x d, and there are no `statistics` in the features."""
        return isinstance(self.coordinates, Span)

    @property
    def summary(self) -> ClassStatistics:
        """For its counts and weights by class, which cover all the rows."""
        return self.coordinates.statistics

    @property
    def statistics(self) -> ClassStatistics:
        """In the features."""
        assert not self.is_wide
        return self.coordinates.statistics

    @property
    def has_class_scatter(self) -> bool:
        return self.summary.class_scatter is not None

    @property
    def sampled(self) -> bool:
        """Whether the statistics cover more rows than `sample` has, as those of shards may."""
        return int(self.summary.counts.sum()) > len(self.rows.index)

    @cached_property
    def keys(self) -> Floats:
        """A number for each of `rows` that depends on neither its position nor the units."""
        scale = self.coordinates.inverse_scale
        generator = np.random.default_rng(0).spawn(1)[0]
        weights = np.zeros((len(scale), 1))
        used = np.flatnonzero(scale)
        weights[used, 0] = generator.standard_normal(len(used)) * scale[used]
        X = self.sample.X
        origin = self.coordinates.origin
        if np.abs(origin * scale).max() > _NEAR_ORIGIN:
            return project(X, origin, weights, self.rows.index).ravel()
        return (X @ weights[:, 0])[self.rows.index] - origin @ weights[:, 0]

    @cached_property
    def units(self) -> Integers | None:
        """For each of `rows`, the number of its group or of its copies; None if all stand alone."""
        groups = self.sample.groups
        if groups is None:
            return number_copies(self.sample.X, self.rows.index, self.keys)
        return np.unique(groups[self.rows.index], return_inverse=True)[1]

    def projected(self, center: Floats, W: Floats, *, per_class: bool) -> ClassStatistics:
        """The class statistics of (X - center) W. Shards of many classes use their sample."""
        if not self.is_wide and not per_class:
            return replace(self.statistics, class_scatter=None).projected(center, W)
        if self.has_class_scatter:
            return self.statistics.projected(center, W)
        Y = project(self.sample.X, center, W, self.rows.index)
        found = gather(Y, self.rows.renumbered(), per_class=per_class)
        if not self.sampled:
            return found
        exact = self.statistics.projected(center, W)
        return replace(exact, class_scatter=found.covariances() * exact.freedom[:, None, None])


def make_training(
    sample: Sample,
    *,
    per_class: bool,
    suspects: Suspects = NO_SUSPECTS,
    statistics: ClassStatistics | None = None,
    whole: Training | None = None,
) -> Training:
    """`per_class` asks for each class's covariance. Pass `statistics` if they are known.

    The columns `suspects` are searched for wild cells.
    """
    rows = ClassRows.of(sample.y, len(sample.classes), sample.weights)
    sample, wild = mend_wild_cells(sample, rows, suspects)
    return _reduce(sample, rows, wild, statistics, whole, per_class=per_class)


def first_training(
    sample: Sample,
    options: ProjectionOptions,
    *,
    per_class: bool,
    statistics: ClassStatistics | None = None,
) -> Training:
    """Of a sample that is yet to be searched for wild cells. Shards have each mended their own."""
    training = make_training(sample, per_class=per_class, statistics=statistics)
    if options.is_textbook or statistics is not None:
        return training
    return without_wild_cells(training, per_class=per_class)


def without_wild_cells(training: Training, *, per_class: bool) -> Training:
    """It takes the spreads that a training set has found to tell which columns are suspect."""
    rows = training.rows
    suspects = find_suspects(training.sample.X, rows, training.coordinates.scale)
    sample, wild = mend_wild_cells(training.sample, rows, suspects)
    if not (wild.mended_rows or wild.nearly_constant.any()):
        return replace(training, wild=wild)
    statistics = None if training.is_wide else training.statistics
    return _reduce(sample, rows, wild, statistics, training.whole, per_class=per_class)


@np.errstate(over="ignore", invalid="ignore")  # the coordinates refuse what overflows
def _reduce(
    sample: Sample,
    rows: ClassRows,
    wild: WildCells,
    statistics: ClassStatistics | None,
    whole: Training | None,
    *,
    per_class: bool,
) -> Training:
    """Of a mended sample. `statistics` are from before that, so they serve only if no cell was."""
    n = len(rows.index)
    d = sample.X.shape[1]
    if statistics is None and is_wide(n, d):
        return Training(sample, rows, Span(sample.X, rows, wild.nearly_constant), wild, whole)
    if statistics is None or wild.mended_rows:
        is_cheap = whole is None and is_cheap_per_class(n, d, len(sample.classes))
        statistics = gather(sample.X, rows, per_class=per_class or is_cheap)
    return Training(sample, rows, Scaled(statistics, wild.nearly_constant), wild, whole)


def is_wide(n: int, d: int) -> bool:
    return d >= n


def has_few_rows(n: int, d: int) -> bool:
    """Under ten a feature, so that the training rows flatter any fit."""
    return n < 10 * d


def is_cheap_per_class(n: int, d: int, c: int) -> bool:
    return c * d * d <= max(SMALL, n * d / 6)


def labelled(sample: Sample) -> Sample:
    """Takes the label off rows of weight 0, and drops the classes that then have no row."""
    y = sample.y if sample.weights is None else np.where(sample.weights > 0, sample.y, UNLABELLED)
    present = np.bincount(y + 1, minlength=len(sample.classes) + 1)[1:] > 0
    if present.all():
        return replace(sample, y=y)
    renumber = np.append(np.cumsum(present) - 1, UNLABELLED)
    classes = tuple(label for label, kept in zip(sample.classes, present, strict=True) if kept)
    return replace(sample, y=renumber[y], classes=classes)

"""`min-error`."""

from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np

from fisherlens.core.data.sample import Outline
from fisherlens.core.methods.base import Supervised
from fisherlens.core.methods.memory import dimensions
from fisherlens.core.methods.min_error.bayes_error import bayes_error, count_draws
from fisherlens.core.methods.min_error.criterion import MinError, draws_per_class, share_of_draws
from fisherlens.core.methods.min_error.overfitting import Overfitting
from fisherlens.core.methods.min_error.pooling import (
    by_class,
    pool_by_errors,
    pool_by_evidence,
    search_pooling,
)
from fisherlens.core.methods.min_error.spread import Spread
from fisherlens.core.methods.min_error.starts import count_starts, starts
from fisherlens.core.methods.min_error.thinning import thin
from fisherlens.core.options.min_error import MinErrorOptions
from fisherlens.core.progress import Observer
from fisherlens.core.result import StopReason
from fisherlens.core.solvers.loop import Solution
from fisherlens.core.solvers.race import race
from fisherlens.core.solvers.subspaces import descend_subspaces
from fisherlens.core.training.fit import Fit, count_components, make_fit, outcome
from fisherlens.core.training.training import SMALL, Training, make_training
from fisherlens.core.training.whitening import Whitened

_NO_POOLING = 1e-6
_SMALL_LOSS = 0.07  # below this times the root of k, `tol` is no longer relative


def fit_min_error(training: Training, options: MinErrorOptions, observer: Observer) -> Fit:
    return ViewFinder(training, options).fit(options, observer)


class ViewFinder:
    """Holds what fits to one training set share, if their shrinkage, priors and seed agree."""

    def __init__(self, training: Training, options: MinErrorOptions) -> None:
        unpooled = options.pooling != "auto" and options.pooling < _NO_POOLING
        if unpooled and training.statistics is not None and not _knows_classes(training):
            training = make_training(training.sample, per_class=True)
        self.whitened = Whitened(training, options)
        self.seed = options.seed
        if unpooled:
            self.whitened.covariances(0.0)  # refuses a singular class by name

    def pooling(self, options: MinErrorOptions, k: int) -> float:
        if options.pooling != "auto":
            return options.pooling
        d = int(np.count_nonzero(self.whitened.coordinates.inverse_scale))
        return search_pooling(d, k, self.whitened.sizes)

    def fit(self, options: MinErrorOptions, observer: Observer) -> Fit:
        found = self.find(options, observer)
        classes = found.gaussians
        if found.fields["pooling"] == 1:
            classes = replace(classes, covariances=classes.covariances[:1])
        fields = found.fields | {"J": bayes_error(classes)}
        if fields["stop_reason"] is StopReason.SOLVED:
            fields["loss"] = fields["J"]
            observer.step(0, fields["J"])
        return replace(found, fields=fields)

    def find(self, options: MinErrorOptions, observer: Observer) -> Fit:
        """The fit, short of its Bayes error, which a fold has no use for."""
        whitened = self.whitened
        k = count_components(whitened, options.n_components)
        pooling = self.pooling(options, k)
        if k == len(whitened.basis):  # there is only one view
            solution = Solution(np.eye(k), 0.0, 0.0, 0, StopReason.SOLVED)
        else:
            solution = self._search(k, pooling, options, observer)
        V = solution.point
        fields = outcome(solution) | {"loss": solution.value, "pooling": pooling}
        once = pooling == 1 and len(whitened.priors) * k * k > SMALL  # too large to repeat by class
        W = whitened.to_features(V)
        view = make_fit(whitened, W, fields, pooling=None if once else pooling, V=V)
        if options.pooling != "auto" or pooling == 1:
            return view
        view = pool_by_evidence(view, whitened.sizes)
        if options.objective == "bayes-error":  # which goes by class statistics alone
            return view
        return pool_by_errors(view, whitened.sizes, whitened.training.sample.X, self._thinned.rows)

    def _search(
        self, k: int, pooling: float, options: MinErrorOptions, observer: Observer
    ) -> Solution:
        whitened = self.whitened
        spread = self._spread(options.objective, pooling)
        penalty = float(options.shrinkage != 0) if options.penalty == "auto" else options.penalty
        overfitting = self._overfitting.times(penalty)
        shares = by_class(pooling, whitened.sizes) if options.pooling == "auto" else pooling
        criterion = MinError(whitened, spread, overfitting, k, options.objective, shares)
        points = starts(whitened, spread if pooling < 1 else None, k, self.seed)
        # Turning V within its span would gain something, but only by dodging the particular draws.
        descents = (
            descend_subspaces(criterion, V, floor=_SMALL_LOSS * k**0.5)
            for V in islice(points, options.restarts or count_starts(whitened, k, pooling))
        )
        return race(descents, max_iter=options.max_iter, tol=options.tol, observer=observer)

    def _spread(self, objective: str, pooling: float) -> Spread:
        whitened = self.whitened
        training = self.whitened.training
        if share_of_draws(objective, pooling) < 1:
            return self._thinned
        if pooling == 1:
            return Spread.none(whitened)
        fewer = whitened.means.size < len(training.rows.index)
        if _knows_classes(training) and (training.sampled or fewer):
            return Spread.of_statistics(whitened)
        return Spread.of_rows(whitened, training.rows)

    @cached_property
    def _thinned(self) -> Spread:
        most = _most_rows(len(self.whitened.basis))
        return Spread.of_rows(self.whitened, thin(self.whitened, most, self.seed))

    @cached_property
    def _overfitting(self) -> Overfitting:
        return Overfitting.of(self.whitened)


def _knows_classes(training: Training) -> bool:
    return training.statistics is not None and training.statistics.class_scatter is not None


def _most_rows(r: int) -> int:
    """More rows than this hardly change a view of r dimensions."""
    return max(5000, 25 * r)


def memory(options: MinErrorOptions, outline: Outline) -> int:
    n, d, c, r, k = dimensions(options, outline)
    sizes = np.maximum(list(outline.counts.values()) or [1], 1.0)
    pooling = search_pooling(d, k, sizes) if options.pooling == "auto" else options.pooling
    rows = n if options.objective == "bayes-error" else min(n, _most_rows(r) + c)
    points = rows + max(c * draws_per_class(options.objective, c), count_draws(k))
    values = rows * r + r * r + 6 * points * k + 80 * r * k + 3 * c * c + 6 * n
    if pooling < 1 or c * k * k <= SMALL:  # a covariance by class, also as numbers in the Result
        values += 4 * c * r * k + (20 * c + 400) * k * k
    if pooling < _NO_POOLING:
        values += 5 * c * r * r
    return 8 * values


MIN_ERROR = Supervised(fit_min_error, per_class=False, memory=memory, uses_rows=True)

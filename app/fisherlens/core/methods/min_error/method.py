"""`min-error`."""

from dataclasses import replace
from functools import cached_property, partial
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
from fisherlens.core.methods.min_error.spread import Spread, thinned_rows
from fisherlens.core.methods.min_error.starts import count_starts, starts
from fisherlens.core.options.min_error import MinErrorOptions
from fisherlens.core.progress import Observer
from fisherlens.core.result import MinErrorDetails, StopReason, finite_or_none
from fisherlens.core.solvers.loop import Run, Solution
from fisherlens.core.solvers.multistart import Round, race
from fisherlens.core.solvers.subspaces import descend_subspaces
from fisherlens.core.training.fit import Fit, Optimum, count_components, make_fit
from fisherlens.core.training.training import SMALL, Training, make_training
from fisherlens.core.training.whitening import Whitened

_NO_POOLING = 1e-6
_HEAT = 8  # iterations, by when a descent has mostly shown which basin it is in
_SMALL_LOSS = 0.07  # below this times the root of k, `tol` is no longer relative


def fit_min_error(training: Training, options: MinErrorOptions, observer: Observer) -> Fit:
    return ViewFinder(training, options).fit(options, observer)


class ViewFinder:
    """Holds what fits to one training set share, if their shrinkage, priors and seed agree."""

    def __init__(self, training: Training, options: MinErrorOptions) -> None:
        unpooled = options.pooling != "auto" and options.pooling < _NO_POOLING
        if unpooled and not training.is_wide and not training.has_class_scatter:
            training = make_training(
                training.sample, per_class=True, suspects=training.wild.suspects
            )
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
        view = self.find(options, observer)
        classes = view.gaussians
        if view.pooling == 1:
            classes = replace(classes, covariances=classes.covariances[:1])
        J = bayes_error(classes)
        loss = view.optimum.J
        if view.optimum.stop_reason is StopReason.SOLVED:
            loss = J
            observer.step(0, J)
        details = MinErrorDetails(loss=finite_or_none(loss))
        return replace(view, optimum=replace(view.optimum, J=J), details=(details,))

    def find(self, options: MinErrorOptions, observer: Observer) -> Fit:
        """The fit with its loss as J, short of the Bayes error, which a fold has no use for."""
        whitened = self.whitened
        k = count_components(whitened, options.n_components)
        pooling = self.pooling(options, k)
        if k == len(whitened.basis):  # there is only one view
            solution = Solution(np.eye(k), 0.0, 0.0, 0, StopReason.SOLVED)
        else:
            solution = self._search(k, pooling, options, observer)
        V = solution.point
        once = pooling == 1 and len(whitened.priors) * k * k > SMALL  # too large to repeat by class
        W = whitened.to_features(V)
        view = make_fit(whitened, W, Optimum.of(solution), pooling=None if once else pooling, V=V)
        if options.pooling != "auto" or pooling == 1:
            return replace(view, pooling=pooling)
        view = pool_by_evidence(view, pooling, whitened.sizes)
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
        n_starts = options.restarts or count_starts(whitened, k, pooling)
        # Turning V within its span would gain something, but only by dodging the particular draws.
        descend = partial(descend_subspaces, criterion, floor=_SMALL_LOSS * k**0.5)
        runs = (
            Run(descend(V), options.tol, partial(observer.step, start=start))
            for start, V in enumerate(islice(points, n_starts))
        )
        _, leader = race(runs, [Round(min(_HEAT, options.max_iter), 1)], maximise=False)
        return leader.advance(options.max_iter)

    def _spread(self, objective: str, pooling: float) -> Spread:
        whitened = self.whitened
        training = self.whitened.training
        if share_of_draws(objective, pooling) < 1:
            return self._thinned
        if pooling == 1:
            return Spread.none(whitened)
        fewer = whitened.means.size < len(training.rows.index)
        if training.has_class_scatter and (training.sampled or fewer):
            return Spread.of_statistics(whitened)
        return Spread.of_rows(whitened, training.rows)

    @cached_property
    def _thinned(self) -> Spread:
        most = _most_rows(len(self.whitened.basis))
        return Spread.of_rows(self.whitened, thinned_rows(self.whitened, most, self.seed))

    @cached_property
    def _overfitting(self) -> Overfitting:
        return Overfitting.of(self.whitened)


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

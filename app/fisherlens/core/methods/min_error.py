"""`min-error`."""

from dataclasses import replace
from itertools import islice

import numpy as np

from fisherlens.core.criteria.bayes_error import bayes_error, count_draws
from fisherlens.core.criteria.min_error import MinError, draws_per_class, share_of_draws
from fisherlens.core.criteria.spread import Spread
from fisherlens.core.memory import dimensions
from fisherlens.core.methods.base import Supervised
from fisherlens.core.methods.min_error_starts import starts
from fisherlens.core.options.min_error import MinErrorOptions
from fisherlens.core.progress import Observer
from fisherlens.core.projection import Projection, conclude, count_components, outcome
from fisherlens.core.result import StopReason
from fisherlens.core.sample import Outline
from fisherlens.core.solvers.lbfgs import descend
from fisherlens.core.solvers.loop import Solution
from fisherlens.core.solvers.race import race
from fisherlens.core.thinning import thin
from fisherlens.core.training import SMALL, Training, is_wide, prepare
from fisherlens.core.whitening import Whitened

_STARTS = 6
_LEAST_POOLING = 0.01  # even a large class can be flat in some direction
_NO_POOLING = 1e-6
_NEGLIGIBLE_LOSS = 0.01  # below this, `tol` is no longer relative


def fit_min_error(training: Training, options: MinErrorOptions, observer: Observer) -> Projection:
    projection = find_view(whiten(training, options), options, observer)
    classes = projection.gaussians
    if projection.fields["pooling"] == 1:
        classes = replace(classes, covariances=classes.covariances[:1])
    fields = projection.fields | {"J": bayes_error(classes)}
    if fields["stop_reason"] is StopReason.SOLVED:
        fields["loss"] = fields["J"]
        observer.step(0, fields["J"])
    return replace(projection, fields=fields)


def whiten(training: Training, options: MinErrorOptions) -> Whitened:
    """Refuses by name a singular class that the options leave unpooled."""
    if options.pooling == "auto" or options.pooling >= _NO_POOLING:
        return Whitened(training, options)
    if training.statistics is not None and training.statistics.class_scatter is None:
        training = prepare(training.sample, per_class=True)
    whitened = Whitened(training, options)
    whitened.covariances(options.pooling)
    return whitened


def find_view(whitened: Whitened, options: MinErrorOptions, observer: Observer) -> Projection:
    """The fit, short of its Bayes error, which a fold has no use for."""
    k = count_components(whitened, options.n_components)
    pooling = choose_pooling(whitened) if options.pooling == "auto" else options.pooling
    if k == len(whitened.basis):  # there is only one view
        solution = Solution(np.eye(k), 0.0, 0.0, 0, StopReason.SOLVED)
    else:
        solution = _search(whitened, k, pooling, options, observer)
    once = pooling == 1 and len(whitened.priors) * k * k > SMALL  # too large to repeat by class
    fields = outcome(solution) | {"loss": solution.value, "pooling": pooling}
    V = solution.point
    return conclude(
        whitened, whitened.to_features(V), fields, pooling=None if once else pooling, V=V
    )


def choose_pooling(whitened: Whitened) -> float:
    sizes = whitened.freedom + 1
    d = int(np.count_nonzero(whitened.frame.inverse_scale))
    return _pooling_for(d, float(np.exp(np.log(sizes).mean())))


def _pooling_for(d: int, class_size: float) -> float:
    """The pooled covariance counts as d / 4 rows of each class.

    That is less than whole covariances would need, as only their projections are used. Near 1,
    sharing one covariance loses nothing and is far quicker.
    """
    pooling = d / (d + 4 * class_size)
    return 1.0 if pooling > 0.9 else max(pooling, _LEAST_POOLING)


def _search(
    whitened: Whitened, k: int, pooling: float, options: MinErrorOptions, observer: Observer
) -> Solution:
    spread = _spread(whitened, pooling, options)
    penalty = float(options.shrinkage != 0) if options.penalty == "auto" else options.penalty
    criterion = MinError(
        whitened, spread, k, objective=options.objective, pooling=pooling, penalty=penalty
    )
    origins = starts(whitened, spread if pooling < 1 else None, k, options.seed)
    descents = (
        descend(criterion.across, V, floor=_NEGLIGIBLE_LOSS)
        for V in islice(origins, options.restarts or count_starts(whitened, k, pooling))
    )
    return race(descents, max_iter=options.max_iter, tol=options.tol, observer=observer)


def count_starts(whitened: Whitened, k: int, pooling: float) -> int:
    """Local minima come from having to choose among the ways in which the means differ."""
    if k < len(whitened.discriminants[1]):
        return _STARTS if k <= 4 else 2
    return 2 if pooling < 1 and k <= 4 else 1


def _spread(whitened: Whitened, pooling: float, options: MinErrorOptions) -> Spread:
    training, (c, r) = whitened.training, whitened.means.shape
    if share_of_draws(options.objective, pooling) < 1:
        return Spread.of_rows(whitened, thin(whitened, most_rows(r), options.seed))
    if pooling == 1:
        return Spread.none(whitened)
    known = training.statistics is not None and training.statistics.class_scatter is not None
    if known and (training.sampled or c * r < len(training.rows.index)):
        return Spread.of_statistics(whitened)
    return Spread.of_rows(whitened, training.rows)


def most_rows(r: int) -> int:
    """More rows than this hardly change a view of r dimensions."""
    return max(5000, 25 * r)


def memory(options: MinErrorOptions, outline: Outline) -> int:
    n, d, c, r, k = dimensions(options, outline)
    pooling = _pooling_for(d, n / c) if options.pooling == "auto" else options.pooling
    rows = n if options.objective == "bayes-error" else min(n, 2 * most_rows(r))
    points = rows + max(c * draws_per_class(options.objective, c), count_draws(k))
    values = rows * r + 2 * r * r + 6 * points * k + 80 * r * k + 3 * c * c + 400 * k * k + 6 * n
    if pooling < 1 or c * k * k <= SMALL:  # a covariance by class, also as numbers in the Result
        values += 4 * c * r * k + 20 * c * k * k
    if pooling < _NO_POOLING or (options.objective == "bayes-error" and not is_wide(n, d)):
        values += 4 * r * min(c * r, n if pooling >= _NO_POOLING else c * r)
    return 8 * values


MIN_ERROR = Supervised(fit_min_error, per_class=False, memory=memory, uses_rows=True)

"""`divergence`."""

from functools import partial
from itertools import islice
from typing import Any

from fisherlens.core.data.sample import Outline
from fisherlens.core.errors import InvalidInput
from fisherlens.core.methods.base import Supervised
from fisherlens.core.methods.divergence import householder
from fisherlens.core.methods.divergence.criterion import DenseDivergence
from fisherlens.core.methods.divergence.starts import starts
from fisherlens.core.methods.memory import dimensions
from fisherlens.core.numerics.arrays import Floats
from fisherlens.core.options.divergence import DivergenceOptions
from fisherlens.core.progress import SILENT, Observer
from fisherlens.core.solvers.lbfgs import descend
from fisherlens.core.solvers.restarts import Restarts
from fisherlens.core.training.fit import Fit, count_components, make_fit, outcome
from fisherlens.core.training.training import Training
from fisherlens.core.training.whitening import Whitened

_WORK = 3e7  # multiplications in one evaluation of J, times starts
_MOST_STARTS = 160
_GOALS = 12


def fit_divergence(training: Training, options: DivergenceOptions, observer: Observer) -> Fit:
    whitened = Whitened(training, options)
    k = count_components(whitened, options.n_components)
    _check_reflections(options, k)
    pooling = whitened.choose_pooling(options.pooling)
    criterion = DenseDivergence(whitened.means, whitened.covariances(pooling))
    if options.reflections is None:
        best = _search(whitened, criterion, k, options, observer).best
        W = whitened.to_features(best.point)
        fields = outcome(best)
    else:
        W, fields = _by_reflections(whitened, criterion, k, pooling, options, observer)
    whole = criterion.whole()
    fields["retained"] = min(max(fields["J"] / whole, 0.0), 1.0) if whole > 1e-9 else None
    return make_fit(whitened, W, fields, pooling=pooling, as_found=options.reflections is not None)


def _search(
    whitened: Whitened,
    criterion: DenseDivergence,
    k: int,
    options: DivergenceOptions,
    observer: Observer,
) -> Restarts:
    c, r = criterion.means.shape
    restarts = Restarts(max_iter=options.max_iter, tol=options.tol, observer=observer)
    points = starts(whitened, criterion, k, options.seed, restarts)
    ascend = partial(
        descend,
        criterion,
        maximise=True,
        preconditioner=criterion.preconditioner,
        patience=max(8, 2 * r // c),  # about the evaluations that the preconditioner costs
    )
    affordable = min(max(int(_WORK / (c * r * k * (r + 10 * k))), 2), _MOST_STARTS)
    for point in islice(points, options.restarts or affordable):
        restarts.ascend(ascend(point))
        if options.restarts is None and restarts.exhausted:
            break
    return restarts


def _by_reflections(
    whitened: Whitened,
    criterion: DenseDivergence,
    k: int,
    pooling: float,
    options: DivergenceOptions,
    observer: Observer,
) -> tuple[Floats, dict[str, Any]]:
    """The maxima among all subspaces tell the reflections where to head."""
    assert options.reflections is not None
    # With enough reflections every subspace is within reach, so that search is the real ascent.
    enough = options.reflections >= min(k, len(whitened.center) - k)
    free = _search(whitened, criterion, k, options, observer if enough else SILENT)
    ends = [free.best] if enough else sorted(free.ends, key=lambda end: -end.value)
    goals = [whitened.to_features(end.point) for end in ends[: options.restarts or _GOALS]]
    restarts = Restarts(
        max_iter=options.max_iter, tol=options.tol, observer=SILENT if enough else observer
    )
    W, fields = householder.solve(whitened, pooling, goals, options.reflections, restarts)
    if enough:
        fields["iterations"] = free.best.iterations
    return W, fields


def _check_reflections(options: DivergenceOptions, k: int) -> None:
    if options.reflections is not None and options.reflections > k:
        raise InvalidInput(
            "invalid_option",
            f"reflections is {options.reflections}, but {k} already reach every projection to "
            f"{k} components. Ask for at most {k}.",
        )


def _check(options: DivergenceOptions, outline: Outline) -> None:
    _check_reflections(options, dimensions(options, outline)[-1])


def _memory(options: DivergenceOptions, outline: Outline) -> int:
    n, d, c, r, k = dimensions(options, outline)
    raw = 0 if options.reflections is None else n * d * (d >= n) + (6 * c + 60) * d * k
    return 8 * (3 * k * r * r + (5 * c + 100) * r * k + raw)


DIVERGENCE = Supervised(fit_divergence, per_class=True, check=_check, memory=_memory)

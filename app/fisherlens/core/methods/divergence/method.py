"""`divergence`."""

from dataclasses import replace
from functools import partial
from itertools import islice

from fisherlens.core.data.sample import Outline
from fisherlens.core.errors import InvalidInput
from fisherlens.core.methods.base import Supervised
from fisherlens.core.methods.divergence import householder
from fisherlens.core.methods.divergence.criterion import DenseDivergence
from fisherlens.core.methods.divergence.starts import starts
from fisherlens.core.methods.memory import dimensions
from fisherlens.core.options.divergence import DivergenceOptions
from fisherlens.core.progress import SILENT, Observer
from fisherlens.core.result import DivergenceDetails
from fisherlens.core.solvers.lbfgs import descend
from fisherlens.core.solvers.multistart import Multistart
from fisherlens.core.training.fit import Fit, Optimum, count_components, make_fit
from fisherlens.core.training.training import Training
from fisherlens.core.training.whitening import Whitened

_WORK = 3e7  # multiplications in one evaluation of J, times starts
_MOST_STARTS = 160
_GOALS = 12  # subspaces that too few reflections try to reach
_NO_DIVERGENCE = 1e-9  # what rounding leaves between classes that are alike


def fit_divergence(training: Training, options: DivergenceOptions, observer: Observer) -> Fit:
    whitened = Whitened(training, options)
    k = count_components(whitened, options.n_components)
    _check_reflections(options, k)
    pooling = whitened.choose_pooling(options.pooling)
    criterion = DenseDivergence(whitened.means, whitened.covariances(pooling))
    if options.reflections is None:
        best = _search(whitened, criterion, k, options, observer).best
        W = whitened.to_features(best.point)
        fitted = make_fit(whitened, W, Optimum.of(best), pooling=pooling)
        details = DivergenceDetails(retained=_retained(best.value, criterion))
    else:
        found = _by_reflections(whitened, criterion, k, pooling, options, observer)
        fitted = make_fit(whitened, found.W, found.optimum, pooling=pooling, as_found=True)
        details = DivergenceDetails(
            retained=_retained(found.optimum.J, criterion),
            generators=found.generators.tolist(),
            residual=found.residual,
        )
    return replace(fitted, details=(details,))


def _retained(J: float, criterion: DenseDivergence) -> float | None:
    whole = criterion.whole()
    return min(max(J / whole, 0.0), 1.0) if whole > _NO_DIVERGENCE else None


def _search(
    whitened: Whitened,
    criterion: DenseDivergence,
    k: int,
    options: DivergenceOptions,
    observer: Observer,
) -> Multistart:
    c, r = criterion.means.shape
    multistart = Multistart(max_iter=options.max_iter, tol=options.tol, observer=observer)
    points = starts(whitened, criterion, k, options.seed, multistart)
    ascend = partial(
        descend,
        criterion,
        maximise=True,
        preconditioner=criterion.preconditioner,
        patience=max(8, 2 * r // c),  # about the evaluations that the preconditioner costs
    )
    affordable = min(max(int(_WORK / (c * r * k * (r + 10 * k))), 2), _MOST_STARTS)
    for point in islice(points, options.restarts or affordable):
        multistart.ascend(ascend(point))
        if options.restarts is None and multistart.exhausted:
            break
    return multistart


def _by_reflections(
    whitened: Whitened,
    criterion: DenseDivergence,
    k: int,
    pooling: float,
    options: DivergenceOptions,
    observer: Observer,
) -> householder.Reflected:
    """The maxima among all subspaces tell the reflections where to head."""
    assert options.reflections is not None
    # With enough reflections every subspace is within reach, so that search is the real ascent.
    enough = options.reflections >= min(k, len(whitened.center) - k)
    free = _search(whitened, criterion, k, options, observer if enough else SILENT)
    ends = [free.best] if enough else sorted(free.ends, key=lambda end: -end.value)
    goals = [whitened.to_features(end.point) for end in ends[: options.restarts or _GOALS]]
    multistart = Multistart(
        max_iter=options.max_iter, tol=options.tol, observer=SILENT if enough else observer
    )
    found = householder.solve(whitened, pooling, goals, options.reflections, multistart)
    if enough:
        return found._replace(optimum=replace(found.optimum, iterations=free.best.iterations))
    return found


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

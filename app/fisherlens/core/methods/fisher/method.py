"""`lda` and `gradient-lda`."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from fisherlens.core.data.sample import Outline
from fisherlens.core.errors import InvalidInput
from fisherlens.core.methods.base import Supervised
from fisherlens.core.methods.fisher import paper
from fisherlens.core.methods.fisher.accelerated import accelerated
from fisherlens.core.options.base import ProjectionOptions
from fisherlens.core.options.fisher import GradientLdaOptions, LdaOptions
from fisherlens.core.progress import Observer
from fisherlens.core.result import StopReason
from fisherlens.core.solvers.loop import Solution, run
from fisherlens.core.training.fit import Fit, Optimum, make_fit
from fisherlens.core.training.training import Training
from fisherlens.core.training.whitening import Whitened

_OTHERS = "Methods min-error and divergence also see differences of covariance"


def fit_lda(training: Training, options: LdaOptions, observer: Observer) -> Fit:
    whitened = Whitened(training, options)
    directions, spreads = whitened.discriminants
    k = _count_components(len(spreads), options)
    log_J = 2 * float(np.log(spreads[:k]).sum()) + k * _log_scatter_ratio(training)
    observer.step(0, _exp(log_J), log_J=log_J)
    return _fit_with_warnings(
        whitened, Solution(directions[:, :k], log_J, 0.0, 0, StopReason.SOLVED)
    )


def fit_gradient_lda(training: Training, options: GradientLdaOptions, observer: Observer) -> Fit:
    def report(iteration: int, log_J: float) -> None:
        observer.step(iteration, _exp(log_J), log_J=log_J)

    as_published = options.solver == "paper"
    whitened = Whitened(
        training, options.model_copy(update={"shrinkage": 0.0}) if as_published else options
    )
    spreads = np.linalg.svdvals(whitened.between).astype(float)
    k = _count_components(whitened.count_spreads(spreads), options)
    if as_published:
        solution = paper.solve(whitened, k, options, report)
        fitted = make_fit(whitened, solution.point, _optimum(solution), pooling=None, as_found=True)
        diverged = solution.stop_reason is StopReason.DIVERGED
        return fitted.warning(paper.DIVERGED) if diverged else fitted
    offset = k * _log_scatter_ratio(training)
    start = np.random.default_rng(options.seed).standard_normal((len(whitened.basis), k))
    solution = run(
        accelerated(whitened.between, start),
        max_iter=options.max_iter,
        tol=options.tol,
        report=lambda i, value: report(i, value + offset),
    )
    return _fit_with_warnings(whitened, solution._replace(value=solution.value + offset))


def _exp(log_J: float) -> float:
    return math.exp(log_J) if log_J < 709 else math.inf


def _log_scatter_ratio(training: Training) -> float:
    """Sb is n covariances of the means and Sw is n - c pooled ones, so each column gains this."""
    return math.log(training.summary.totals.sum() / training.summary.divisor)


def _count_components(available: int, options: ProjectionOptions) -> int:
    if available == 0:
        raise InvalidInput(
            "equal_means",
            "The classes have the same mean, so Fisher's criterion has nothing to find. "
            f"{_OTHERS}.",
        )
    if options.n_components is not None and options.n_components > available:
        raise _too_many(options.n_components, available, "the class means differ in no more ways")
    return options.n_components or available


def _too_many(given: int, limit: int, reason: str) -> InvalidInput:
    return InvalidInput(
        "too_many_components",
        f"n_components is {given}, but Fisher's criterion gives at most {limit}: {reason}. "
        f"{_OTHERS}, and can give more.",
    )


def _optimum(solution: Solution) -> Optimum:
    """The solvers work with log J."""
    return replace(Optimum.of(solution), J=_exp(solution.value), log_J=solution.value)


def _fit_with_warnings(whitened: Whitened, solution: Solution) -> Fit:
    optimum = _optimum(solution)
    warnings = []
    if whitened.unbounded:
        optimum = replace(optimum, J=math.inf, log_J=None)
        if solution.stop_reason.converged:
            optimum = replace(optimum, stop_reason=StopReason.UNBOUNDED)
        warnings.append(
            "With shrinkage 0 the within-class scatter is singular and J has no bound. W is the "
            "limit: the directions with no spread within classes and most between them. "
            "Shrinkage auto usually predicts better."
        )
    elif _means_differ_by_chance(whitened):
        warnings.append(
            "The class means differ no more than chance would make them, so Fisher's criterion "
            f"has nothing to find. {_OTHERS}."
        )
    W = whitened.to_features(solution.point)
    return make_fit(whitened, W, optimum, pooling=None, V=solution.point).warning(*warnings)


def _means_differ_by_chance(whitened: Whitened) -> bool:
    """Hotelling's test, where rows are many enough for it. Elsewhere cross-validation tells."""
    sizes = whitened.training.summary.sizes
    rank = whitened.coordinates.rank
    if sizes.sum() < 10 * len(whitened.coordinates.origin):
        return False
    gaps = whitened.means - sizes @ whitened.means / sizes.sum()
    statistic = sizes @ np.einsum("cr,cr->c", gaps, gaps)
    return bool(chdtrc(rank * (len(sizes) - 1), statistic) > 0.01)


def _check(options: ProjectionOptions, outline: Outline) -> None:
    c = sum(count > 0 for count in outline.counts.values())
    if options.n_components is not None and options.n_components >= c:
        raise _too_many(options.n_components, c - 1, f"one fewer than the {c} classes")


LDA = Supervised(fit_lda, per_class=False, check=_check)
GRADIENT_LDA = Supervised(fit_gradient_lda, per_class=False, check=_check)

"""`gradient-lda` with `solver: "paper"`: on the raw features, and W is left as it comes."""

import math

import numpy as np

from fisherlens.core.errors import InvalidInput
from fisherlens.core.methods.fisher.criterion import Fisher
from fisherlens.core.methods.fisher.iteration import paper
from fisherlens.core.options.fisher import GradientLdaOptions
from fisherlens.core.result import StopReason
from fisherlens.core.solvers.loop import Iterate, Iterates, Report, Solution, run
from fisherlens.core.training.scatter import RawClasses
from fisherlens.core.training.whitening import Whitened

DIVERGED = (
    "The paper's iteration diverged, and W is the best that it passed. Use solver 'accelerated', "
    "which cannot diverge, or try a smaller alpha or init 'random'."
)


def solve(whitened: Whitened, k: int, options: GradientLdaOptions, report: Report) -> Solution:
    raw = RawClasses(whitened.training)
    sizes = raw.summary.totals.sum() * whitened.priors
    criterion = Fisher(np.sqrt(sizes)[:, None] * (raw.means - whitened.center), raw.within)
    W = np.eye(len(whitened.center), k)
    if options.init == "random":
        W = np.random.default_rng(options.seed).standard_normal(W.shape)
        W /= np.linalg.norm(W, axis=0)
    if not math.isfinite(criterion(W)[0]):
        raise InvalidInput(
            "singular_start",
            f"J is not defined at the paper solver's start ({options.init}): there the classes or "
            "their means have no spread. Try init 'random', or use solver 'accelerated'.",
        )
    best: list[Iterate] = []
    iterates = _noting_best(paper(criterion, W, options.alpha or 1.0), best)
    last = run(iterates, max_iter=options.max_iter, tol=options.tol, report=report)
    collapsed = last.stop_reason is StopReason.CONVERGED and last.value < best[0].value - 1e-3
    if last.stop_reason is not StopReason.DIVERGED and not collapsed:
        return last
    point, value, gradient_norm, _ = best[0]
    return Solution(point, value, gradient_norm, last.iterations, StopReason.DIVERGED)


def _noting_best(iterates: Iterates, best: list[Iterate]) -> Iterates:
    for iterate in iterates:
        if not best or iterate.value > best[0].value:
            best[:] = [iterate]
        yield iterate
    return StopReason.DIVERGED  # the iteration has no other way to end

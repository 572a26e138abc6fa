"""The peers of `divergence` and `mlse`, set up as a capable user would."""

import warnings
from bisect import bisect_left
from functools import partial

import autograd.numpy as anp
import numpy as np
import pymanopt
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

_OPTIMISERS = ("ConjugateGradient", "TrustRegions", "SteepestDescent")
_MOST_ITERATIONS = 1000  # Pymanopt's default


def pymanopt_ascents(X, y, start):
    """By optimiser, a function that climbs from the start and gives the J that it reaches."""
    return {name: partial(_ascend, name, X, y, start) for name in _OPTIMISERS}


def cut_short(ascend, goal):
    """The ascent, with no more iterations than it needs to reach the goal."""
    counts = range(1, _MOST_ITERATIONS)
    return partial(ascend, 1 + bisect_left(counts, goal, key=ascend))


def _ascend(optimiser, X, y, start, iterations=_MOST_ITERATIONS):
    """The divergence on the Grassmann manifold, in whitened coordinates as ours is."""
    groups = [X[y == label] for label in np.unique(y)]
    covariances = np.array([np.cov(rows.T) for rows in groups])
    factor = np.linalg.cholesky(np.average(covariances, 0, [len(rows) - 1 for rows in groups]))
    whiten = np.linalg.inv(factor)
    C = whiten @ covariances @ whiten.T
    means = np.array([rows.mean(axis=0) for rows in groups]) @ whiten.T
    gaps = means[:, None] - means
    S = C.sum(axis=0) - C + gaps.transpose(0, 2, 1) @ gaps
    manifold, c, k = pymanopt.manifolds.Grassmann(*start.shape), len(groups), start.shape[1]

    @pymanopt.function.autograd(manifold)
    def cost(W):
        within, between = (anp.matmul(W.T, anp.matmul(each, W)) for each in (C, S))
        return c * (c - 1) * k / 2 - anp.sum(anp.linalg.inv(within) * between) / 2

    solver = getattr(pymanopt.optimizers, optimiser)(max_iterations=iterations, verbosity=0)
    first = np.linalg.qr(factor.T @ start)[0]
    return -cost(solver.run(pymanopt.Problem(manifold, cost), initial_point=first).point)


def gaussian_mixture(source, scene, iterations):
    start = source.gaussians
    mixture = GaussianMixture(
        len(start.priors),
        tol=0,
        reg_covar=0,
        max_iter=iterations,
        init_params="random",  # the cheapest; all that it gives is overridden
        weights_init=start.priors,
        means_init=start.means,
        precisions_init=np.linalg.inv(start.covariances),
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return mixture.fit(source.transform(scene))

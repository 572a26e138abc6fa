"""The library's fits beside their peers."""

from functools import partial
from itertools import product

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as Lda

import fisherlens
from benchmarks import fit_peers, view_peers
from benchmarks.measure import Measured, measure, report
from benchmarks.tables import fashion
from tests.data import VIEW_SETS, load


def fisher():
    _fisher_on_fashion()
    _fisher_on_wide("ORL faces, `cv: 0`", "orl-92x112", "scikit-learn's default LDA", Lda())
    shrunk = Lda(solver="eigen", shrinkage="auto")
    _fisher_on_wide("2,000 genes, `cv: 0`", "colon-alon", "scikit-learn, `shrinkage=auto`", shrunk)


def _fisher_on_fashion():
    (X, y), test = fashion(), fashion("t10k")
    ours = measure(lambda: fisherlens.fit(X, y))
    runs = {name: measure(partial(Lda(solver=name).fit, X, y)) for name in ("svd", "eigen", "lsqr")}
    solver = min(runs, key=lambda name: runs[name].seconds)
    peer = f"scikit-learn's fastest LDA (`{solver}`)"
    errors = _errors(ours.value, runs[solver].value, *test)
    assert abs(errors[0] - errors[1]) < 0.5, errors
    agreement = "test error {:.1f}% / {:.1f}%".format(*errors)
    report("Fisher fit, Fashion-MNIST", peer, ours, runs[solver], agreement)


def _fisher_on_wide(title, name, peer_name, peer):
    X, y = load(name)
    ours = measure(lambda: fisherlens.fit(X, y, cv=0))
    theirs = measure(lambda: peer.fit(X, y))
    # The two regularise differently, so they are compared on held-out rows.
    errors = _errors(fisherlens.fit(X[::2], y[::2]), peer.fit(X[::2], y[::2]), X[1::2], y[1::2])
    assert errors[0] < errors[1] + 7, errors
    agreement = "error on a held-out half {:.1f}% / {:.1f}%".format(*errors)
    report(f"Fisher fit, {title}", peer_name, ours, theirs, agreement)


def _errors(ours, theirs, X, y):
    return [100 * np.mean(model.predict(X) != y) for model in (ours, theirs)]


def divergence():
    textbook = {"method": "divergence", "shrinkage": 0, "pooling": 0, "restarts": 1, "cv": 0}
    for name, k in (("satimage-train", 3), ("vowel-train", 2), ("phoneme-train", 3)):
        X, y = load(name)
        ours = measure(partial(fisherlens.fit, X, y, n_components=k, **textbook))
        J = ours.value.result.J
        # The peer gets our first point, and the fewest iterations with which it reaches our J.
        start = fisherlens.fit(X, y, n_components=k, max_iter=1, **textbook).W
        runs = {
            optimiser: measure(work)
            for optimiser, work in fit_peers.pymanopt_runs(X, y, start, J * (1 - 1e-6))
        }
        best = min(runs, key=lambda optimiser: runs[optimiser].seconds)
        agreement = f"J {J:.3f} / {runs[best].value:.3f}"
        title = f"Divergence, one start, {name.removesuffix('-train')}, k = {k}"
        report(title, f"Pymanopt's {best}", ours, runs[best], agreement)


def min_error():
    def ours(X, y, k):
        return fisherlens.fit(X, y, method="min-error", n_components=k).transform

    mine, my_error = _over_view_sets(ours, least=3)
    for name, peer in (("NCA on all rows", view_peers.nca), ("SQFA", view_peers.sqfa)):
        theirs, error = _over_view_sets(peer, least=1)
        agreement = f"mean test error {my_error:.1f}% / {error:.1f}%"
        report("`min-error`, seven sets at k = 2 and 3", name, mine, theirs, agreement)


def _over_view_sets(method, least):
    method(*load("vowel-train"), 2)  # so that no import is timed
    runs, errors = [], []
    for name, k in product(VIEW_SETS, (2, 3)):
        X, y = load(f"{name}-train")
        runs.append(measure(partial(method, X, y, k), least=least, most=3))
        errors.append(view_peers.view_error(runs[-1].value, X, y, *load(f"{name}-test")))
    total = Measured(sum(run.seconds for run in runs), max(run.peak for run in runs))
    return total, np.mean(errors)


def mlse():
    (X, y), (scene, _) = load("satimage-train"), load("satimage-test")
    plain = {"shrinkage": 0, "pooling": 0}
    source = fisherlens.fit(X, y, method="divergence", n_components=5, restarts=1, **plain)
    free = {"estimate": ["priors", "means", "covariances"], "max_iter": 50, "tol": 0}
    ours = measure(lambda: fisherlens.fit(scene, None, "mlse", source=source, **free, **plain))
    theirs = measure(lambda: fit_peers.gaussian_mixture(source, scene, iterations=50))
    J, peers_J = ours.value.result.J, theirs.value.score(source.transform(scene))
    assert np.isclose(J, peers_J, atol=1e-5), (J, peers_J)
    agreement = f"log-likelihood {J:.5f} / {peers_J:.5f}"
    report("`mlse`, 50 iterations, satimage, k = 5", "GaussianMixture", ours, theirs, agreement)

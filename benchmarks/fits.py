"""The library's fits beside their peers."""

from functools import partial
from itertools import count, product

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as Lda
from sklearn.model_selection import train_test_split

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
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.5, stratify=y, random_state=0)
    errors = _errors(fisherlens.fit(X, y), peer.fit(X, y), X_test, y_test)
    assert errors[0] < errors[1] + 7, errors
    agreement = "error on a held-out half {:.1f}% / {:.1f}%".format(*errors)
    report(f"Fisher fit, {title}", peer_name, ours, theirs, agreement)


def _errors(ours, theirs, X, y):
    return [100 * np.mean(model.predict(X) != y) for model in (ours, theirs)]


def divergence():
    textbook = {"method": "divergence", "shrinkage": 0, "pooling": 0, "restarts": 1, "cv": 0}
    for name, k in (("satimage", 3), ("vowel", 4), ("phoneme", 3)):
        X, y = load(f"{name}-train")
        fit = partial(fisherlens.fit, X, y, n_components=k, **textbook)
        start, goal = fit(tol=1), fit().result.J * (1 - 1e-6)
        assert start.result.iterations == 0  # the peer is given our first point for nothing
        ascents = fit_peers.pymanopt_ascents(X, y, start.W)
        title = f"Divergence, one start, {name}, k = {k}"
        _race(title, fit, ascents, goal)
        # A harder race: each is told when to stop, so the peer's slow last digits cost it nothing.
        enough = next(n for n in count(1) if goal <= fit(max_iter=n).result.J)
        stopped = {name: fit_peers.cut_short(ascend, goal) for name, ascend in ascents.items()}
        _race(
            "the same, both stopped within 1e-6 of J", partial(fit, max_iter=enough), stopped, goal
        )


def _race(title, fit, ascents, goal):
    ours = measure(fit)
    runs = {name: measure(ascend, least=1) for name, ascend in ascents.items()}
    arrived = [name for name, run in runs.items() if run.value >= goal]
    best = min(arrived or runs, key=lambda name: runs[name].seconds)
    agreement = f"J {ours.value.result.J:.3f} / {runs[best].value:.3f}"
    report(title, f"Pymanopt's {best}", ours, runs[best], agreement)


def min_error():
    def ours(X, y, k):
        return fisherlens.fit(X, y, method="min-error", n_components=k, cv=0).transform

    mine, my_error = _over_view_sets(ours, least=3)
    for name, peer in (("NCA on all rows", view_peers.nca), ("SQFA", view_peers.sqfa)):
        theirs, error = _over_view_sets(peer, least=1)
        agreement = f"mean test error {my_error:.1f}% / {error:.1f}%"
        report("`min-error`, seven sets at k = 2 and 3, `cv: 0`", name, mine, theirs, agreement)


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

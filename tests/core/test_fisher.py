import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import eigh, null_space, subspace_angles
from sklearn.datasets import load_wine

import fisherlens
from tests.core.made import FISHER, Recorder, iris, moments, scatters, table, wide
from tests.data import BEST_LOG_J, load


@pytest.mark.parametrize("method", FISHER)
@pytest.mark.parametrize("k", [1, 2])
@pytest.mark.parametrize(("make", "shrinkage"), [(table, 0), (table, 0.3), (wide, 0.3)])
def test_w_solves_the_generalised_eigenproblem(method, k, make, shrinkage):
    X, y = make()
    values, vectors = eigh(*scatters(X, y, shrinkage))
    model = fisherlens.fit(X, y, method, n_components=k, shrinkage=shrinkage)
    assert model.result.log_J == pytest.approx(np.log(values[-k:]).sum(), abs=1e-9)
    assert_allclose(abs(model.W), abs(vectors[:, ::-1][:, :k]) * np.sqrt(len(X) - 3), atol=1e-8)
    assert_allclose(model.W.T @ moments(X, y, shrinkage)[2] @ model.W, np.eye(k), atol=1e-9)
    assert_allclose(model.center, X.mean(axis=0))
    assert model.result.gradient_norm < 1e-9


@pytest.mark.parametrize("seed", range(5))
def test_the_ascent_never_falls_and_ends_at_the_optimum(seed):
    X, y = table(seed, sizes=[15] * 30, d=25)
    X *= 10.0 ** np.random.default_rng(seed).integers(-5, 5, 25)
    recorder = Recorder()
    model = fisherlens.fit(X, y, n_components=1 + seed, observer=recorder)
    curve = recorder.curve("log_J")
    assert (np.diff(curve) >= 0).all()
    assert len(curve) == model.result.iterations + 1 > 2
    exact = fisherlens.fit(X, y, "lda", n_components=1 + seed)
    assert curve[-1] == pytest.approx(exact.result.log_J, abs=1e-9)
    assert_allclose(model.transform(X), exact.transform(X), atol=1e-7)


@pytest.mark.parametrize("options", [{}, {"solver": "paper"}, {"method": "divergence"}])
def test_a_tolerance_of_zero_runs_every_iteration(options):
    result = fisherlens.fit(*iris(), tol=0, max_iter=60, **options).result
    assert (result.iterations, result.stop_reason) == (60, "max_iter")


def test_iris_has_its_known_shares():
    assert_allclose(
        fisherlens.fit(*iris(), shrinkage=0).result.explained, [0.991, 0.009], atol=5e-4
    )


@pytest.mark.parametrize("method", FISHER)
def test_without_shrinkage_a_singular_scatter_gives_the_limit(method):
    X, y = wide()
    X /= np.sqrt(moments(X, y)[2].diagonal())
    between, within = scatters(X, y)
    null = null_space(within, rcond=1e-10)
    best = null @ np.linalg.eigh(null.T @ between @ null)[1][:, -1:]
    model = fisherlens.fit(X, y, method, shrinkage=0, n_components=1)
    assert (model.result.stop_reason, model.result.J) == ("unbounded", None)
    assert subspace_angles(model.W, best).max() < 1e-5


def test_means_on_a_line_give_one_component_and_refuse_two():
    X, y = table()
    X += np.outer(y, np.ones(6)) - moments(X, y)[0][y]
    assert fisherlens.fit(X, y).W.shape == (6, 1)
    with pytest.raises(fisherlens.InvalidInput, match="at most 1"):
        fisherlens.fit(X, y, n_components=2)


def test_shrinkage_spares_two_correlated_features_among_many_independent_ones():
    generator, y = np.random.default_rng(0), np.arange(4000) % 2
    X = generator.normal(size=(4000, 150))
    X[:, 1] = X[:, 0] + 0.2 * (X[:, 1] + 3 * y)
    textbook = fisherlens.fit(X[:2000], y[:2000], shrinkage=0).score(X[2000:], y[2000:]).error
    assert fisherlens.fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]).error < textbook + 0.03


@pytest.mark.parametrize("make", [table, wide])
def test_the_papers_solver_takes_the_published_steps(make):
    X, y = make()
    (Sb, Sw), W = scatters(X, y), np.eye(X.shape[1], 2)
    for _ in range(3):
        between, within = W.T @ Sb @ W, W.T @ Sw @ W
        H = np.linalg.det(within) / np.linalg.det(between)
        W = W - 0.02 * H * (Sw @ W @ np.linalg.inv(within) - Sb @ W @ np.linalg.inv(between))
        W /= np.linalg.norm(W, axis=0)
    assert_allclose(fisherlens.fit(X, y, solver="paper", alpha=0.01, max_iter=3).W, W, atol=1e-7)


def test_the_papers_solver_returns_its_best_when_it_diverges():
    (X, y), recorder = load_wine(return_X_y=True), Recorder()
    model = fisherlens.fit(X, y, solver="paper", observer=recorder)
    assert (model.result.stop_reason, model.result.converged) == ("diverged", False)
    assert model.result.log_J == recorder.curve("log_J").max()
    assert np.isfinite(model.predict_proba(X)).all()
    assert "accelerated" in " ".join(model.result.warnings)


def test_the_papers_solver_refuses_a_start_on_a_constant_column():
    X, y = table()
    X[:, 0] = 1
    with pytest.raises(fisherlens.InvalidInput, match="init 'random'"):
        fisherlens.fit(X, y, solver="paper")
    assert np.isfinite(fisherlens.fit(X, y, solver="paper", init="random").W).all()


def three_classes():
    X, y = load("satimage-train")
    return X[np.isin(y, list("123"))], y[np.isin(y, list("123"))]


def test_the_papers_first_experiment():
    recorder = Recorder()
    fisherlens.fit(*three_classes(), solver="paper", max_iter=100, observer=recorder)
    expected = [2.39832, 1.92876, 2.07369, 3.98386, 4.08356]
    assert_allclose(recorder.curve("log_J")[[0, 1, 2, 10, 100]], expected, atol=1e-5)
    assert (
        fisherlens.fit(*three_classes(), solver="paper", alpha=5).result.stop_reason == "diverged"
    )
    best = fisherlens.fit(*three_classes(), shrinkage=0).result.log_J
    assert best == pytest.approx(4.134118, abs=1e-6)


def test_the_papers_second_experiment():
    (X, y), recorder = three_classes(), Recorder()
    rows = np.concatenate([np.flatnonzero(y == label)[:4] for label in "123"])
    fisherlens.fit(X[rows], y[rows], solver="paper", max_iter=10, observer=recorder)
    assert_allclose(recorder.curve("log_J")[[0, 10]], [1.52479, 6.08514], atol=1e-5)


@pytest.mark.parametrize("method", FISHER)
@pytest.mark.parametrize(("name", "k", "best"), BEST_LOG_J)
def test_real_data_reaches_its_best_log_j(method, name, k, best):
    result = fisherlens.fit(*load(name), method, n_components=k, shrinkage=0).result
    assert result.log_J == pytest.approx(best, abs=1e-6)
    assert result.converged

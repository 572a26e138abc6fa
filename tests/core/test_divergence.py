import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer

import fisherlens
from fisherlens.core.methods.divergence.criterion import DenseDivergence
from fisherlens.core.solvers.lbfgs import minimise
from tests.core.made import Recorder, divergence, moments, numerical_gradient, table, wide
from tests.data import load

TEXTBOOK = {"method": "divergence", "shrinkage": 0, "pooling": 0}


def regularised(X, y, result):
    means, covariances, pooled = moments(X, y, result.shrinkage)
    return means, (1 - result.pooling) * covariances + result.pooling * pooled


@pytest.mark.parametrize("solver", ["lbfgs", "householder"])
@pytest.mark.parametrize("pooling", [0.4, 1])
@pytest.mark.parametrize("make", [table, wide])
def test_j_and_the_signatures_follow_from_w(make, pooling, solver):
    X, y = make()
    options = {"shrinkage": 0.2, "pooling": pooling, "restarts": 2, "cv": 0}
    model = fisherlens.fit(X, y, "divergence", solver=solver, n_components=3, **options)
    means, covariances = regularised(X, y, model.result)
    assert pytest.approx(divergence(means, covariances, model.W)) == model.result.J
    whole = divergence(means, covariances, np.eye(X.shape[1]))
    assert model.result.retained == pytest.approx(model.result.J / whole)
    signatures = model.result.signatures
    assert_allclose([s.mean for s in signatures], (means - model.center) @ model.W, atol=1e-9)
    assert_allclose(
        [s.covariance for s in signatures], model.W.T @ covariances @ model.W, atol=1e-9
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_default_matches_the_best_of_200_random_starts(seed):
    (X, y), k = table(seed, sizes=[12] * 6, d=7, apart=0.3), seed + 1
    criterion, generator = DenseDivergence(*moments(X, y)[:2]), np.random.default_rng(seed)
    starts = generator.normal(size=(200, 7, k))
    best = max(minimise(criterion, V, max_iter=60, tol=1e-5, maximise=True).value for V in starts)
    assert best * (1 - 1e-6) <= fisherlens.fit(X, y, n_components=k, **TEXTBOOK).result.J


def test_each_start_streams_a_curve_that_never_falls():
    recorder = Recorder()
    result = fisherlens.fit(*table(), restarts=5, observer=recorder, **TEXTBOOK).result
    assert {point["start"] for point in recorder.points} == set(range(5))
    for start in range(5):
        assert recorder.curve("iteration", start)[0] == 0
        assert (np.diff(recorder.curve("J", start)) >= 0).all()
    assert pytest.approx(max(point["J"] for point in recorder.points)) == result.J
    assert result.gradient_norm < 1e-8 * result.J


def test_columns_beyond_the_means_are_ordered_by_difference_of_covariance():
    X, y = table()
    W = fisherlens.fit(X, y, n_components=5, **TEXTBOOK).W
    means, covariances, pooled = moments(X, y)
    assert_allclose(W.T @ pooled @ W, np.eye(5), atol=1e-9)
    assert_allclose(np.ptp(means @ W[:, 2:], axis=0), 0, atol=1e-9)
    excess = W[:, 2:].T @ covariances @ W[:, 2:] - np.eye(3)
    difference = np.average(excess @ excess, axis=0, weights=np.bincount(y))
    assert_allclose(difference, np.diag(np.sort(difference.diagonal())[::-1]), atol=1e-9)


def test_priors_play_no_part():
    X, y = table()
    usual, skewed = (
        fisherlens.fit(X, y, priors=p, **TEXTBOOK) for p in ("uniform", {0: 9, 1: 1, 2: 1})
    )
    assert pytest.approx(skewed.result.J) == usual.result.J


def test_a_singular_class_is_named():
    X, y = table()
    X[y == 1, 2] = 0
    with pytest.raises(fisherlens.InvalidInput, match=r"class '1' is singular.*pooling"):
        fisherlens.fit(X, y, **TEXTBOOK)
    assert fisherlens.fit(X, y, "divergence").result.converged


@pytest.mark.parametrize("k", [1, 2, 4])
def test_one_reflection_solves_the_papers_eigenvalue_equation(k):
    X, y = table()
    model = fisherlens.fit(X, y, n_components=k, solver="householder", **TEXTBOOK)
    (U,) = np.array(model.result.generators)
    assert_allclose(model.W, (np.eye(6) - 2 * np.outer(U, U))[:, :k], atol=1e-12)
    G = np.zeros((6, 6))
    G[:, :k] = numerical_gradient(lambda W: divergence(*moments(X, y)[:2], W), model.W)
    image = (G + G.T) @ U
    assert np.linalg.norm(image - (U @ image) * U) / model.result.J < 1e-6
    assert model.result.residual < 1e-6


def test_one_reflection_copes_with_scales_that_differ_by_thousands():
    X, y = load_breast_cancer(return_X_y=True)
    result = fisherlens.fit(X, y, n_components=2, solver="householder", **TEXTBOOK).result
    assert result.converged
    assert result.residual < 1e-6


def test_more_reflections_reach_further_up_to_the_unrestricted_optimum():
    X, y = table()
    options = TEXTBOOK | {"n_components": 3}
    values = [
        fisherlens.fit(X, y, solver="householder", reflections=count, **options).result.J
        for count in (1, 2, 3)
    ]
    assert values[0] < values[1] < values[2]
    assert values[2] == pytest.approx(fisherlens.fit(X, y, **options).result.J)


@pytest.mark.parametrize(
    ("name", "whole", "best"),
    [
        ("iris", 681.1170, {1: 589.373628, 2: 666.492947, 3: 674.175417}),
        ("wine", 536.6922, {2: 413.547225, 4: 486.658702}),
        ("wdbc", 663.3626, {2: 579.278743, 5: 626.383398}),
        ("satimage-train", 3306.982, {1: 1655.710593, 2: 2098.812922}),
        ("satimage-train", 3306.982, {3: 2412.715166, 5: 2763.323289}),
        ("vowel-train", 11155.4647, {2: 3346.320940, 4: 5699.525407}),
        ("phoneme-train", 5320.7173, {3: 1603.175615}),
    ],
)
@pytest.mark.parametrize("solver", ["lbfgs", "householder"])
def test_real_data_reaches_its_best_divergence(name, whole, best, solver):
    for k, J in best.items():
        options = {"solver": solver, "reflections": k if solver == "householder" else None}
        result = fisherlens.fit(*load(name), n_components=k, **options, **TEXTBOOK).result
        assert pytest.approx(J, rel=1e-6) == result.J
        assert result.retained == pytest.approx(J / whole, rel=1e-6)
        assert (result.residual or 0) < 1e-6


@pytest.mark.parametrize(("k", "J"), [(1, 1655.711), (2, 1773.743), (3, 1914.901), (5, 2155.035)])
def test_one_reflection_on_landsat(k, J):
    X, y = load("satimage-train")
    result = fisherlens.fit(X, y, n_components=k, solver="householder", **TEXTBOOK).result
    assert pytest.approx(J, abs=1e-3) == result.J
    assert result.residual < 1e-6


def test_survey_weights_do_not_change_the_automatic_pooling():
    X, y = table(sizes=(15, 15, 15), d=8)
    plain, heavy = (
        fisherlens.fit(X, y, "divergence", weights=weights, cv=0).result.pooling
        for weights in (None, np.full(len(y), 1000.0))
    )
    assert heavy == pytest.approx(plain, rel=0.2)

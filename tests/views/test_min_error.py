import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import subspace_angles

import fisherlens
from fisherlens import InvalidInput
from fisherlens.core.fitting import estimate_memory, fit_sample
from fisherlens.core.methods.min_error.bayes_error import bayes_error
from fisherlens.core.methods.min_error.spread import thinned_rows
from fisherlens.core.methods.registry import parse_options
from fisherlens.core.model.gaussians import Gaussians
from tests.core.made import Recorder, iris, moments, noise, table, wide
from tests.core.test_shards import fit_parts, sample_of, ten_shards
from tests.views.test_criteria import OBJECTIVES, whiten

every_objective = pytest.mark.parametrize("objective", OBJECTIVES)
TEXTBOOK = {"objective": "bayes-error", "shrinkage": 0, "pooling": 0}


def fit(X, y, **options):
    return fisherlens.fit(X, y, "min-error", **{"cv": 0} | options)


def one_far_class(seed, n=100):
    """Four classes in a row along x1, and one so far out along x2 that Fisher looks only there."""
    X, y = noise(seed, [n] * 5, 8)
    X[:, :2] += np.array([[-8, 0], [-4, 0], [4, 0], [8, 0], [0, 40]])[y]
    return X, y


@every_objective
def test_the_view_is_not_spent_on_a_class_that_is_far_already(objective):
    X, y = one_far_class(0)
    new = one_far_class(1)
    assert fisherlens.fit(X, y, n_components=1).score(*new).error > 0.4
    assert fit(X, y, n_components=1, objective=objective).score(*new).error < 0.08


@pytest.mark.parametrize("seed", range(4))
def test_no_direction_in_the_plane_has_a_lower_bayes_error(seed):
    X, y = table(seed, (60, 80, 100, 40), d=2)
    means, covariances, _ = moments(X, y)
    angles = np.linspace(0, np.pi, 360)
    errors = [
        bayes_error(Gaussians(np.bincount(y) / len(y), means @ w, w.T @ covariances @ w))
        for w in np.stack([np.cos(angles), np.sin(angles)], axis=1)[:, :, None]
    ]
    result = fit(X, y, n_components=1, tol=1e-7, **TEXTBOOK).result
    assert min(errors) - 1e-3 < result.J <= min(errors) + 1e-12
    assert result.loss == pytest.approx(result.J, abs=1e-12)
    assert result.gradient_norm < 1e-6


@pytest.mark.parametrize("seed", range(3))
def test_unlike_covariances_are_found_among_many_features(seed):
    def draw(seed):
        X, y = noise(seed, [150] * 3, 30)
        X[y == 1, 4] *= 6
        X[y == 2, 17] *= 6
        return X, y

    model = fit(*draw(seed), n_components=2)
    assert {each.feature for each in model.result.feature_ranking[:2]} == {"x5", "x18"}
    assert model.score(*draw(9)).error < 0.35


def test_the_penalty_pays_when_rows_are_few():
    def draw(seed, n):
        X, y = noise(seed, [n] * 6, 120)
        return X + 0.35 * noise(99, [6], 120)[0][y], y

    errors = [
        np.mean(
            [
                fit(*draw(seed, 30), penalty=penalty, shrinkage=0.01, n_components=3)
                .score(*draw(9, 200))
                .error
                for seed in range(3)
            ]
        )
        for penalty in ("auto", 0)
    ]
    assert errors[0] < 0.85 * errors[1]


def gaussian_classes(seed, sizes, d, unlike):
    """Training rows, and 100 new rows a class. `unlike` is how far the covariances differ."""
    generator, c = np.random.default_rng(seed), len(sizes)
    means, scales = generator.normal(size=(2, c, d))
    labels = (np.repeat(np.arange(c), counts) for counts in (sizes, 100))
    return [
        (means[y] + np.exp(unlike * scales)[y] * generator.normal(size=(len(y), d)), y)
        for y in labels
    ]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("unlike", "most"), [(0, 0.015), (0.7, -0.03)], ids=["alike", "unlike"])
@pytest.mark.parametrize(
    ("sizes", "d"),
    [([5] * 60, 10), ([8] * 20, 6), ([300] * 3 + [6] * 9, 10)],
    ids=["many", "some", "uneven"],
)
def test_few_rows_a_class_match_fisher_or_beat_it_if_covariances_differ(
    sizes, d, unlike, most, seed
):
    known, new = gaussian_classes(seed, sizes, d, unlike)
    fisher = fisherlens.fit(*known, priors="uniform").score(*new).error
    assert fit(*known, priors="uniform").score(*new).error < fisher + most


@pytest.mark.parametrize("method", ["min-error", "auto"])
def test_large_weights_do_not_pass_for_more_rows(method):
    (X, y), _ = gaussian_classes(0, [25] * 6, 30, 0.3)
    plain, heavy = (
        fisherlens.fit(X, y, method, n_components=2, cv=0, weights=np.full(len(y), weight))
        for weight in (1.0, 1000.0)
    )
    assert heavy.result.pooling == pytest.approx(plain.result.pooling, abs=0.05)
    assert subspace_angles(heavy.W, plain.W).max() < 0.1


@every_objective
@pytest.mark.parametrize("make", [table, wide])
@pytest.mark.parametrize("seed", range(3))
def test_row_order_and_units_change_no_projection(objective, make, seed):
    X, y = make(seed)
    y = np.where((y == 2) & (X[:, 0] > np.median(X[y == 2, 0])), 3, y)  # more than k + 1 classes
    generator = np.random.default_rng(seed)
    order, units = generator.permutation(len(y)), 10 ** generator.uniform(-3, 3, X.shape[1])
    model = fit(X, y, n_components=2, objective=objective)
    other = fit((X * units + units)[order], y[order], n_components=2, objective=objective)
    assert_allclose(other.transform(X * units + units), model.transform(X), atol=1e-5)


@pytest.mark.parametrize("make", [iris, lambda: table(0, (4, 3, 4), d=30)])
def test_every_k_up_to_the_rank_fits_with_a_canonical_w(make):
    X, y = make()
    rank = np.linalg.matrix_rank(X - X.mean(axis=0))
    for k in range(1, rank + 1):
        model = fit(X, y, n_components=k)
        pooled = moments(X, y, model.result.shrinkage)[2]
        assert_allclose(model.W.T @ pooled @ model.W, np.eye(k), atol=1e-7)
        assert model.result.converged
    with pytest.raises(InvalidInput, match=f"at most {rank}"):
        fit(X, y, n_components=rank + 1)


@every_objective
def test_each_start_streams_a_falling_loss_and_the_last_point_is_the_result(objective):
    recorder = Recorder()
    X, y = table(0, [40] * 6, d=8)
    result = fit(X, y, n_components=2, objective=objective, restarts=5, observer=recorder).result
    assert {point["start"] for point in recorder.points} == set(range(5))
    for start in range(5):
        curve = recorder.curve("J", start)
        assert (np.diff(curve) <= 1e-12).all()
        assert_array_equal(recorder.curve("iteration", start), np.arange(len(curve)))
    best = min(recorder.points, key=lambda point: point["J"])
    assert (best["J"], best["iteration"]) == (result.loss, result.iterations)


@pytest.mark.parametrize("max_iter", [3, 8, 60])
def test_a_tolerance_of_zero_runs_all_iterations(max_iter):
    result = fit(*table(), n_components=1, tol=0, max_iter=max_iter).result
    assert (result.iterations, result.stop_reason) == (max_iter, "max_iter")


def test_priors_move_the_view_toward_the_classes_that_matter():
    X, y = noise(0, (200, 200, 200), 2)
    X += np.array([[0, 0], [3, 0], [0, 3]])[y]
    for minor, axis in [(2, 0), (1, 1)]:
        priors = {label: 0.001 if label == minor else 1 for label in range(3)}
        W = fit(X, y, n_components=1, priors=priors).W
        assert abs(W[axis, 0]) > 4 * abs(W[1 - axis, 0])


@pytest.mark.parametrize("d", [5, 300])
def test_a_singular_class_is_named_when_nothing_is_pooled(d):
    X, y = noise(0, [400] * 12, d)
    X[y == 7, 0] = 1
    with pytest.raises(InvalidInput, match="class '7' is singular"):
        fit(X, y, shrinkage=0, pooling=0)
    assert np.isfinite(fit(X, y, n_components=1, shrinkage=0, restarts=1).W).all()


@every_objective
@pytest.mark.parametrize("shrinkage", ["auto", 0])
def test_classes_far_beyond_any_error_still_give_a_view(objective, shrinkage):
    X, y = table(apart=1e4)
    model = fit(X, y, n_components=1, objective=objective, shrinkage=shrinkage)
    assert model.result.J < 1e-12
    assert model.result.converged
    assert model.score(X, y).error == 0


def test_shards_give_the_bayes_error_view_from_statistics_alone():
    X, y = table(sizes=(500, 300, 700, 400))
    options = parse_options("min-error", {"objective": "bayes-error", "n_components": 2})
    model, _ = fit_parts(ten_shards(X, y), options, share=0.02)
    assert_allclose(model.W, fit_sample(sample_of(X, y), options).W, rtol=0, atol=1e-9)


def test_a_sample_of_the_shards_gives_nearly_the_blends_view():
    X, y = table(sizes=(1500, 900, 2100, 1200))
    options = parse_options("min-error", {"n_components": 2})
    model, _ = fit_parts(ten_shards(X, y), options, share=0.2)
    assert pytest.approx(fit_sample(sample_of(X, y), options).result.J, abs=0.005) == model.result.J


def test_thinning_keeps_totals_and_small_classes_whatever_the_order():
    X, y = table(sizes=(3000, 1000, 7))
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    rows = thinned_rows(whiten(X, y, weights), 400, seed=0)
    backward = thinned_rows(whiten(X[::-1], y[::-1], weights[::-1]), 400, seed=0)
    assert 300 < len(rows.index) <= 403
    assert rows.counts[2] == 7
    assert_array_equal(y[rows.index], rows.y)
    assert_allclose(rows.totals, np.bincount(y, weights))
    assert set(rows.index) == set(len(y) - 1 - backward.index)


@pytest.mark.parametrize(
    ("sizes", "d", "options"),
    [
        ([30_000] * 3, 10, {"method": "min-error"}),
        ([3] * 300, 120, {"method": "min-error"}),
        ([40] * 20, 100, {"method": "min-error", "max_iter": 5}),
        ([20] * 3, 20_000, {"method": "min-error", "objective": "bayes-error"}),
        ([8000] * 3, 40, {"method": "auto"}),
        ([500] * 4, 150, {"method": "auto", "n_components": 2}),
    ],
    ids=lambda value: str(value)[:30],
)
def test_the_memory_estimate_covers_the_fit(sizes, d, options):
    X, y = noise(0, sizes, d)
    X += noise(1, [len(sizes)], d)[0][y] / 4
    sample, parsed = sample_of(X, y), parse_options(options["method"], options | {"cv": 0})
    tracemalloc.start()
    fit_sample(sample, parsed)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < estimate_memory(parsed, sample.outline()) - X.nbytes < 10 * peak + 10**8


@pytest.mark.parametrize("seed", range(3))
def test_a_count_that_is_nearly_constant_in_a_class_does_not_mislead(seed):
    def draw(seed):
        """x1 tells the classes apart. Three counts vary much in a third class, and tell nothing."""
        X, y = noise(seed, [400] * 3, 4)
        X[:, 0] += 3 * y
        rare = np.random.default_rng(seed + 9).random((len(y), 3)) < 0.01
        X[:, 1:] = np.where((y == 2)[:, None], 0.3 * X[:, 1:], rare * (y == 1)[:, None])
        return X, y

    X, y = draw(seed)
    errors = [
        each.score(*draw(seed + 3)).error
        for each in (fit(X, y, n_components=4), fisherlens.fit(X, y))
    ]
    assert errors[0] < errors[1] + 0.01

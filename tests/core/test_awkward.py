"""Inputs that break other discriminant tools, for every method that each touches."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fisherlens
from fisherlens import InvalidInput
from tests.core.made import FISHER, SEE_COVARIANCES, SUPERVISED, iris, noise, table, wide

every_method = pytest.mark.parametrize("method", SUPERVISED)
fisher_methods = pytest.mark.parametrize("method", FISHER)


def labels_of(X, y, method):
    return fisherlens.fit(X, y, method).predict(X)


def warned(model):
    return " ".join(model.result.warnings)


def given(method):
    """Fixes what may be chosen from the number of rows."""
    return {"method": method, "shrinkage": 0.1, "cv": 0}


@every_method
@pytest.mark.parametrize("recipe", [[1, 1, 0, 0], [0, 0, 0, 0]], ids=["sum", "zero"])
def test_a_redundant_column_is_named_and_changes_nothing(method, recipe):
    X, y = iris()
    padded = np.column_stack([X, X @ recipe])
    model = fisherlens.fit(padded, y, method)
    assert_array_equal(model.predict(padded), labels_of(X, y, method))
    assert "'x5'" in warned(model)
    assert not model.W[4].any()


@every_method
def test_units_origin_and_precision_change_no_prediction(method):
    X, y = iris()
    expected = labels_of(X, y, method)
    for changed in (X * 1e-6, X * [1, 1e4, 1, 1], X + 1e8, X.astype(np.float32)):
        assert_array_equal(labels_of(changed, y, method), expected)


@every_method
@pytest.mark.parametrize("make", [iris, table, wide])
def test_row_order_and_units_change_no_projection(method, make):
    X, y = make()
    generator = np.random.default_rng(1)
    order, units = generator.permutation(len(y)), 10 ** generator.uniform(-3, 3, X.shape[1])
    model, other = (
        fisherlens.fit(X, y, method),
        fisherlens.fit((X * units)[order], y[order], method),
    )
    assert_allclose(other.transform(X * units), model.transform(X), atol=1e-5)
    assert_allclose(other.predict_proba(X * units), model.predict_proba(X), atol=1e-5)


@every_method
def test_columns_are_matched_by_name_at_transform(method):
    X, y = iris()
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = fisherlens.fit(frame, y, method)
    assert_allclose(model.transform(frame[list("dbca")].assign(note="x")), model.transform(X))


@fisher_methods
def test_fisher_refuses_as_many_components_as_classes(method):
    with pytest.raises(InvalidInput, match=r"at most 2.*min-error and divergence"):
        fisherlens.fit(*iris(), method, n_components=3)


@every_method
@pytest.mark.parametrize(("y", "code"), [([7] * 150, "one_class"), (range(150), "label_is_id")])
def test_labels_that_are_no_classes_are_refused(method, y, code):
    with pytest.raises(InvalidInput) as refusal:
        fisherlens.fit(iris()[0], y, method)
    assert refusal.value.code == code


@every_method
def test_a_class_of_one_row_fits_and_is_named(method):
    X, y = iris()
    X, y = np.vstack([X, [9, 1, 1, 4]]), [*y.astype(str), "stray"]
    model = fisherlens.fit(X, y, method, cv=5)
    assert model.predict(X[-1:]) == ["stray"]
    assert "'stray'" in warned(model)
    assert model.result.validation.error < 0.08


@every_method
def test_three_rows_with_no_spread_within_classes(method):
    X, y = [[0], [1], [1]], ["a", "b", "b"]
    model = fisherlens.fit(X, y, method)
    assert model.predict(X).tolist() == y
    assert np.isfinite(model.W).all()


@every_method
@pytest.mark.parametrize("d", [5, 80])
def test_a_feature_constant_within_classes_is_the_direction(method, d):
    X, y = noise(0, (20, 20), d)
    X[:, 2] = y
    model = fisherlens.fit(X, y, method)
    assert_array_equal(model.predict(X), y)
    assert abs(np.corrcoef(model.transform(X)[:, 0], y)[0, 1]) > 0.999
    assert model.result.feature_ranking[0].feature == "x3"


def nested(centred):
    X, y = noise(0, (300, 300), 4)
    X[y == 1, 0] *= 8
    if centred:
        X -= np.array([X[y == 0].mean(axis=0), X[y == 1].mean(axis=0)])[y]
    return X, y


@fisher_methods
def test_fisher_says_that_equal_means_leave_nothing_to_find(method):
    with pytest.raises(InvalidInput, match="nothing to find"):
        fisherlens.fit(*nested(centred=True), method)
    assert "nothing to find" in warned(fisherlens.fit(*nested(centred=False), method))


@pytest.mark.parametrize("method", SEE_COVARIANCES)
@pytest.mark.parametrize("centred", [True, False])
def test_the_other_methods_separate_equal_means(method, centred):
    X, y = nested(centred)
    assert fisherlens.fit(X, y, method).score(X, y).error < 0.17


@every_method
def test_uniform_priors_let_a_small_class_shape_w(method):
    X, y = noise(0, (1000, 1000, 10), 3)
    X += np.array([[-1, 0, 0], [1, 0, 0], [0, 5, 0]])[y]
    model = fisherlens.fit(X, y, method, n_components=1, priors="uniform")
    assert model.score(X, y).recall[2] >= 0.9
    assert abs(model.W[1, 0]) > abs(model.W[0, 0]) or method not in FISHER
    if method in FISHER:
        assert fisherlens.fit(X, y, method, n_components=1).score(X, y).recall[2] == 0


@every_method
def test_a_row_of_weight_zero_reaches_neither_the_fit_nor_its_folds(method):
    X, y = wide()
    kept = np.arange(len(y)) % 7 > 0
    weighted, without = (
        fisherlens.fit(X, y, method, weights=kept),
        fisherlens.fit(X[kept], y[kept], method),
    )
    assert_allclose(weighted.transform(X), without.transform(X), atol=1e-5)
    assert weighted.result.validation.confusion == without.result.validation.confusion


# `auto` chooses by folds, which part the copies of a row but not its weight.
@pytest.mark.parametrize("method", [name for name in SUPERVISED if name != "auto"])
@pytest.mark.parametrize("make", [table, wide])
def test_a_weight_of_two_is_the_row_twice_and_of_zero_no_row(method, make):
    X, y = make()
    weights = np.random.default_rng(0).choice(3, len(y), p=[0.1, 0.6, 0.3])
    weighted = fisherlens.fit(X, y, weights=weights, **given(method))
    repeated = fisherlens.fit(X.repeat(weights, axis=0), y.repeat(weights), **given(method))
    assert_allclose(weighted.transform(X), repeated.transform(X), atol=1e-5)


@every_method
def test_noise_with_a_clean_training_plot_validates_near_chance(method):
    fits = [fisherlens.fit(*noise(seed, (15, 15), 29), method) for seed in range(3)]
    assert np.mean([model.result.validation.error for model in fits]) == pytest.approx(
        0.5, abs=0.15
    )


@fisher_methods
@pytest.mark.parametrize(("sizes", "d", "most"), [((30, 30), 50_000, 1), ([3] * 2000, 400, 8)])
def test_fisher_takes_memory_of_the_order_of_the_data(method, sizes, d, most):
    X, y = noise(0, sizes, d)
    fisherlens.fit(*iris())  # the imports are not the fit's
    tracemalloc.start()
    model = fisherlens.fit(X, y, method)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < most * X.nbytes
    assert len(model.result.separability) <= 1000

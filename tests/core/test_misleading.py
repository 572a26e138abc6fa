"""Tables on which a plain fit would mislead: it is mended, or its user is told."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fisherlens
from fisherlens.core.methods.registry import parse_options
from tests.core.made import SUPERVISED, iris, noise, table
from tests.core.test_shards import fit_parts, ten_shards


def two_classes(seed, n, d=3):
    X, y = noise(seed, (n // 2, n // 2), d)
    X[:, 0] += 4 * y
    X[:, 3:] += y[:, None] / 2
    return X, y


def told(model, *words):
    return any(all(word in warning for word in words) for warning in model.result.warnings)


@pytest.mark.parametrize("method", SUPERVISED)
@pytest.mark.parametrize(
    ("d", "traces"), [(3, [4]), (3, [2, 9, 40]), (3, range(0, 60, 2)), (90, [4])]
)
def test_a_nearly_constant_column_is_left_out(method, d, traces):
    (X, y), (new, truth) = two_classes(0, 60, d), two_classes(1, 200, d)
    X[:, 2] = 7
    X[traces, 2] += 1e-7
    new[:, 2] = 7 + 1e-5
    model = fisherlens.fit(X, y, method)
    assert not model.W[2].any()
    assert model.score(new, truth).error < 0.08
    assert told(model, "but for a few rows", "'x3'")


def test_a_sparse_table_keeps_its_rare_columns():
    y = np.arange(1100) % 2
    chances = np.where(np.arange(200) % 2 == y[:, None], 0.038, 0.002)
    X = np.random.default_rng(0).random(chances.shape) < chances
    assert fisherlens.fit(X[:100], y[:100]).score(X[100:], y[100:]).error < 0.1


def test_the_few_exceptions_to_a_good_sign_are_no_typing_errors():
    X, y = noise(0, (50, 50), 3)
    X[:, 2] = y
    X[[3, 60, 70], 2] = 1 - y[[3, 60, 70]]
    assert not told(fisherlens.fit(X, y), "median")


def test_a_faint_column_that_goes_with_the_class_is_kept():
    X, y = noise(0, (30, 30), 3)
    X[:, 2] = 7 + 1e-8 * (X[:, 2] + 9 * y)
    assert fisherlens.fit(X, y).result.validation.error == 0


def test_a_rare_value_that_marks_a_rare_class_is_kept():
    X, y = noise(0, (500, 500, 8), 3)
    X[:, 2] = 0
    X[-3:, 2] = 1
    assert fisherlens.fit(X, y).predict(X[-3:]).tolist() == [2, 2, 2]


@pytest.mark.parametrize("method", SUPERVISED)
@pytest.mark.parametrize("typed", [[4100.0], [-999.0, 52_000.0]])
def test_a_mistyped_cell_is_named_and_does_no_harm(method, typed):
    (X, y), new = two_classes(0, 120), two_classes(1, 400)
    X[[6, 100][: len(typed)], 0] = typed
    given = X.copy()
    model = fisherlens.fit(X, y, method)
    assert model.score(*new).error < 0.05
    assert told(model, f"{typed[0]:.0f} for 'x1' in row 7")
    assert_allclose(X, given)
    assert model.predict(X[6:7]).tolist() == [None]


def test_a_mistyped_cell_of_a_wide_table_is_named_too():
    X, y = two_classes(0, 40, 300)
    X[6, 0] = 4100
    assert told(fisherlens.fit(X, y), "4100 for 'x1' in row 7")


def test_the_textbook_fit_takes_every_value_as_it_is():
    (X, y), new = two_classes(0, 120), two_classes(1, 400)
    X[6, 0] = 4100
    model = fisherlens.fit(X, y, shrinkage=0)
    assert model.score(*new).error > 0.3
    assert not told(model, "median")


def test_a_heavy_tail_is_no_typing_error():
    tables = (np.exp(2 * two_classes(seed, 200)[0]) for seed in range(30))
    y = two_classes(0, 200)[1]
    assert sum(told(fisherlens.fit(X, y, cv=0), "median") for X in tables) <= 3


@pytest.mark.parametrize("share", [0.1, 1])
def test_shards_mend_their_own_mistyped_cells(share):
    (X, y), new = two_classes(0, 3000), two_classes(1, 400)
    X[6, 0] = 4e6
    model, _ = fit_parts(ten_shards(X, y), parse_options("lda", {}), share)
    assert np.mean(model.predict(new[0]) != new[1].astype(str)) < 0.05
    assert told(model, "4000000 for 'f0'")


@pytest.mark.parametrize("d", [4, 500])
def test_a_column_that_alone_gives_the_class_is_named(d):
    X, y = table(sizes=(15, 20, 25), d=d)
    assert not told(fisherlens.fit(X, y), "alone")
    X[:, 2] = 10 * y + noise(1, [60], 1)[0][:, 0]
    assert told(fisherlens.fit(X, y), "'x3' alone gives the class")


def test_a_good_feature_or_a_lucky_one_is_not_taken_for_the_label():
    assert not told(fisherlens.fit(*iris()), "alone")
    assert not told(fisherlens.fit(*noise(0, (4, 4), 20_000)), "alone")


def test_a_class_that_is_never_predicted_is_named_with_the_remedy():
    X, y = noise(0, (980, 20), 3)
    X[:, 0] += y / 2
    assert told(fisherlens.fit(X, y), "'1' is never predicted", "priors")
    assert not told(fisherlens.fit(X, y, priors="uniform"), "never predicted")

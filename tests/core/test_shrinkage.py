"""Left-out rows may overrule the likeliest shrinkage."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fisherlens
from fisherlens.core.training.shrinkage import left_out_margins
from fisherlens.core.training.training import make_training
from tests.core.made import table
from tests.core.test_shards import sample_of


@pytest.mark.parametrize("d", [5, 40])
def test_the_closed_form_is_a_fit_without_each_row(d):
    X, y = table(sizes=(8, 9, 10), d=d)
    weights = np.random.default_rng(0).uniform(1, 3, len(y))
    training = make_training(sample_of(X, y, weights), per_class=False)
    Z = X * training.coordinates.inverse_scale
    expected = []
    for row in training.rows.index:
        others = np.where(np.arange(len(y)) == row, 0, weights)
        means = np.array([np.average(Z, axis=0, weights=others * (y == i)) for i in range(3)])
        scatter = (Z - means[y]).T * others @ (Z - means[y])
        shrunk = 0.7 * scatter / training.summary.divisor + 0.3 * np.eye(d)
        distances = np.vecdot((Z[row] - means) @ np.linalg.inv(shrunk), Z[row] - means)
        expected.append(np.delete(distances, y[row]).min() - distances[y[row]])
    margins, _ = left_out_margins(training, np.arange(len(y)), np.array([0.3]))
    assert_allclose(margins[0], expected)


def cohort(seed, n):
    """A weak signal in many features, of which ten are there twice but for rounding."""
    generator = np.random.default_rng(seed)
    y = np.arange(n) % 2
    X = generator.normal(size=(n, 100)) + 0.25 * y[:, None]
    return np.hstack([X, X[:, :10].round(2)]), y


def test_copied_columns_do_not_take_the_shrinkage_away():
    (X, y), new = cohort(0, 200), cohort(1, 2000)
    model = fisherlens.fit(X, y)
    assert model.result.shrinkage > 0.3
    assert model.score(*new).error < fisherlens.fit(X, y, shrinkage=0.001).score(*new).error - 0.05


def test_a_signal_in_a_direction_of_little_variance_is_not_shrunk_away():
    def spectra(seed, n):
        generator = np.random.default_rng(seed)
        y = np.arange(n) % 2
        X = 100 * generator.normal(size=(n, 1)) + generator.normal(size=(n, 30))
        X[:, 0] += 6 * y
        return X, y

    assert fisherlens.fit(*spectra(0, 90)).score(*spectra(1, 1000)).error < 0.03

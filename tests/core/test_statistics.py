from dataclasses import astuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fisherlens.core.numerics.gram import Products
from fisherlens.core.training.statistics import ClassRows, gather
from tests.core.made import moments, table


def statistics(X, y, weights=None, per_class=True):
    return gather(X, ClassRows.of(y, 3, weights), per_class=per_class)


def assert_same(one, other, skip=0):
    for a, b in list(zip(astuple(one), astuple(other), strict=True))[skip:]:
        if a is not None:
            assert_allclose(a, b, atol=1e-9)


@pytest.mark.parametrize("per_class", [True, False])
@pytest.mark.parametrize(("sizes", "d"), [((5, 6, 7), 3), ((1500, 30, 2500), 200)])
def test_statistics_are_the_textbook_ones(per_class, sizes, d):
    X, y = table(sizes=sizes, d=d)
    means, covariances, pooled = moments(X, y)
    found = statistics(X, y, per_class=per_class)
    assert_allclose(found.means, means, atol=1e-12)
    assert_allclose(found.pooled(), pooled, atol=1e-12)
    if per_class:
        assert_allclose(found.covariances(), covariances, atol=1e-12)


@pytest.mark.parametrize("per_class", [True, False])
def test_a_weight_is_a_number_of_copies(per_class):
    X, y = table()
    weights = np.random.default_rng(0).integers(1, 4, len(y))
    copies = statistics(X.repeat(weights, axis=0), y.repeat(weights), per_class=per_class)
    assert_same(statistics(X, y, weights.astype(float), per_class), copies, skip=1)


def test_weights_that_sum_to_one_give_the_same_covariances():
    X, y = table()
    shares = np.full(len(y), 1 / len(y))
    assert_allclose(statistics(X, y, shares).covariances(), statistics(X, y).covariances())


def test_parts_merge_exactly_though_each_lacks_a_class():
    X, y = table()
    first = (y == 0) | ((y == 1) & (np.arange(len(y)) % 3 == 0))
    merged = statistics(X[first], y[first]).merged(statistics(X[~first], y[~first]))
    assert_same(merged, statistics(X, y))


@pytest.mark.parametrize("spoil", [0, 0.25, 1e6])
def test_products_of_whole_numbers_lose_no_digit(spoil):
    values = np.random.default_rng(0).integers(-255, 256, (3000, 130)).astype(float)
    values[2000, 5] += spoil
    products = Products(np.zeros((130, 130)))
    for block in np.split(values, 5):
        products.add(block)
    products.flush()
    assert_array_equal(products.total, values.T @ values)

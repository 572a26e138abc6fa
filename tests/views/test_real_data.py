"""The accuracy that the defaults are held to."""

from statistics import geometric_mean

import pytest

import fisherlens
from benchmarks import choice
from benchmarks.accuracy import COMPONENTS, measure
from tests.data import VIEW_SETS, splits


@pytest.mark.parametrize(("method", "most"), [("min-error", 0.68), ("auto", 0.65)])
def test_views_make_a_third_fewer_errors_than_ldas(method, most):
    ratios = [
        measure(method, name, k)[0] / measure("LDA", name, k)[0]
        for name in VIEW_SETS
        for k in COMPONENTS
    ]
    assert geometric_mean(ratios) <= most


@pytest.mark.parametrize("name", sorted(set(choice.SETS) - {"isolet1", "orl-92x112"}))
def test_auto_is_no_worse_than_fisher_beyond_the_noise(name):
    auto, fisher, noise = choice.measure(splits(name)[:3], cv=0)
    assert auto <= fisher + noise


@pytest.mark.parametrize("name", ["glass", "gas-drift-batch1"])
@pytest.mark.parametrize("method", ["min-error", "divergence"])
def test_outliers_in_the_folds_do_not_spoil_the_predictions(name, method):
    for X, y, X_new, y_new in splits(name):
        plain, validated = (
            fisherlens.fit(X, y, method, restarts=1, cv=cv).score(X_new, y_new).error
            for cv in (0, 5)
        )
        assert validated <= plain + 0.06

import numpy as np
import pytest

import fisherlens
from tests.core.made import SUPERVISED, noise, table


def shares(X, y, method="gradient-lda", **options):
    ranking = fisherlens.fit(X, y, method, cv=0, **options).result.feature_ranking
    return {each.feature: each.importance for each in ranking}


def planted():
    X, y = noise(0, (100, 100, 100), 8)
    X[:, :2] += 2 * np.eye(3)[y, :2]
    return X, y


@pytest.mark.parametrize("method", SUPERVISED)
def test_noise_and_its_rounded_copy_do_not_lead(method):
    X, y = planted()
    X[:, 7] = np.round(2.54 * X[:, 6], 2)
    found = shares(X, y, method)
    assert found["x1"] + found["x2"] > 0.85


def test_a_feature_and_its_rounded_copy_share_their_part():
    X, y = planted()
    X[:, 7] = np.round(2.54 * X[:, 0], 2)
    found = shares(X, y)
    assert [found[name] for name in ("x1", "x8", "x2")] == pytest.approx([0.25, 0.25, 0.5], abs=0.1)


def test_two_features_that_tell_only_by_their_difference_lead():
    X, y = noise(0, (100, 100), 8)
    X[:, 1] = X[:, 0] + 0.01 * (X[:, 1] + 3 * y)
    found = shares(X, y)
    assert found["x1"] + found["x2"] > 0.9


def test_the_solver_plays_no_part():
    X, y = table()
    reflected = shares(X, y, "divergence", solver="householder", reflections=2)
    assert reflected == pytest.approx(shares(X, y, "divergence"), abs=1e-4)

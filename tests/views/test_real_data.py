"""The accuracy that the defaults are held to."""

from statistics import geometric_mean

import numpy as np
import pytest
from sklearn.model_selection import train_test_split

import fisherlens
from benchmarks.accuracy import COMPONENTS, measure
from tests.data import VIEW_SETS, load


def halves(name, seed):
    X, y = load(name)
    return train_test_split(X, y, test_size=0.5, stratify=y, random_state=seed)


@pytest.mark.parametrize(("method", "most"), [("min-error", 0.68), ("auto", 0.65)])
def test_views_make_a_third_fewer_errors_than_ldas(method, most):
    ratios = [
        measure(method, name, k)[0] / measure("LDA", name, k)[0]
        for name in VIEW_SETS
        for k in COMPONENTS
    ]
    assert geometric_mean(ratios) <= most


@pytest.mark.parametrize(
    "name", ["wdbc", "ionosphere", "glass", "colon-alon", "glioma", "breast-sorlie", "tox171"]
)
def test_auto_is_no_worse_than_fisher_beyond_the_noise(name):
    errors = []
    for seed in range(3):
        X_fit, X_new, y_fit, y_new = halves(name, seed)
        models = (fisherlens.fit(X_fit, y_fit, method, cv=0) for method in ("auto", "gradient-lda"))
        errors.append([model.score(X_new, y_new).error for model in models])
    auto, fisher = np.mean(errors, axis=0)
    assert auto <= fisher + np.sqrt(fisher * (1 - fisher) / len(y_new))


@pytest.mark.parametrize("name", ["glass", "gas-drift-batch1"])
@pytest.mark.parametrize("method", ["min-error", "divergence"])
@pytest.mark.parametrize("seed", range(3))
def test_outliers_in_the_folds_do_not_spoil_the_predictions(name, method, seed):
    X_fit, X_new, y_fit, y_new = halves(name, seed)
    plain, validated = (
        fisherlens.fit(X_fit, y_fit, method, restarts=1, cv=cv).score(X_new, y_new).error
        for cv in (0, 5)
    )
    assert validated <= plain + 0.06

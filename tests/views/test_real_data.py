"""The accuracy that the defaults are held to."""

from statistics import geometric_mean

import numpy as np
import pytest
from sklearn.model_selection import train_test_split

import fisherlens
from benchmarks.accuracy import COMPONENTS, measure
from tests.data import VIEW_SETS, load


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
    X, y = load(name)
    errors = []
    for seed in range(3):
        X_fit, X_new, y_fit, y_new = train_test_split(
            X, y, test_size=0.5, stratify=y, random_state=seed
        )
        models = (fisherlens.fit(X_fit, y_fit, method, cv=0) for method in ("auto", "gradient-lda"))
        errors.append([model.score(X_new, y_new).error for model in models])
    auto, fisher = np.mean(errors, axis=0)
    assert auto <= fisher + np.sqrt(fisher * (1 - fisher) / len(y_new))

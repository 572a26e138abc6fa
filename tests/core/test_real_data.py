"""What the default options achieve on real tables."""

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import fisherlens
from tests.data import SPLIT_SETS, WIDE_SETS, load, real_file, splits


def error(fit, name):
    return np.mean([np.mean(fit(X, y).predict(Z) != truth) for X, y, Z, truth in splits(name)])


def test_every_table_fits_with_default_options():
    paths = sorted(real_file("data").glob("*.csv.gz"))
    assert paths
    for path in paths:
        X, y = load(path.name.removesuffix(".csv.gz"))
        for method in ("gradient-lda", "lda", "divergence"):
            model = fisherlens.fit(X, y, method, cv=0 if method == "divergence" else None)
            assert model.result.converged, (path.name, method)
            chance = 1 - np.unique(y, return_counts=True)[1].max() / len(y)
            assert model.score(X, y).error < 0.75 * chance, (path.name, method)


def test_on_wide_tables_the_default_makes_far_fewer_errors_than_scikit_learn():
    ours = np.mean([error(fisherlens.fit, name) for name in WIDE_SETS])
    theirs = np.mean([error(LinearDiscriminantAnalysis().fit, name) for name in WIDE_SETS])
    assert ours <= 0.62 * theirs


@pytest.mark.parametrize(
    "name", [*SPLIT_SETS, "iris", "wine", "wdbc", "ionosphere", "glass", "gas-drift-batch3"]
)
def test_on_tall_tables_the_default_keeps_up_with_the_textbook(name):
    textbook = error(lambda X, y: fisherlens.fit(X, y, shrinkage=0, cv=0), name)
    assert error(fisherlens.fit, name) <= textbook + 0.005

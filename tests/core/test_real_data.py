"""What the default options achieve on real tables."""

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import fisherlens
from benchmarks import trust
from tests.data import METABOLITE_SETS, SPLIT_SETS, VIEW_SETS, WIDE_SETS, load, real_file, splits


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


@pytest.mark.parametrize("name", [*VIEW_SETS, "more/clinc"])
def test_default_probabilities_and_rejections_are_true(name):
    parts = trust.reshuffled(name, 1 if "clinc" in name else 3)
    real, implied, atypical, far = trust.judge("gradient-lda", parts)
    assert implied == pytest.approx(real, rel=0.2, abs=0.01)
    assert atypical == pytest.approx(0.05, abs=0.015)
    assert far < 0.001


def test_most_queries_of_no_class_are_rejected():
    assert trust.out_of_scope_caught("gradient-lda") >= 0.82


@pytest.mark.parametrize("name", ["satimage-train", "more/nir-coffee", "more/nir-milk-powder"])
def test_every_row_in_other_units_is_rejected(name):
    X, y = load(name)
    assert set(fisherlens.fit(X, y).predict(np.vstack([X * 1e4, X / 1e4]))) == {None}


def test_the_default_keeps_up_with_pls_da_on_metabolites():
    errors = {name: trust.metabolite_error(trust.default_fit, name) for name in METABOLITE_SETS}
    assert errors["mtbls90"] <= 0.195
    assert np.mean(list(errors.values())) <= 0.199

"""Codes for no data and imputing, as steps of the model."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fisherlens
from fisherlens import InvalidInput, Model
from fisherlens.core.data.sample import GapRule
from fisherlens.core.methods.registry import parse_options
from fisherlens.core.model import preparation
from fisherlens.core.model.steps import registry
from fisherlens.core.model.steps.base import Step
from fisherlens.core.model.steps.no_data import NoData
from tests.core.made import SUPERVISED, table, wide
from tests.core.test_shards import fit_parts, ten_shards


def with_gaps(X, share=0.1, fill=np.nan):
    gaps = np.random.default_rng(1).random(X.shape) < share
    gaps[:, 0] = False
    return np.where(gaps, fill, X)


def filled(X, like):
    return np.where(np.isnan(X), np.nanmean(like, axis=0), X)


def test_an_array_is_copied_only_to_blank_it():
    X = table()[0]
    assert NoData(("-9999", "n.d.")).apply(X) is X
    coded = np.array([[0, -999.9, -3.4028235e38, 2]], np.float32).astype(float)
    assert_array_equal(NoData(("0", "-999.9")).apply(coded), [[np.nan] * 3 + [2]])
    assert np.isfinite(coded).all()


@pytest.mark.parametrize("codes", [-9999, "-9999,n.d.", ["-9,999"], [-9999.0], np.float32(-9999)])
def test_a_saved_model_keeps_its_codes(codes):
    X, y = table()
    model = Model.from_bytes(fisherlens.fit(X, y, missing_values=codes).to_bytes())
    rows = X[:3].copy()
    rows[:2, 1] = -9999, -3.4e38
    assert model.predict(rows).tolist() == [None, None, model.predict(X)[2]]


@pytest.mark.parametrize("fill", [np.nan, -9999, -3.4e38])
def test_gaps_in_training_rows_are_refused_unless_missing_is_given(fill):
    X, y = table()
    X[4, 2] = fill
    with pytest.raises(InvalidInput, match=r"row 5, column 3.*missing"):
        fisherlens.fit(X, y, missing_values=-9999)
    model = fisherlens.fit(X, y, missing_values=-9999, missing="drop_rows")
    assert_allclose(model.W, fisherlens.fit(np.delete(X, 4, 0), np.delete(y, 4)).W)
    assert model.result.warnings[0].endswith("row 5.")


@pytest.mark.parametrize("method", SUPERVISED)
@pytest.mark.parametrize("make", [table, wide])
def test_imputing_fills_new_rows_with_the_training_means(method, make):
    X, y = make()
    X, new = with_gaps(X), with_gaps(X[::-1] + 1, 0.3)
    model = fisherlens.fit(X, y, method, missing="impute", cv=0, n_components=2)
    by_hand = fisherlens.fit(filled(X, X), y, "lda", cv=0) if method == "lda" else model
    assert_allclose(model.transform(new), (filled(new, X) - by_hand.center) @ by_hand.W, atol=1e-8)
    assert_array_equal(Model.from_bytes(model.to_bytes()).transform(new), model.transform(new))


def test_a_row_with_no_value_gets_no_label_even_so():
    X, y = table()
    assert fisherlens.fit(X, y, missing="impute").predict(X[:1] * np.nan).tolist() == [None]


def test_a_weight_of_two_imputes_as_the_row_twice():
    X, y = table()
    X, times = with_gaps(X), 1 + np.arange(len(y)) % 2
    options = {"missing": "impute", "shrinkage": 0.1}
    repeated = fisherlens.fit(X.repeat(times, axis=0), y.repeat(times), **options)
    assert_allclose(fisherlens.fit(X, y, weights=times, **options).W, repeated.W)


def test_a_feature_with_one_value_stays_constant():
    X, y = table()
    X[:, 3] = np.where(y == 0, 0.1, np.nan)
    assert not fisherlens.fit(X, y, missing="impute").W[3].any()


def test_each_fold_imputes_from_its_own_rows():
    X, y = table(sizes=(12, 12), apart=0.5)
    X, groups = with_gaps(X, 0.4), np.arange(len(y)) % 3
    X[groups == 0] += 4  # so that the means depend on which fold is held out
    confusion = 0
    for held in (groups == group for group in range(3)):
        without = fisherlens.fit(X[~held], y[~held], missing="impute", priors="uniform", cv=0)
        confusion += np.array(without.score(X[held], y[held]).confusion)
    options = {"groups": groups, "priors": "uniform", "cv": 3}
    found = fisherlens.fit(X, y, missing="impute", **options).result.validation
    assert found.confusion == confusion.tolist()
    assert fisherlens.fit(filled(X, X), y, **options).result.validation != found


@pytest.mark.parametrize("share", [1, 0.3])
def test_shards_of_one_class_each_are_imputed_from_all(share):
    X, y = table(sizes=(400, 500, 600))
    X = with_gaps(X, 0.3)
    parts = [replace(part, gaps=GapRule(impute=True)) for part in ten_shards(X, y)]
    model, _ = fit_parts(parts, parse_options("lda", {"shrinkage": 0.1}), share)
    means = model.steps[1].means
    assert_allclose(means, np.nanmean(X, axis=0), atol=1e-12 if share == 1 else 0.3)
    assert_allclose(model.W, fisherlens.fit(np.where(np.isnan(X), means, X), y, shrinkage=0.1).W)


def test_an_adapted_model_keeps_the_codes_and_imputes_from_its_scene():
    X, y = table(sizes=(300, 300, 300), apart=3)
    source = fisherlens.fit(X, y, missing="impute", missing_values=-9999)
    scene = with_gaps(X + 5, 0.02, fill=-9999)
    model = fisherlens.fit(scene, None, "mlest", source=source, missing_values=65535)
    assert model.gaps == GapRule(("-9999", "65535"), impute=True)
    assert_allclose(model.steps[1].means, X.mean(axis=0) + 5, atol=0.1)
    assert model.score(scene, y).error < 0.05


@dataclass(frozen=True, eq=False)
class Squares(Step):
    """A step that widens the table."""

    name = "squares"
    middle: np.ndarray

    @classmethod
    def is_wanted(cls, outline, options):
        return True

    @classmethod
    def width(cls, outline, options):
        return 2 * len(outline.features)

    @classmethod
    def fit(cls, sample, rows, options):
        return cls(sample.X[rows].mean(axis=0))

    def apply(self, X):
        return np.hstack([X, (X - self.middle) ** 2])

    def output_features(self, features):
        return (*features, *(f"{name} squared" for name in features))


def test_a_new_step_needs_only_its_class_and_its_place_in_the_registry(monkeypatch):
    for module in (registry, preparation):
        monkeypatch.setattr(module, "STEPS", (*module.STEPS, Squares))
    generator = np.random.default_rng(0)
    y = np.arange(600) % 2
    X = generator.normal(size=(600, 2)) * np.where(y, 5, 1)[:, None]
    model = Model.from_bytes(fisherlens.fit(X, y, cv=3).to_bytes())
    assert (model.features, model.W.shape) == (("x1", "x2"), (4, 1))
    assert model.result.feature_ranking[0].feature.endswith("squared")
    assert model.result.validation.error < 0.3
    assert fisherlens.fit(X[:30], y[:30], "divergence", n_components=3).result.validation
    assert fisherlens.fit(X, y, "mlse", source=model).score(X, y).error < 0.3
    sharded, _ = fit_parts(ten_shards(X, y), parse_options("lda", {}), 0.3)
    assert sharded.score(X, y).error < 0.3

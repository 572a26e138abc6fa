"""The steps of `prepare`, and the choice among them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import savgol_filter

import fisherlens
from fisherlens import InvalidInput, Model
from fisherlens.core.methods.registry import parse_options
from tests.core.made import SUPERVISED, amounts
from tests.core.test_shards import fit_parts, ten_shards
from tests.data import METABOLITE_SETS, load, random_splits

BY_HAND = {
    "log": np.log,
    "snv": lambda X: (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, ddof=1, keepdims=True),
    "derivative": lambda X: savgol_filter(X, 11, 2, deriv=1),
    "normalize": lambda X: X / np.linalg.norm(X, axis=1, keepdims=True),
}


@pytest.mark.parametrize("steps", [*BY_HAND, "snv,derivative", "derivative,snv", "normalize,log"])
def test_steps_do_what_is_done_by_hand_in_the_order_given(steps):
    X, y = amounts()
    prepared = X
    for name in steps.split(","):
        prepared = BY_HAND[name](prepared)
    model = Model.from_bytes(fisherlens.fit(X, y, prepare=steps, shrinkage=0.1).to_bytes())
    assert model.result.prepare == steps.split(",")
    assert_allclose(model.transform(X), (prepared - model.center) @ model.W, atol=1e-8)
    assert_allclose(model.predict_proba(X[:1]), model.predict_proba(X)[:1])
    plain = fisherlens.fit(prepared, y, shrinkage=0.1)
    assert_array_equal(model.predict(X, reject=0), plain.predict(prepared, reject=0))


def test_zeros_gaps_and_lesser_amounts_count_as_half_the_least():
    X, y = amounts()
    X[:5, 0] = 0
    X[5:9, 0] = np.nan
    half = np.nanmin(X[5:, 0]) / 2
    model = fisherlens.fit(X, y, prepare=["log"], missing="impute")
    rows = np.tile(X[20], (5, 1))
    rows[:, 0] = half, 0, np.nan, half / 9, -half
    assert np.ptp(model.transform(rows), axis=0).max() < 1e-12
    in_other_units = fisherlens.fit(1000 * X, y, prepare="log", missing="impute")
    assert_allclose(in_other_units.W, model.W)


@pytest.mark.parametrize("step", BY_HAND)
def test_odd_rows_are_answered_or_refused_as_with_no_step(step):
    X, y = amounts()
    model = fisherlens.fit(X, y, prepare=step)
    rows = np.vstack([X[0], X[0], 0 * X[0], 1 + 0 * X[0], 1e-200 * X[0], 1e30 * X[0]])
    rows[0, 6] = np.nan
    assert np.isnan(model.transform(rows)).any(axis=1).tolist() == [True] + [False] * 5
    for infinity in (np.inf, -np.inf):
        rows[1, 6] = infinity
        with pytest.raises(InvalidInput, match="row 1, column 7"):
            model.predict(rows[1:2])


@pytest.mark.parametrize(
    ("prepare", "width", "cause"),
    [
        ("logs", 5, "'logs'"),
        ("auto,log", 5, "alone"),
        ("log,log", 5, "twice"),
        ("snv,log", 5, "amounts of 0 or more"),
        ("derivative", 2, "at least 3"),
        ("normalize", 1, "at least 2"),
    ],
)
def test_what_cannot_be_prepared_is_refused_with_its_cause(prepare, width, cause):
    with pytest.raises(InvalidInput, match=cause):
        fisherlens.fit(*amounts(d=width), prepare=prepare)


@pytest.mark.parametrize("method", SUPERVISED)
def test_auto_takes_logarithms_of_amounts(method):
    result = fisherlens.fit(*amounts(), method, prepare="auto", cv=2).result
    assert result.prepare == ["log"]
    assert [each.steps for each in result.prepare_candidates if each.chosen] == [["log"]]


def test_auto_takes_snv_of_scaled_rows_and_nothing_of_plain_ones():
    X, y = amounts(n=600)
    plain = np.log(X)
    scaled = plain * np.random.default_rng(1).lognormal(size=(len(y), 1))
    assert fisherlens.fit(scaled, y, prepare="auto").result.prepare == ["snv"]
    model = fisherlens.fit(plain, y, prepare="auto")
    assert_array_equal(model.predict_proba(plain), fisherlens.fit(plain, y).predict_proba(plain))


def test_each_fold_chooses_for_itself():
    confusion, choices = 0, set()
    X, y = amounts(n=60, d=6, seed=2, apart=0.45)
    groups = np.arange(len(y)) // 3 % 4
    options = {"prepare": "auto", "priors": "uniform", "method": "lda"}
    for held in (groups == group for group in range(4)):
        without = fisherlens.fit(X[~held], y[~held], groups=groups[~held], cv=0, **options)
        confusion += np.array(without.score(X[held], y[held], reject=0).confusion)
        choices.add(tuple(without.result.prepare))
    assert len(choices) > 1
    found = fisherlens.fit(X, y, groups=groups, cv=4, **options).result.validation
    assert found.confusion == confusion.tolist()


def test_auto_validates_noise_at_chance():
    errors = [
        fisherlens.fit(
            *amounts(n=45, d=60, seed=seed, apart=0), prepare="auto"
        ).result.validation.error
        for seed in range(10)
    ]
    assert np.mean(errors) > 2 / 3 - 0.05


@pytest.mark.parametrize("prepare", ["log", "auto"])
@pytest.mark.parametrize("share", [1, 0.3])
def test_shards_are_prepared_as_the_whole_table_is(prepare, share):
    X, y = amounts(n=1500)
    X = np.maximum(X, 0.05)  # so that a sample holds each least value
    model, _ = fit_parts(
        ten_shards(X, y), parse_options("lda", {"prepare": prepare, "shrinkage": 0.1}), share
    )
    assert_allclose(model.W, fisherlens.fit(X, y, prepare="log", shrinkage=0.1).W, atol=1e-8)


def test_a_new_scene_passes_through_the_sources_steps():
    source = fisherlens.fit(*amounts(n=600), prepare="log")
    X, y = amounts(n=600, seed=1)
    X[:9, 3] = np.nan
    carried = fisherlens.fit(30 * X, method="mlest", source=source, missing="impute")
    assert carried.result.prepare == ["log"]
    assert carried.score(30 * X, y).error < 0.15


def test_auto_on_metabolites_and_spectra():
    def error(name):
        parts = random_splits(*load(f"more/{name}"), 8, 0.33)
        fits = (
            (fisherlens.fit(X, y, prepare="auto", cv=0), new, truth) for X, y, new, truth in parts
        )
        return np.mean([model.score(new, truth, reject=0).error for model, new, truth in fits])

    assert error(METABOLITE_SETS[1]) < 0.16
    assert error("nir-milk-powder") < 0.01

"""Default options on real shifts, and on real rows under a planted haze."""

from functools import cache
from itertools import combinations

import numpy as np
import pytest
from sklearn.model_selection import train_test_split

import fisherlens
from tests.adaptation.landsat import HAZE_GAINS, HAZE_OFFSETS, landsat
from tests.adaptation.scenes import error, few_labels, hazy
from tests.data import VIEW_SETS, load

CENTRE_PIXEL = slice(16, 20)
MATO_GROSSO = ("mato-grosso-2014", "mato-grosso-2015")
GAS_DRIFT = ("gas-drift-batch1", "gas-drift-batch3")


@cache
def default_source(name):
    return fisherlens.fit(*load(name))


def satimage(**options):
    (X, y), (Z, truth) = load("satimage-train"), load("satimage-test")
    return fisherlens.fit(X[:, CENTRE_PIXEL], y, **options), Z[:, CENTRE_PIXEL], truth


def before_and_after(old, new, labels=None, **options):
    source, (X, y) = default_source(old), load(new)
    model = fisherlens.fit(X, labels, source=source, **options)
    rows = np.equal(labels, None) if labels is not None else slice(None)
    return error(source, X[rows], y[rows]), error(model, X[rows], y[rows])


@pytest.mark.parametrize("form", ["auto", "diagonal", "full"])
@pytest.mark.parametrize("fitted_by", [{}, {"method": "divergence"}], ids=str)
def test_haze_is_undone(form, fitted_by):
    source, X, y = satimage(**fitted_by)
    model = fisherlens.fit(hazy(X), None, "mlest", source=source, form=form)
    assert error(source, hazy(X), y) > 0.4
    assert error(model, hazy(X), y) <= 0.156 + 0.01


@pytest.mark.parametrize("present", list(combinations("123457", 3)), ids="".join)
def test_haze_is_undone_with_half_the_classes_absent(present):
    source, X, y = satimage()
    X, y = X[np.isin(y, present)], y[np.isin(y, present)]
    model = fisherlens.fit(hazy(X), None, "mlest", source=source)
    assert error(model, hazy(X), y) <= error(source, X, y) + 0.02


@pytest.mark.parametrize("estimate", ["auto", "priors"])
@pytest.mark.parametrize("seed", range(6))
def test_changed_proportions_are_estimated_better_than_by_counting(estimate, seed):
    source, (X, y) = default_source("satimage-train"), load("satimage-test")
    generator, classes = np.random.default_rng(seed), np.array(source.classes)
    chances = generator.permutation(np.geomspace(1, 0.05, 6))
    kept = generator.random(len(y)) < chances[np.searchsorted(classes, y)]
    result = fisherlens.fit(X[kept], None, "mlse", source=source, estimate=estimate).result
    true, counted = (
        (labels[:, None] == classes).mean(axis=0) for labels in (y[kept], source.predict(X[kept]))
    )
    assert np.abs(list(result.proportions.values()) - true).sum() < np.abs(counted - true).sum()


@pytest.mark.parametrize(
    ("options", "lost"),
    [
        ({"method": "mlse"}, 0.1),
        ({"method": "mlest"}, 0.1),
        ({"method": "mlse", "estimate": ["priors", "means"]}, 0.25),
    ],
    ids=str,
)
def test_next_year_has_fewer_errors(options, lost):
    before, after = before_and_after(*MATO_GROSSO, **options)
    assert after <= (1 - lost) * before


@pytest.mark.parametrize("method", ["mlse", "mlest"])
@pytest.mark.parametrize(
    "pair", [MATO_GROSSO[::-1], ("vowel-train", "vowel-test"), GAS_DRIFT, GAS_DRIFT[::-1]], ids=str
)
def test_defaults_do_no_harm(pair, method):
    before, after = before_and_after(*pair, method=method)
    assert after <= before + 0.02


@pytest.mark.parametrize("method", ["mlse", "mlest"])
@pytest.mark.parametrize("seed", range(5))
def test_five_labels_a_class_halve_the_errors_of_sensor_drift(method, seed):
    labels = few_labels(load(GAS_DRIFT[1])[1], 5, seed)
    before, after = before_and_after(*GAS_DRIFT, labels, method=method)
    assert after <= before / 2


def landsat_errors(method, scene, covers):
    """The source's and the adapted model's. Every labelled pixel gets a class, however far."""
    X, y = landsat(1999)
    source = fisherlens.fit(X[y > 0], y[y > 0])
    model = fisherlens.fit(scene, None, method, source=source)
    known = covers > 0
    return [
        np.mean(each.predict(scene[known], reject=0) != covers[known]) for each in (source, model)
    ]


@pytest.mark.parametrize("method", ["mlse", "mlest"])
@pytest.mark.parametrize("year", [1999, 2002])
def test_a_whole_landsat_scene_does_no_harm(year, method):
    before, after = landsat_errors(method, *landsat(year))
    assert after <= before + 0.02


@pytest.mark.parametrize("method", ["mlse", "mlest"])
def test_haze_over_a_whole_landsat_scene_is_undone(method):
    X, covers = landsat(1999)
    before, after = landsat_errors(method, X * HAZE_GAINS + HAZE_OFFSETS, covers)
    assert after < 0.08 < before


@pytest.mark.parametrize("name", [*VIEW_SETS, "more/clinc"])
def test_rows_like_the_sources_keep_its_probabilities(name):
    X, y = load(f"{name}-train")
    X, Z, y, _ = train_test_split(X, y, test_size=0.5, stratify=y, random_state=0)
    source = fisherlens.fit(X, y)
    for method in ("mlse", "mlest"):
        model = fisherlens.fit(Z, None, method, source=source)
        np.testing.assert_array_equal(model.predict_proba(Z), source.predict_proba(Z))

"""What a user gets on generated scenes, where the truth is known."""

import re

import numpy as np
import pytest

import fisherlens
from fisherlens.core.data.sample import Sample
from fisherlens.core.fitting import fit_sample
from fisherlens.core.methods.registry import parse_options
from fisherlens.core.model.model import Model
from tests.adaptation.scenes import (
    EVERYTHING,
    GAINS,
    OFFSETS,
    PLAIN,
    Curve,
    draw,
    error,
    few_labels,
    hazy,
)

CHOICES = [{"method": "mlse"}, {"method": "mlse", "estimate": EVERYTHING}]
CHOICES += [{"method": "mlest", "form": form} for form in ("auto", "shift", "diagonal", "full")]


@pytest.mark.parametrize("shares", [None, [0.5, 0, 0.5, 0]])
@pytest.mark.parametrize("units", [1, 1e4, 1e-4])
def test_planted_gains_and_offsets_are_recovered(source, shares, units):
    X, y = draw(6000, 1, shares)
    model = fisherlens.fit(hazy(X) * units, None, "mlest", source=source)
    result = model.result
    assert (result.form, result.space) == ("diagonal", "features")
    np.testing.assert_allclose(np.divide(result.A, units), np.diag(GAINS), atol=0.03)
    np.testing.assert_allclose(np.divide(result.b, units), OFFSETS, atol=0.7)
    corrected = (hazy(X) * units - result.b) / np.diag(result.A)
    np.testing.assert_allclose(model.transform(hazy(X) * units), source.transform(corrected))
    assert error(model, hazy(X) * units, y) <= error(source, X, y)


@pytest.mark.parametrize(("form", "turn"), [("shift", 0), ("full", 0.15)])
def test_planted_map_of_the_projection_is_recovered(source, form, turn):
    A, b = np.eye(3) + turn * np.random.default_rng(0).normal(size=(3, 3)), np.array([9, -6, 2])
    Y = source.transform(draw(6000, 2)[0]) @ A.T + b
    X = source.center + Y @ np.linalg.pinv(source.W)
    result = fisherlens.fit(X, None, "mlest", source=source, form=form).result
    assert result.space == "projection"
    np.testing.assert_allclose(result.A, A, atol=0.04)
    np.testing.assert_allclose(result.b, b, atol=0.06)


@pytest.mark.parametrize("choice", CHOICES, ids=str)
def test_a_vast_offset_is_not_held_back(source, choice):
    X, y = draw(400, 15)
    assert error(fisherlens.fit(X + 5000, source=source, **choice), X + 5000, y) < 0.05


@pytest.mark.parametrize("units", [1e-3, 1e3])
def test_full_form_follows_a_change_of_units(source, units):
    X, y = draw(1000, 16)
    model = fisherlens.fit(X * units, None, "mlest", source=source, form="full")
    assert error(model, X * units, y) < 0.05


@pytest.mark.parametrize("max_rows", [None, 1000])
def test_proportions_and_changes_are_reported_for_all_rows(source, max_rows):
    X, y = draw(5000, 3, [0.7, 0.25, 0.05, 0])
    model = fisherlens.fit(X + 0.5, None, "mlse", source=source, max_rows=max_rows)
    result = model.result
    assert list(result.proportions) == ["0", "1", "2", "3"]
    shares = np.bincount(y, minlength=4) / len(y)
    np.testing.assert_allclose(list(result.proportions.values()), shares, atol=0.01)
    assert result.changed_predictions == np.sum(model.predict(X + 0.5) != source.predict(X + 0.5))
    assert result.changed_predictions > 0
    assert result.held_out is None


@pytest.mark.parametrize("choice", CHOICES, ids=str)
def test_result_stands_alone_and_can_be_a_source(source, choice):
    (X, y), (Z, truth) = draw(1000, 4), draw(1000, 5)
    X, Z = X + 1, 0.9 * Z + 4
    model = Model.from_bytes(fisherlens.fit(X, source=source, **choice).to_bytes())
    np.testing.assert_allclose(model.transform(X), (X - model.center) @ model.W)
    assert error(model, X, y) < 0.05
    result = fisherlens.fit(Z, None, "mlest", source=model, form="diagonal").result
    np.testing.assert_allclose(np.diag(result.A), 0.9, atol=0.06)
    assert error(fisherlens.fit(Z, None, "mlse", source=model), Z, truth) < 0.05


@pytest.mark.parametrize("method", ["mlse", "mlest"])
def test_columns_and_labels_are_matched_by_name(source, method):
    X, y = draw(500, 6)
    X, labels = hazy(X), np.where((y % 2 == 1) & (np.arange(500) < 60), y, np.nan)
    expected = fisherlens.fit(X, labels, method, source=source)
    sample = Sample(
        np.column_stack([X[:, 2], np.arange(500), X[:, [0, 3, 1]]]),
        np.select([labels == 3, labels == 1], [0, 1], -1),
        classes=("3", "1"),
        features=(" C", "row", "a", "D ", "b"),
    )
    model = fit_sample(sample, parse_options(method, {}), source=source)
    assert (model.features, model.classes) == (source.features, source.classes)
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-8)


def scrambled(n, seed):
    """Each class has gone its own way, and far."""
    X, y = draw(n, seed)
    return 3 * X - 40 + 9 * np.random.default_rng(3).normal(size=(4, 4))[y], y


def test_source_is_kept_when_nothing_explains_the_scene(source):
    X, _ = scrambled(800, 7)
    model = fisherlens.fit(X, None, "mlse", source=source)
    assert (model.result.basis, model.result.changed_predictions) == ("source", 0)
    assert "left as it is" in model.result.warnings[0]
    forced = fisherlens.fit(X, None, "mlse", source=source, estimate="means").result
    assert forced.basis == "all rows"
    assert any("may do harm" in warning for warning in forced.warnings)


def test_a_few_labels_mend_it_and_give_held_out_errors(source):
    (X, y), curve = scrambled(800, 7), Curve()
    labels = few_labels(y, 10)
    model = fisherlens.fit(X, labels, "mlse", source=source, observer=curve)
    held_out, known = model.result.held_out, np.not_equal(labels, None)
    assert held_out.before.error == pytest.approx(error(source, X[known], y[known]))
    assert (held_out.folds, held_out.after.n_samples) == (5, 40)
    assert max(held_out.after.error, error(model, X, y)) < 0.1 < held_out.before.error
    assert model.result.validation.error == held_out.after.error
    assert "validating fold 5 of 5" in curve.phases


def test_held_out_error_is_not_flattered_by_labels_that_mean_nothing(source):
    X, _ = draw(400, 8)
    labels = few_labels(np.arange(400) % 4, 10)
    assert fisherlens.fit(X, labels, "mlse", source=source).result.held_out.after.error > 0.55


def test_one_label_a_class_is_used_though_none_can_be_held_out(source):
    X, y = scrambled(800, 7)
    model = fisherlens.fit(X, few_labels(y, 1), "mlse", source=source)
    assert error(model, X, y) < error(source, X, y) / 2
    assert model.result.held_out is None
    assert "too few rows are labelled" in model.result.warnings[0]


@pytest.mark.parametrize("method", ["mlse", "mlest"])
@pytest.mark.parametrize("fill", [0, -9999, -3.4e38])
def test_fill_values_do_not_drag_the_classes(source, method, fill):
    X, y = draw(1000, 9)
    scene = np.vstack([X + 1, np.full((200, 4), fill)])
    model = fisherlens.fit(scene, None, method, source=source)
    assert error(model, X + 1, y) < 0.05
    assert re.search("200 (of 1,200 )?rows", model.result.warnings[0])


def test_a_dead_band_does_not_spoil_the_other_gains(source):
    X = hazy(draw(3000, 10)[0])
    X[:, 3] = 0
    result = fisherlens.fit(X, None, "mlest", source=source, form="diagonal").result
    np.testing.assert_allclose(np.diag(result.A), [*GAINS[:3], 1], atol=0.03)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("regularisation", [{}, PLAIN])
@pytest.mark.parametrize("choice", CHOICES, ids=str)
@pytest.mark.parametrize("kind", ["one class", "four points", "six rows"])
def test_classes_that_empty_or_collapse_leave_a_sound_model(source, kind, choice, regularisation):
    X = draw(200, 11, [1, 0, 0, 0] if kind == "one class" else None)[0]
    X = {"one class": X, "four points": np.tile(X[:4], (25, 1)), "six rows": X[:6]}[kind]
    curve, options = Curve(), choice | regularisation
    model = fisherlens.fit(X, source=source, observer=curve, max_iter=60, **options)
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert curve.never_falls()


@pytest.mark.parametrize("method", ["mlse", "mlest"])
def test_one_row_changes_little(source, method):
    X, y = draw(500, 12)
    assert error(fisherlens.fit(X[:1], None, method, source=source), X, y) < 0.08


def wide_scenes():
    generator = np.random.default_rng(0)
    means, y, truth = 0.13 * generator.normal(size=(3, 4000)), np.arange(60) % 3, np.arange(150) % 3
    source = fisherlens.fit(means[y] + generator.normal(size=(60, 4000)), y)
    return source, means[truth] + generator.normal(size=(150, 4000)), truth, means[0] - means[1]


@pytest.mark.parametrize("method", ["mlse", "mlest"])
def test_wide_source_is_not_harmed_by_its_own_scene(method):
    source, X, y, _ = wide_scenes()
    model = fisherlens.fit(X, None, method, source=source)
    assert error(model, X, y) <= error(source, X, y) + 0.02


@pytest.mark.parametrize("method", ["mlse", "mlest"])
def test_wide_source_follows_a_batch_effect(method):
    source, X, y, batch = wide_scenes()
    model = fisherlens.fit(X + batch, None, method, source=source)
    assert error(model, X + batch, y) < 0.05 < 0.4 < error(source, X + batch, y)


@pytest.mark.parametrize("choice", [CHOICES[0], *CHOICES[-3::2]], ids=str)
def test_many_classes_share_a_covariance(choice):
    generator = np.random.default_rng(0)
    means, y = generator.normal(size=(400, 20)), np.arange(2000) % 400
    X, Z = means[y] + 0.5 * generator.normal(size=(2, 2000, 20))
    source = fisherlens.fit(X, y, cv=0)
    model = fisherlens.fit(Z + 1, source=source, **choice)
    assert model.result.shared_covariance is not None
    assert error(model, Z + 1, y) < error(source, Z, y) + 0.02 < error(source, Z + 1, y)


@pytest.mark.parametrize("method", ["mlse", "mlest"])
@pytest.mark.parametrize(
    "fitted_by",
    [{"method": name} for name in ("lda", "divergence", "min-error", "auto")]
    + [{"solver": "paper"}, {"n_components": 1}, {"weights": np.linspace(0.01, 0.1, 600)}],
    ids=lambda options: str(next(iter(options.items())))[:30],
)
def test_any_model_can_be_a_source(method, fitted_by):
    source, (X, y) = fisherlens.fit(*draw(600, 13), **fitted_by), draw(600, 14)
    model = fisherlens.fit(0.9 * X + 4, None, method, source=source)
    assert error(model, 0.9 * X + 4, y) < error(source, X, y) + 0.04

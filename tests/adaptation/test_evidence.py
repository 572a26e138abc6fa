"""Without labels, the defaults change only what the rows give evidence for."""

from dataclasses import replace

import numpy as np
import pytest

import fisherlens
from fisherlens.core.data.sample import UNLABELLED, Sample
from fisherlens.core.methods.adaptation.scene import Scene
from fisherlens.core.methods.adaptation.support import Support
from tests.adaptation.scenes import MEANS, draw, error, few_labels, hazy

each_method = pytest.mark.parametrize("method", ["mlse", "mlest"])


def landscape(seed):
    """Pure pixels in other proportions, as many mixed ones, and a cover that the source lacks."""
    generator = np.random.default_rng(seed)
    pure = draw(1200, seed, [0.3, 0.6, 0.05, 0.05])[0]
    mixed = generator.dirichlet([1, 2, 0.4, 0.4], 1200) @ MEANS
    unseen = np.tile(MEANS[1] + [3, -3, 2, 3], (300, 1))
    others = np.vstack([mixed, unseen])
    return np.vstack([pure, others + 1.5 * generator.normal(size=others.shape)])


@each_method
@pytest.mark.parametrize("n", [30, 3000])
def test_an_unchanged_scene_keeps_the_source_and_its_probabilities(source, method, n):
    X, _ = draw(n, 20)
    model = fisherlens.fit(X, None, method, source=source)
    assert (model.result.basis, model.result.changed_predictions) == ("source", 0)
    assert "no clear evidence" in model.result.warnings[0]
    np.testing.assert_array_equal(model.predict_proba(X), source.predict_proba(X))


@each_method
def test_noise_is_not_taken_for_a_change(source, method):
    X, _ = draw(2000, 21)
    X += [3, 1, 2, 1] * np.random.default_rng(0).normal(size=X.shape)
    assert fisherlens.fit(X, None, method, source=source).result.basis == "source"


@each_method
def test_unseen_covers_and_mixed_pixels_do_no_harm(source, method):
    X, y = draw(2000, 22)
    model = fisherlens.fit(landscape(23), None, method, source=source)
    assert error(model, X, y) < error(source, X, y) + 0.02


@each_method
def test_a_shift_is_found_among_them(source, method):
    X, y = draw(2000, 22)
    shift = np.array([3, -2, 2, 4])
    model = fisherlens.fit(landscape(23) + shift, None, method, source=source)
    assert error(model, X + shift, y) < error(source, X + shift, y) / 3


def test_a_form_that_stretches_one_class_over_them_is_carried_out_with_a_warning(source):
    result = fisherlens.fit(landscape(23), None, "mlest", source=source, form="diagonal").result
    assert (result.basis, result.form) == ("all rows", "diagonal")
    assert any("may do harm" in warning for warning in result.warnings)


def test_a_form_that_suits_the_scene_gets_no_warning(source):
    model = fisherlens.fit(hazy(draw(1000, 24)[0]), None, "mlest", source=source, form="diagonal")
    assert not model.result.warnings


@each_method
def test_other_proportions_change_the_priors_alone(source, method):
    shares = [0.7, 0.2, 0.05, 0.05]
    model = fisherlens.fit(draw(3000, 25, shares)[0], None, method, source=source)
    np.testing.assert_allclose(list(model.result.proportions.values()), shares, atol=0.02)
    assert 0.55 < model.gaussians.priors[0] < 0.7  # most of the way from a quarter
    np.testing.assert_array_equal(model.gaussians.means, source.gaussians.means)
    np.testing.assert_array_equal(model.W, source.W)
    assert model.result.estimate == (["priors"] if method == "mlse" else None)
    assert "other proportions" in model.result.warnings[0]


@each_method
@pytest.mark.parametrize("seed", range(4))
def test_a_batch_of_one_class_is_not_split_in_two(method, seed):
    generator = np.random.default_rng(seed)
    means = 0.15 * generator.normal(size=(2, 1000))
    y = np.arange(40) % 2
    source = fisherlens.fit(means[y] + generator.normal(size=(40, 1000)), y)
    X = means[0] + generator.normal(size=(40, 1000))
    assert error(fisherlens.fit(X, None, method, source=source), X, 0) <= error(source, X, 0)


@pytest.mark.parametrize("units", [1e-3, 1e3])
def test_other_units_are_found_in_centred_features(units):
    X, y = draw(2000, 26)
    X -= X.mean(axis=0)
    source = fisherlens.fit(X[:1000], y[:1000])
    result = fisherlens.fit(X[1000:] * units, None, "mlest", source=source).result
    np.testing.assert_allclose(np.diag(result.A), [units] * 4, rtol=0.1)


@each_method
@pytest.mark.parametrize("units", [1e38, 1e90])
def test_vast_rows_are_weighed_without_overflow(source, method, units):
    X = draw(300, 29)[0] * units
    assert np.isfinite(fisherlens.fit(X, None, method, source=source).result.J)


def projected(source, X):
    return Scene.of(Sample(X, np.full(len(X), UNLABELLED), (), source.features), source)


def test_support_is_the_same_after_any_affine_map(source):
    classes = source.gaussians
    scene = projected(source, landscape(27))
    A = 100 * np.random.default_rng(0).normal(size=(3, 3))
    mapped = replace(
        classes, means=classes.means @ A.T + 7, covariances=A @ classes.covariances @ A.T
    )
    after = Support(mapped, replace(scene, rows=scene.rows @ A.T + 7))
    assert after.held == pytest.approx(Support(classes, scene).held)


def test_one_class_laid_over_a_whole_scene_has_no_support(source):
    classes = source.gaussians
    scene = projected(source, draw(1000, 28)[0])
    means = 100 * (classes.means - classes.means[0]) + scene.mean
    stretched = replace(classes, means=means, covariances=scene.covariance[None])
    assert Support(stretched, scene).free < 0.01
    assert Support(classes, scene).fixed > 0.5


@each_method
def test_labels_soften_the_probabilities_to_the_held_out_error(source, method):
    X, y = draw(400, 3)
    X = hazy(X) + 3 * np.random.default_rng(0).standard_t(3, X.shape)
    model = fisherlens.fit(X, few_labels(y, 40), method, source=source)
    implied = 1 - model.predict_proba(X).max(axis=1).mean()
    assert implied == pytest.approx(model.result.held_out.after.error, abs=0.02)

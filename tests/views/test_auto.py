import numpy as np
import pytest
from numpy.testing import assert_allclose

import fisherlens
from fisherlens import InvalidInput
from tests.core.made import Recorder, iris, noise, table, wide
from tests.views.test_min_error import one_far_class


def fit(X, y, **options):
    return fisherlens.fit(X, y, "auto", **{"cv": 0} | options)


def winner(model):
    (chosen,) = (each for each in model.result.candidates if each.chosen)
    return chosen


def planted(k, n=120):
    """A class at the origin, and one on either side of it along each of k features."""
    X, y = noise(k, [n] * (2 * k + 1), 14)
    X[:, :k] += 3.5 * np.vstack([np.zeros(k), np.eye(k), -np.eye(k)])[y]
    return X, y


@pytest.mark.parametrize("k", [1, 2, 5])
def test_it_finds_how_many_components_there_are(k):
    model = fit(*planted(k))
    assert model.W.shape[1] == winner(model).n_components == k


@pytest.mark.parametrize("seed", range(3))
def test_the_winner_is_the_smallest_within_one_standard_error_of_the_best(seed):
    model = fit(*table(seed, [80] * 5, d=8, apart=0.7))
    best = min(model.result.candidates, key=lambda each: each.error)
    close = [
        (each.n_components, each.error)
        for each in model.result.candidates
        if each.error <= best.error + best.standard_error
    ]
    assert (winner(model).n_components, winner(model).error) == min(close)


def test_it_goes_past_fishers_limit_where_covariances_differ():
    X, y = noise(0, (300, 300), 8)
    X[y == 1, :3] *= 3
    chosen = winner(fit(X, y))
    assert (chosen.method, chosen.n_components) == ("min-error", 3)


def test_given_components_are_kept_and_the_better_method_wins():
    model = fit(*one_far_class(0), n_components=1)
    assert {each.n_components for each in model.result.candidates} == {1}
    assert {each.method for each in model.result.candidates} == {"lda", "min-error"}
    assert winner(model).method == "min-error"
    assert {each.method for each in fit(*iris(), n_components=3).result.candidates} == {"min-error"}


@pytest.mark.parametrize("seed", range(3))
def test_on_a_handful_of_rows_it_does_not_gamble_against_fisher(seed):
    X, y = table(seed, (7, 7, 7, 7), d=300, apart=0.25)
    assert_allclose(fit(X, y).transform(X), fisherlens.fit(X, y).transform(X), atol=1e-6)


@pytest.mark.parametrize("make", [table, wide, lambda: one_far_class(0)])
@pytest.mark.parametrize("given", [{}, {"n_components": 1, "priors": "uniform", "seed": 3}])
def test_the_listed_winner_gives_the_same_model_alone(make, given):
    X, y = make()
    model = fit(X, y, **given)
    chosen = winner(model)
    options = given | chosen.options | {"n_components": chosen.n_components, "cv": 0}
    alone = fisherlens.fit(X, y, chosen.method, **options)
    assert_allclose(model.W, alone.W, atol=1e-9)
    assert pytest.approx(alone.result.J) == model.result.J


def test_given_regularisation_holds_for_every_candidate():
    for each in fit(*table(), shrinkage=0.2, pooling=0.4).result.candidates:
        assert each.options["shrinkage"] == 0.2
        assert each.options.get("pooling") == (0.4 if each.method == "min-error" else None)


def near_copy(gap):
    """x2 repeats x1 but for a trace, which in class 1 is `gap` deviations greater."""
    X, y = noise(0, (60, 60), 6)
    X[:, 1] = X[:, 0] + 0.001 * (X[:, 1] + gap * y)
    X[:, 2] += (6 - gap) * y
    return X, y


@pytest.mark.parametrize(("gap", "shrinkage"), [(0, 0.01), (6, None)])
def test_min_error_is_shrunk_unless_the_classes_differ_in_a_trace(gap, shrinkage):
    model = fit(*near_copy(gap))
    usual = next(each for each in model.result.candidates if each.method == "min-error")
    assert usual.options.get("shrinkage") == shrinkage
    assert winner(model).error < 0.03


def test_survey_weights_leave_min_error_its_automatic_shrinkage():
    X, y = near_copy(0)
    candidates = fit(X, y, weights=np.full(len(y), 1000.0)).result.candidates
    assert next(each for each in candidates if each.method == "min-error").options == {}


def test_progress_names_each_candidate_and_streams_its_error():
    recorder = Recorder()
    candidates = fit(*table(), cv=2, observer=recorder).result.candidates
    tried = [phase for phase in recorder.phases if phase.startswith("trying")]
    assert recorder.curve("J").tolist() == [each.error for each in candidates]
    for phase, each in zip(tried, candidates, strict=True):
        assert f"{each.method}, n_components {each.n_components}" in phase
    assert recorder.phases[-1] == "validating fold 2 of 2"


def test_on_noise_the_winners_score_flatters_and_the_validation_does_not():
    models = [fit(*noise(seed, (25, 25), 4), cv=3) for seed in range(10)]
    picked = np.mean([min(each.error for each in model.result.candidates) for model in models])
    validated = np.mean([model.result.validation.error for model in models])
    assert picked < 0.44
    assert validated == pytest.approx(0.5, abs=0.05)


def test_groups_stay_together_while_choosing():
    X, y = noise(0, (15, 15), 200)
    groups = np.arange(30).repeat(3)
    X, y = X[groups] + 0.05 * noise(1, [90], 200)[0], y[groups]
    assert winner(fit(X, y)).error < 0.1
    assert winner(fit(X, y, groups=groups)).error > 0.25


def test_errors_follow_weights_and_priors():
    X, y = noise(0, (450, 50), 2)
    assert winner(fit(X, y)).error == pytest.approx(0.1, abs=0.02)
    assert winner(fit(X, y, priors="uniform")).error > 0.35
    assert winner(fit(X, y, weights=np.where(y, 9.0, 1.0))).error > 0.35


def test_with_nothing_to_hold_out_it_fits_and_says_so():
    X, y = table()
    model = fit(X, y, groups=y)
    assert model.result.candidates == []
    assert "too few rows or groups" in " ".join(model.result.warnings)
    assert_allclose(model.W, fisherlens.fit(X, y, "min-error").W)


def test_more_components_than_the_rank_are_refused():
    X, y = iris()
    with pytest.raises(InvalidInput, match="at most 4"):
        fit(np.column_stack([X, X[:, 0]]), y, n_components=5)


def test_a_small_tall_table_is_validated_unless_told_otherwise():
    rng = np.random.default_rng(0)
    y = np.arange(300) % 3
    X = rng.normal(size=(300, 3)) + np.eye(3)[y]
    assert fisherlens.fit(X, y, "auto").result.validation.folds == 5
    assert fisherlens.fit(X, y, "auto", cv=0).result.validation is None

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fisherlens
from fisherlens.core.data.sample import Sample
from fisherlens.core.evaluation.calibration import calibrate
from fisherlens.core.evaluation.folds import NEVER, Folds, split
from fisherlens.core.training.training import make_training
from tests.core.made import SUPERVISED, Recorder, moments, noise, table, wide


def training_of(X, y, groups=None):
    classes, features = tuple(map(str, np.unique(y))), tuple(map(str, range(X.shape[1])))
    return make_training(Sample(X, y, classes, features, groups=groups), per_class=True)


def test_folds_are_stratified_and_follow_the_rows_not_their_order():
    X, y = table()
    folds = Folds.deal(training_of(X, y), 5, seed=0).numbers
    assert [np.bincount(y[folds == fold]).tolist() for fold in range(5)] == [[8, 10, 12]] * 5
    assert_array_equal(
        Folds.deal(training_of(X[::-1] * 7, y[::-1]), 5, seed=0).numbers, folds[::-1]
    )
    assert (Folds.deal(training_of(X, y), 5, seed=1).numbers != folds).any()


def test_a_group_stays_in_one_fold_and_a_class_of_one_group_is_never_held_out():
    X, y = table()
    groups = np.where(y == 0, 99, np.arange(len(y)) % 10 + 10 * y)
    folds = Folds.deal(training_of(X, y, groups), 5, seed=0).numbers
    assert all(len(set(folds[groups == group])) == 1 for group in set(groups))
    assert [set(folds[y == label]) for label in range(3)] == [{NEVER}, *[set(range(5))] * 2]


def test_merged_fold_statistics_are_those_of_the_remaining_rows():
    X, y = table(sizes=(3000, 4000, 2000), d=10)
    training = training_of(X, y)
    for rest, held in split(training, Folds.deal(training, 3, seed=0), per_class=True):
        expected = moments(np.delete(X, held, axis=0), np.delete(y, held))[1]
        assert_allclose(rest.statistics.covariances(), expected, atol=1e-10)


@pytest.mark.parametrize("method", ["gradient-lda", "divergence"])
@pytest.mark.parametrize("make", [table, wide])
def test_validation_is_that_of_fits_that_never_saw_the_fold(method, make):
    X, y = make()
    folds, confusion = Folds.deal(training_of(X, y), 4, seed=0).numbers, np.zeros((3, 3), int)
    for held in (folds == fold for fold in range(4)):
        model = fisherlens.fit(X[~held], y[~held], method, priors="uniform", cv=0)
        confusion += model.score(X[held], y[held]).confusion
    validation = fisherlens.fit(X, y, method, priors="uniform", cv=4).result.validation
    assert validation.confusion == confusion.tolist()
    assert validation.error == pytest.approx(1 - confusion.trace() / len(y))
    assert_allclose(validation.recall, confusion.diagonal() / np.bincount(y))
    assert validation.better_than_guessing


def test_folds_tell_of_their_phase_and_add_no_points():
    plain, validated = Recorder(), Recorder()
    assert fisherlens.fit(*table(), cv=0, observer=plain).result.validation is None
    fisherlens.fit(*table(), cv=2, observer=validated)
    assert validated.points == plain.points
    assert validated.phases == ["fitting", "validating fold 1 of 2", "validating fold 2 of 2"]


def test_groups_stop_replicates_from_flattering():
    X, y = noise(0, (40, 40), 400)
    groups = np.arange(80).repeat(3)
    X, y = X[groups] + 0.05 * noise(1, [240], 400)[0], y[groups]
    assert fisherlens.fit(X, y).result.validation.error < 0.1
    assert fisherlens.fit(X, y, groups=groups).result.validation.error > 0.3


@pytest.mark.parametrize("method", SUPERVISED)
def test_oversampled_rows_are_held_out_with_their_copies(method):
    X, y = noise(0, (40, 15), 300)
    rows = np.repeat(np.arange(len(y)), np.where(y, 3, 1))
    result = fisherlens.fit(X[rows], y[rows], method).result
    assert result.validation.error > 0.35
    assert not result.validation.better_than_guessing


def test_copies_stay_together_in_a_tall_table_too():
    X, y = noise(0, (400, 10), 20)
    rows = np.repeat(np.arange(len(y)), np.where(y, 40, 1))
    assert not fisherlens.fit(X[rows], y[rows], cv=5).result.validation.better_than_guessing


def replicated_noise(seed):
    X, y = noise(seed, (20, 20), 20)
    groups = np.arange(40).repeat(20)
    return X[groups] + 0.3 * noise(seed + 100, [800], 20)[0], y[groups], {"groups": groups}


def weighted_noise(seed):
    weights = np.random.default_rng(seed + 100).lognormal(0, 1.5, 300)
    return *noise(seed, (150, 150), 10), {"weights": weights}


def rare_noise(seed):
    return *noise(seed, (290, 10), 10), {"priors": "uniform"}


@pytest.mark.parametrize("make", [replicated_noise, weighted_noise, rare_noise])
def test_rows_that_are_worth_less_count_for_less(make):
    found = [
        fisherlens.fit(X, y, cv=5, **options).result.validation
        for X, y, options in map(make, range(40))
    ]
    judged = [each.at_priors or each for each in found]
    assert sum(each.better_than_guessing for each in found) <= 2
    spread = np.std([each.error for each in judged])
    assert np.mean([each.standard_error for each in judged]) > 0.7 * spread


def test_the_error_is_also_given_at_the_priors():
    def draw(seed, sizes):
        X, y = noise(seed, sizes, 3)
        return X + 0.7 * y[:, None], y

    X, y = draw(0, (1000, 1000))
    assert fisherlens.fit(X, y, cv=5).result.validation.at_priors is None
    model = fisherlens.fit(X, y, priors={"0": 0.9, "1": 0.1}, cv=5)
    validation, fresh = model.result.validation, model.score(*draw(1, (9000, 1000)))
    assert validation.at_priors.error == pytest.approx(fresh.error, abs=0.015)
    assert validation.at_priors.chance_error == pytest.approx(0.1)
    assert validation.error == pytest.approx(1 - np.trace(validation.confusion) / 2000)


def test_rows_that_repeat_by_chance_are_dealt_one_by_one():
    y = np.arange(120) % 2
    X = np.column_stack([y ^ (np.arange(120) % 10 < 2), np.arange(120) % 3 == 0])
    validation = fisherlens.fit(X, y, cv=10).result.validation
    assert (validation.folds, validation.error) == (10, pytest.approx(0.2))


@pytest.mark.parametrize("method", SUPERVISED)
@pytest.mark.parametrize(("sizes", "d"), [((30, 30), 20_000), ((45, 15), 2000), ((20, 20, 20), 40)])
def test_noise_is_called_noise_and_new_rows_get_the_priors(method, sizes, d):
    model = fisherlens.fit(*noise(0, sizes, d), method)
    priors = np.array(sizes) / sum(sizes)
    assert model.result.validation.error == pytest.approx(1 - priors.max(), abs=0.15)
    assert "no better than guessing" in " ".join(model.result.warnings)
    assert abs(model.predict_proba(noise(1, [100], d)[0]) - priors).mean() < 0.08


def test_calibration_recovers_a_planted_overconfidence():
    generator, y = np.random.default_rng(0), np.arange(20_000) % 2
    log_odds = 2 * (generator.normal(size=len(y)) + 2 * y - 1)
    scores = np.column_stack([np.zeros(len(y)), 5 * log_odds])
    found = calibrate(scores, y, np.log([0.5, 0.5]), np.full(len(y), 1 / len(y)), len(y))
    assert found.power == pytest.approx(0.2, abs=0.015)  # allowing for strays adds a little


@pytest.mark.parametrize("n", [200, 200_000])
def test_a_wild_row_does_not_flatten_the_probabilities_of_the_others(n):
    generator, y = np.random.default_rng(0), (np.arange(n) % 4 == 0).astype(int)
    log_odds = 4 * (generator.normal(size=n) + 4 * y - 2)
    log_odds[::1000] = -1e9
    scores = np.column_stack([np.zeros(n), log_odds])
    found = calibrate(scores, y, np.log([0.75, 0.25]), np.full(n, 1 / n), n)
    assert found.power > 0.6
    assert found.convincing


def test_calibration_tempers_probabilities_and_keeps_the_labels():
    X, y = table(sizes=(700, 400), d=300, apart=0.2)
    plain, calibrated = (fisherlens.fit(X[:50], y[:50], cv=cv) for cv in (0, 5))
    assert_array_equal(calibrated.predict(X), plain.predict(X))

    def log_loss(model):
        return -np.log(model.predict_proba(X)[np.arange(len(y)), y] + 1e-300)[50:].mean()

    assert log_loss(calibrated) < log_loss(plain) / 2


def test_a_fold_that_cannot_be_fitted_costs_only_the_validation():
    X, y = table(sizes=(7, 7, 7))
    result = fisherlens.fit(X, y, "divergence", shrinkage=0, pooling=0, restarts=1).result
    assert result.validation is None
    assert "There is no validation" in " ".join(result.warnings)


@pytest.mark.parametrize("method", ["lda", "mlse"])
def test_groups_that_err_together_widen_the_standard_error(method):
    X, y = table(sizes=(15, 15), d=3, apart=0.4)
    source = {"source": fisherlens.fit(X, y)} if method == "mlse" else {}
    groups = np.arange(len(y)).repeat(10)
    X = X[groups] + np.random.default_rng(0).normal(0, 0.01, (len(groups), 3))
    found = fisherlens.fit(X, y[groups], method, groups=groups, cv=5, **source).result.validation
    by_groups = np.sqrt(found.error * (1 - found.error) / len(y))
    assert found.standard_error == pytest.approx(by_groups, rel=0.15)


@pytest.mark.parametrize("n", [300, 480, 520, 3000, 40_000])
def test_probabilities_imply_the_real_error_however_many_the_rows(n):
    """Heavy tails make a Gaussian rule overconfident, also with ten rows a feature or more."""
    generator = np.random.default_rng(0)
    y = np.arange(n + 8000) % 4
    X = generator.normal(size=(len(y), 50)) * generator.choice([0.3, 2], (len(y), 1))
    X[:, :4] += 3 * np.eye(4)[y]
    model = fisherlens.fit(X[:n], y[:n])
    implied = 1 - model.predict_proba(X[n:]).max(axis=1).mean()
    real = model.score(X[n:], y[n:]).error
    found = model.result.validation
    assert abs(implied - real) < 3 * found.standard_error
    assert abs(found.error - real) < 3 * found.standard_error


def test_a_large_table_holds_out_one_sample_with_enough_of_its_rarest_class():
    common = fisherlens.fit(*table(sizes=(40_000, 50_000))).result.validation
    assert (common.folds, common.n_samples) == (1, 3000)
    rare = fisherlens.fit(*table(sizes=(40_000, 50_000, 100))).result.validation
    assert sum(rare.confusion[2]) == 10


def test_a_large_table_of_few_groups_holds_out_each_in_turn():
    X, y = table(sizes=(20_000, 20_000))
    found = fisherlens.fit(X, y, groups=np.arange(len(y)) % 20).result.validation
    assert (found.folds, found.n_samples) == (5, len(y))


@pytest.mark.parametrize("wild", [1, 1e9])
def test_a_fold_s_statistics_are_right_though_it_lacks_a_column_s_whole_spread(wild):
    X, y = table()
    X[:, 0] = 0
    X[7, 0] = 0.1
    X[9, 1] = wild
    training = training_of(X, y)
    for rest, _ in split(training, Folds.deal(training, 3, seed=0), per_class=True):
        direct = make_training(rest.sample, per_class=True)
        assert_allclose(rest.statistics.class_scatter, direct.statistics.class_scatter, atol=1e-6)
        assert_allclose(rest.coordinates.scale, direct.coordinates.scale)


def test_the_confusion_matrix_of_very_many_classes_is_left_out():
    found = fisherlens.fit(*table(sizes=[3] * 1001, d=3, apart=100)).result.validation
    assert (found.confusion, len(found.recall)) == ([], 1001)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("n", "rare"), [(3000, 1), (10_000, 2), (20_000, 10), (400_000, 8)])
def test_calibration_does_not_take_away_a_rare_class(seed, n, rare):
    X, y = noise(seed, (n, rare), 4)
    X[:, 0] += 8 * y
    new = noise(9, [200], 4)[0] + [8, 0, 0, 0]
    calibrated, plain = (fisherlens.fit(X, y, cv=cv).predict(new, reject=0) for cv in (None, 0))
    assert calibrated.mean() == plain.mean() > 0.8


def test_one_heavy_row_does_not_make_noise_of_the_others():
    X, y = noise(0, (550, 550), 10)
    X[:, :3] += 1.2 * y[:, None]
    model = fisherlens.fit(X[::11], y[::11], weights=np.append(300, np.ones(99)))
    assert model.score(X, y).error < 0.35

"""Rows that are like no class get no label, and ordinary ones keep theirs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fisherlens
from fisherlens.sklearn import Discriminant
from tests.core.made import SUPERVISED, iris, noise, table


def halves(sizes, d, seed=0):
    """Positive measurements, as a sensor gives: training rows and labels, then new ones."""
    X, y = table(seed, sizes=[2 * size for size in sizes], d=d)
    X += 20
    return X[::2], y[::2], X[1::2], y[1::2]


def unlabelled(labels):
    return np.mean([label is None for label in labels])


@pytest.mark.parametrize("method", SUPERVISED)
def test_reject_withholds_its_share_of_ordinary_rows(method):
    X, y, new, _ = halves((500, 600, 700), 8)
    model = fisherlens.fit(X, y, method)
    assert unlabelled(model.predict(new)) == 0
    assert unlabelled(model.predict(new, reject=0.05)) == pytest.approx(0.05, abs=0.02)
    assert np.median(model.typicality(new)) == pytest.approx(0.5, abs=0.05)
    assert model.answer(new).warnings == []


@pytest.mark.parametrize(("n", "d"), [(12, 2), (40, 5), (40, 300), (400, 20)])
@pytest.mark.parametrize("tails", [np.asarray, np.exp, np.rint], ids=lambda f: f.__name__)
def test_under_one_ordinary_row_in_a_thousand_is_far(n, d, tails):
    shares = []
    for seed in range(20):
        X, y = noise(seed, (n // 2 + 500,) * 2, d)
        X = tails(X + y[:, None] + 2)
        fitted = np.arange(len(y)) % (n // 2 + 500) < n // 2
        shares.append(unlabelled(fisherlens.fit(X[fitted], y[fitted]).predict(X[~fitted])))
    assert np.mean(shares) < 0.001


@pytest.mark.parametrize("method", SUPERVISED)
@pytest.mark.parametrize(("sizes", "d"), [((60, 70, 80), 5), ((10, 12), 200)])
def test_nonsense_gets_no_label_and_no_certainty(method, sizes, d):
    X, y, new, _ = halves(sizes, d)
    model = fisherlens.fit(X, y, method)
    nonsense = np.vstack([new * 1e4, new / 1e4, np.zeros(d), np.full(d, 65535)])
    answer = model.answer(nonsense)
    assert set(answer.reasons) == {"far_from_training"}
    assert not answer.typicality.any()
    assert_allclose(answer.probabilities - model.gaussians.priors, 0)
    assert unlabelled(model.predict(nonsense)) == 1
    assert unlabelled(model.predict(nonsense, reject=0)) == 0


def test_a_row_is_far_also_in_a_direction_that_w_ignores():
    X, y, new, _ = halves((100, 100), 4)
    model = fisherlens.fit(X, y)
    ignored = np.linalg.svd(model.W.T)[2][-1]
    moved = new[:1] + 1000 * ignored
    assert_allclose(model.transform(moved), model.transform(new[:1]))
    assert model.predict(moved).tolist() == [None]


def test_a_far_row_is_named_with_its_furthest_feature():
    X, y = iris()
    rows = X[:4].copy()
    rows[2, 1] = 3200
    (warning,) = fisherlens.fit(X, y).answer(rows).warnings
    assert "number 3" in warning
    assert "'x2'" in warning


def test_zeros_are_ordinary_among_centred_rows_but_a_shrunken_batch_is_not():
    X, y = table(d=30)
    X -= X.mean(axis=0)
    model = fisherlens.fit(X, y)
    assert model.predict(np.zeros((1, 30)))[0] is not None
    assert "units" in model.answer(X / 400).warnings[0]


@pytest.mark.parametrize("method", ["lda", "divergence"])
def test_one_row_gets_the_answer_that_it_gets_in_a_batch(method):
    X, y, new, _ = halves((50, 50, 50), 4)
    model = fisherlens.fit(X, y, method)
    rows = np.vstack([new[:5], new[5] * 100, np.full(4, np.nan)])
    batch = model.answer(rows)
    alone = [model.answer(row[None]) for row in rows]
    assert [each.reasons[0] for each in alone] == batch.reasons
    assert batch.reasons[4:] == [None, "far_from_training", "missing_value"]
    for part in ("Y", "places", "probabilities", "typicality"):
        assert_allclose(
            np.concatenate([getattr(each, part) for each in alone]), getattr(batch, part)
        )


def test_a_drifted_batch_is_warned_of_and_a_batch_of_one_class_is_not():
    X, y, new, truth = halves((300, 300, 300), 6)
    model = fisherlens.fit(X, y)
    for label in range(3):
        assert model.answer(new[truth == label]).warnings == []
    assert "mlse or mlest" in model.answer(1.2 * new).warnings[-1]
    assert model.projection_warnings(1.2 * new)


def test_score_counts_rejected_rows_as_errors_and_passes_over_gaps():
    X, y = iris()
    model = fisherlens.fit(X, y)
    rows = np.vstack([X[:6], X[6:8] * 1e4, np.full(4, np.nan)])
    found = model.score(rows, y[:9])
    assert (found.n_samples, found.rejected, found.error) == (8, 2, 0.25)
    assert np.sum(found.confusion) == 6
    assert found.recall[0] == 0.75
    assert model.score(rows, y[:9], reject=0).rejected == 0


def test_a_class_that_cannot_be_held_out_is_not_far():
    X, y = table(sizes=(60, 60, 30))
    X[y == 2] += 300
    model = fisherlens.fit(X, y, groups=np.where(y == 2, -1, np.arange(len(y))))
    assert_array_equal(model.predict(X[y == 2]), 2)


def test_the_rare_rows_of_a_large_table_are_not_far():
    X, y = table(sizes=(15_000, 15_000), d=4)
    X[:, 3] = 0
    X[::2500, 3] = np.geomspace(1, 3, 12)
    assert unlabelled(fisherlens.fit(X, y).predict(X)) == 0


@pytest.mark.parametrize("jitter", [0, 0.01])
def test_replicates_do_not_narrow_what_is_ordinary(jitter):
    X, y, new, _ = halves((200, 200), 10)
    groups = np.arange(12).repeat(10)
    replicates = X[groups] + jitter * noise(0, [120], 10)[0]
    model = fisherlens.fit(replicates, y[groups], groups=groups if jitter else None)
    assert unlabelled(model.predict(new)) == 0


def test_a_model_adapted_to_a_few_rows_takes_more_like_them_for_ordinary():
    X, y, new, truth = halves((300,) * 5, 30)
    scene = 1.3 * new
    model = fisherlens.fit(scene[:15], truth[:15], "mlse", source=fisherlens.fit(X, y))
    assert unlabelled(model.predict(scene)) == 0


def test_an_imputed_mean_makes_a_row_odd_but_not_far():
    X, y = noise(0, (100, 100), 3)
    model = fisherlens.fit(X + 30 * y[:, None], y, missing="impute")
    rows = [[np.nan, 0, 0], [np.nan, 0, 1e4]]
    assert model.predict(rows).tolist() == [0, None]
    assert model.predict(rows[:1]).tolist() == [0]
    assert 0 < model.typicality(rows)[0] < 0.01


def test_without_folds_only_a_tall_table_has_typicality():
    X, y, new, _ = halves((200, 200), 4)
    assert fisherlens.fit(X, y, cv=0).predict(new[:1] * 1e4).tolist() == [None]
    with pytest.raises(fisherlens.InvalidInput, match="cv"):
        fisherlens.fit(X[:20], y[:20], cv=0).typicality(new)


@pytest.mark.parametrize("reject", [-0.1, 2, "much", np.nan])
def test_reject_is_a_share(reject):
    with pytest.raises(fisherlens.InvalidInput, match="reject"):
        fisherlens.fit(*iris()).predict(iris()[0], reject=reject)


def test_an_adapted_model_takes_its_scene_for_typical_but_not_its_cloud():
    X, y, new, _ = halves((400, 400, 400), 4)
    source = fisherlens.fit(X, y)
    scene = 3 * new + 50
    model = fisherlens.fit(np.vstack([scene, np.full((9, 4), 1e4)]), None, "mlest", source=source)
    assert unlabelled(source.predict(scene)) == 1
    assert unlabelled(model.predict(scene, reject=0.05)) == pytest.approx(0.05, abs=0.02)
    assert model.predict(np.full((1, 4), 1e4)).tolist() == [None]


def test_the_estimator_labels_every_row():
    X, y = iris()
    estimator = Discriminant().fit(X, y)
    assert_array_equal(estimator.predict(X * 1e4), estimator.predict_proba(X * 1e4).argmax(axis=1))

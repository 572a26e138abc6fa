import io
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal
from sklearn.metrics import confusion_matrix, precision_score, recall_score

import fisherlens
from fisherlens import InvalidInput, Model
from fisherlens.core.formats import Format
from fisherlens.core.model import archive
from fisherlens.core.model.migrations import MODEL, SHARD
from tests.core.made import SUPERVISED, iris, moments, noise, pair_divergence, table, wide


@pytest.fixture(scope="module")
def model():
    return fisherlens.fit(*iris())


def gaussians_of(result):
    shared = result.shared_covariance
    return {
        s.label: (np.array(s.mean), np.array(s.covariance or shared)) for s in result.signatures
    }


@pytest.mark.parametrize("method", ["lda", "divergence"])
def test_probabilities_are_the_gaussian_rule_on_the_signatures(method):
    X, y = table()
    model = fisherlens.fit(X, y, method, priors={0: 5, 1: 3, 2: 2}, cv=0)
    Y = (X - model.center) @ model.W
    joint = np.transpose(
        [multivariate_normal(*g).pdf(Y) for g in gaussians_of(model.result).values()]
    )
    joint *= [0.5, 0.3, 0.2]
    assert_allclose(model.predict_proba(X), joint / joint.sum(axis=1, keepdims=True), atol=1e-12)
    assert_array_equal(model.predict(X), joint.argmax(axis=1))


@pytest.mark.parametrize("method", ["lda", "divergence"])
def test_separability_follows_the_formulas_with_the_closest_pair_first(method):
    result = fisherlens.fit(*table(sizes=[30] * 4), method).result
    gaussians = gaussians_of(result)
    for pair in result.separability:
        (m, C), (n, D) = (gaussians[label] for label in pair.classes)
        middle, divergence = (C + D) / 2, pair_divergence(m, C, n, D)
        ratio = np.linalg.det(middle) / np.sqrt(np.linalg.det(C) * np.linalg.det(D))
        distance = (m - n) @ np.linalg.solve(middle, m - n) / 8 + np.log(ratio) / 2
        assert (pair.divergence, pair.bhattacharyya) == pytest.approx((divergence, distance))
        assert pair.transformed_divergence == pytest.approx(2000 * (1 - np.exp(-divergence / 8)))
        assert pair.jeffries_matusita == pytest.approx(2 * (1 - np.exp(-distance)))
    assert len(result.separability) == 6
    assert (np.diff([pair.divergence for pair in result.separability]) >= 0).all()


def test_of_many_classes_the_closest_thousand_pairs_are_listed():
    result = fisherlens.fit(*table(sizes=[3] * 600, d=2)).result
    means = [complex(*signature.mean) for signature in result.signatures]
    expected = sorted(abs(one - other) ** 2 for one, other in combinations(means, 2))[:1000]
    assert_allclose([pair.divergence for pair in result.separability], expected, atol=1e-9)


@pytest.mark.parametrize("method", ["gradient-lda", "divergence"])
def test_the_ranking_finds_the_informative_features_in_any_units(method):
    X, y = noise(0, (200, 200, 200), 8)
    X[:, 5] += 3 * (y == 1)
    X[:, 2] += 1.5 * (y == 2)
    ranking = fisherlens.fit(X * 10.0 ** np.arange(8), y, method).result.feature_ranking
    assert [entry.feature for entry in ranking[:2]] == ["x6", "x3"]
    assert sum(entry.importance for entry in ranking) == pytest.approx(1)


@pytest.mark.parametrize("make", [table, wide])
def test_a_model_keeps_each_classs_moments_for_later_adaptation(make):
    X, y = make()
    model, (means, covariances, _) = fisherlens.fit(X, y), moments(X, y)
    assert_allclose(model.original.means, means)
    assert_allclose(model.original.covariances, covariances, atol=1e-10)
    assert_allclose(model.class_covariances, model.W.T @ covariances @ model.W, atol=1e-9)


@pytest.mark.parametrize("method", SUPERVISED)
def test_a_saved_model_is_the_same_model(method, tmp_path):
    X, y = wide()
    model = fisherlens.fit(X, y, method)
    model.save(tmp_path / "model")
    loaded = fisherlens.load(tmp_path / "model")
    assert (loaded.result, loaded.features) == (model.result, model.features)
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert_array_equal(loaded.predict(X), model.predict(X), strict=True)
    assert_array_equal(np.load(io.BytesIO(model.to_bytes()), allow_pickle=False)["W"], model.W)


def test_other_files_are_refused(model):
    others = archive.pack(MODEL, {}), archive.pack(SHARD, {})
    for data in (b"", b"a,b\n1,2\n", model.to_bytes()[:-100], *others):
        with pytest.raises(InvalidInput, match="not a fisherlens model"):
            Model.from_bytes(data)


def test_a_later_format_or_step_asks_for_an_upgrade(model):
    with archive.unpack(MODEL, model.to_bytes()) as stored:
        del stored["format"]
    later = Format("model", (*MODEL.migrations, dict))
    for data in (archive.pack(later, stored), archive.pack(MODEL, stored | {"steps": ["novel"]})):
        with pytest.raises(InvalidInput) as raised:
            Model.from_bytes(data)
        assert raised.value.code == "unknown_format"


@pytest.mark.parametrize("names", [[10, 9, 8], [0.5, 1.0, 2.0], ["b", "a", "c"]])
@pytest.mark.parametrize("wrap", [np.array, list, pd.Series, pd.Categorical])
def test_labels_come_back_in_their_own_type(names, wrap):
    X, y = iris()
    (label,) = fisherlens.fit(X, wrap([names[i] for i in y])).predict(X[:1]).tolist()
    assert (label, type(label)) == (names[0], type(names[0]))


@pytest.mark.parametrize("blank", [None, np.nan, pd.NA])
@pytest.mark.parametrize("kind", [int, str])
def test_rows_without_a_label_take_no_part(blank, kind):
    X, y = iris()
    model = fisherlens.fit(X, [blank] * 10 + y[10:].astype(kind).tolist())
    assert_allclose(model.W, fisherlens.fit(X[10:], y[10:]).W)
    assert model.classes == ("0", "1", "2")


def test_an_incomplete_row_gives_a_blank_row(model):
    X = iris()[0][:3]
    X[1, 2] = np.nan
    assert np.isnan(model.transform(X)).tolist() == [[False] * 2, [True] * 2, [False] * 2]
    assert np.isnan(model.predict_proba(X)).all(axis=1).tolist() == [False, True, False]
    assert model.predict(X).tolist() == [0, None, 0]
    assert model.score(X, [0, 0, 0]).n_samples == 2
    assert model.predict_proba(X[:0]).shape == (0, 3)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[1, 2, 3]], "has 3 features, but the model takes 4"),
        ([1, 2, 3, 4], "rows by features"),
        ([[1, 2, 3, 4], [1, np.inf, 3, 4]], "infinity in row 2, column 2"),
        ([[1, 2, 3, "x"]], "real numbers"),
        ([[1, 2, 3, 4], [1]], "real numbers"),
    ],
)
def test_bad_rows_are_refused(model, X, message):
    with pytest.raises(InvalidInput, match=message):
        model.transform(X)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": np.full((150, 4), np.nan)}, "NaN in row 1, column 1"),
        ({"X": np.ones((150, 4))}, "Every feature is constant"),
        ({"X": iris()[0] * 1e200}, "overflow"),
        ({"X": np.empty((150, 0))}, "no features"),
        ({"y": None}, "No row has a label"),
        ({"y": [0, 1]}, "each of 150 rows"),
        ({"weights": [-1] * 150}, "Row 1 has weight -1"),
        ({"weights": iris()[1] == 0}, "only one class"),
        ({"features": ["a", "b"]}, "2 are expected"),
    ],
)
def test_bad_tables_are_refused(change, message):
    with pytest.raises(InvalidInput, match=message):
        fisherlens.fit(**dict(zip("Xy", iris(), strict=True)) | change)


def test_a_score_agrees_with_scikit_learn_and_counts_a_strange_label_as_an_error(model):
    X, y = iris()
    y[:5] = 7
    score, predicted = model.score(X, y.astype(float)), model.predict(X)
    assert score.classes == ["0", "1", "2", "7"]
    assert score.error == pytest.approx(np.mean(predicted != y))
    assert score.confusion == confusion_matrix(y, predicted).tolist()
    assert_allclose(score.recall, recall_score(y, predicted, average=None))
    assert_allclose(
        score.precision[:3], precision_score(y, predicted, labels=[0, 1, 2], average=None)
    )
    assert score.precision[3] is None
    with pytest.raises(InvalidInput, match="model's labels"):
        model.score(X, ["other"] * 150)


def test_score_takes_any_sequence_of_weights_and_refuses_bad_ones(model):
    X, y = iris()
    weights = [1 + row % 3 for row in range(len(y))]
    expected = np.average(model.predict(X) != y, weights=weights)
    assert model.score(X=X, y=y, weights=weights).error == pytest.approx(expected)
    for bad in ([-1, *weights[1:]], [np.nan, *weights[1:]], weights[1:]):
        with pytest.raises(InvalidInput, match="weight"):
            model.score(X, y, bad)


@pytest.mark.parametrize("method", ["lda", "divergence"])
@pytest.mark.parametrize("size", [1e160, 1e300, 1e307, 1e308])
def test_a_row_has_both_a_label_and_probabilities_or_neither(method, size):
    model = fisherlens.fit(*iris(), method)
    rows = [[size, -size, size, size], [5, 3, 1, 0]]
    unlabelled = [label is None for label in model.predict(rows, reject=0)]
    assert np.isnan(model.predict_proba(rows, reject=0)).any(axis=1).tolist() == unlabelled
    assert model.predict(rows).tolist() == [None, 0]
    assert unlabelled == [method == "divergence" or size > 1e300, False]

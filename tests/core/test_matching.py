import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import fisherlens
from fisherlens.core.data.features import positions
from fisherlens.core.errors import InvalidInput
from tests.harness import blobs


@pytest.mark.parametrize(
    ("wanted", "present", "places"),
    [
        ("a b", "B c A", [2, 0]),
        ("x2 x1", "x1 x2", [1, 0]),
        ("b B", "B b", [1, 0]),
        ("a b", "x1 x2", [0, 1]),
        ("x1 x2", "a b", [0, 1]),
        ("a b", "1 2", [0, 1]),
        ("2 3", "1 2", [0, 1]),
        ("a b", "0 1", [0, 1]),
        ("2 3", "a b", [0, 1]),
        ("CD4+ b", "b CD4.", [1, 0]),
        ("leaf.length b", "b Leaf_Length", [1, 0]),
    ],
)
def test_features_are_found_by_name_or_else_in_order(wanted, present, places):
    assert positions(wanted.split(), present.split()) == places


@pytest.mark.parametrize(
    ("wanted", "present"),
    [("a b", "a c"), ("x2 x3", "x1 x2"), ("a b", "x1 x2 x3"), ("b B", "b c"), ("a CD4+", "a CD4-")],
)
def test_a_doubtful_match_is_refused(wanted, present):
    with pytest.raises(InvalidInput, match=wanted.split()[-1]):
        positions(wanted.split(), present.split())


def test_a_frame_whose_columns_are_numbers_is_matched_by_them():
    X, y = blobs()
    frame = pd.DataFrame(X, columns=[450, 550, 650, 850])
    model = fisherlens.fit(frame, y)
    assert_allclose(model.transform(frame[[850, 450, 650, 550]]), model.transform(X))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    ("features", "reversed_names"),
    [(["Leaf.Length", "mass"], ["MASS", "leaf_length"]), (None, ["x2", "x1"])],
)
def test_a_frame_is_matched_as_a_file_is(frame, features, reversed_names):
    X, y = blobs(d=2)
    model = fisherlens.fit(X, y, features=features)
    rows = frame(dict(zip(reversed_names, X.T[::-1], strict=True)))
    assert_allclose(model.transform(rows), model.transform(X))


def test_a_frame_with_repeated_names_must_keep_its_order():
    X, y = blobs(d=3)
    frame = pd.DataFrame(X, columns=["TP53", "MYC", "TP53"])
    model = fisherlens.fit(frame, y)
    assert model.features == ("TP53", "MYC", "TP53_2")
    assert_allclose(model.transform(frame.assign(spare=0)), model.transform(X))
    with pytest.raises(InvalidInput, match="called 'TP53'"):
        model.transform(frame.iloc[:, [2, 0, 1]])

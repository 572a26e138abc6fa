import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fisherlens
from fisherlens.core.errors import InvalidInput
from fisherlens.core.matching import positions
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
    ],
)
def test_features_are_found_by_name_or_else_in_order(wanted, present, places):
    assert positions(wanted.split(), present.split()) == places


@pytest.mark.parametrize(
    ("wanted", "present"), [("a b", "a c"), ("x2 x3", "x1 x2"), ("a b", "x1 x2 x3")]
)
def test_a_doubtful_match_is_refused(wanted, present):
    with pytest.raises(InvalidInput, match=wanted.split()[-1]):
        positions(wanted.split(), present.split())


def test_a_frame_whose_columns_are_numbers_is_matched_by_them():
    X, y = blobs()
    frame = pd.DataFrame(X, columns=[450, 550, 650, 850])
    model = fisherlens.fit(frame, y)
    assert_allclose(model.transform(frame[[850, 450, 650, 550]]), model.transform(X))

import numpy as np
import pytest

from tests.tables.files import CLEAN, X, from_columns, read, refusal


@pytest.mark.parametrize("gap", ["", "NA", "n/a", "NaN", "null", "?", " ", "-", "#DIV/0!"])
def test_an_incomplete_row_is_dropped_and_named(gap):
    table = read(CLEAN.replace("3.1", gap))
    np.testing.assert_array_equal(table.sample.X, np.delete(X, 1, axis=0))
    assert table.dropped_rows == 1
    assert "row 3" in table.warnings[-1]


def test_codes_for_missing_values():
    content = CLEAN.replace("3.1", "-9999.0").replace("6.9", "n.d.")
    assert read(content, missing_values="-9999,n.d.").dropped_rows == 2


@pytest.mark.parametrize(
    "nodata", ["-3.4e38", "-3.4028234663852886e+38", "3.40282e38", "-1.7976931348623157e308"]
)
def test_the_end_of_a_float_is_a_gap(nodata):
    assert read(CLEAN.replace("3.1", nodata)).dropped_rows == 1


@pytest.mark.parametrize("code", ["-9999", "-32768", "65535"])
def test_an_undeclared_code_is_asked_about(code):
    content = CLEAN.replace("3.1", code)
    assert f"{code} in row 3, column 'width'" in refusal(content).detail
    assert read(content, missing_values=code).dropped_rows == 1
    for measured in (code, "all"):
        assert read(content, measured_values=measured).sample.X[1, 1] == int(code)


@pytest.mark.parametrize("fields", [{"missing_values": "NA"}, {"measured_values": "65535"}])
def test_no_other_field_turns_the_question_off(fields):
    assert refusal(CLEAN.replace("3.1", "-9999"), **fields).code == "missing_values"


def test_a_usual_code_among_like_values_is_a_measurement():
    content = from_columns(a=[-9999, -8000, 50, 7000], b=[9999, 10, 4000, 900], label="aabb")
    assert read(content).dropped_rows == 0


def wide(*gaps):
    values = np.random.default_rng(0).normal(size=(10, 4)).round(2).astype(str)
    for row, column in gaps:
        values[column, row] = "NA"
    return from_columns(**{f"g{j}": column for j, column in enumerate(values)}, label="aabb")


def test_a_wide_table_loses_features_instead():
    table = read(wide((0, 3), (2, 5)))
    assert table.sample.X.shape == (4, 8)
    assert table.ignored_columns == [("g3", "missing values"), ("g5", "missing values")]


def test_an_empty_sample_does_not_cost_a_wide_table_its_features():
    assert read(wide(*((0, j) for j in range(10)))).sample.X.shape == (3, 10)


@pytest.mark.parametrize(
    "content", [CLEAN.replace("3.1", "").replace("3.2", ""), wide(*((0, j) for j in range(6)))]
)
def test_a_heavy_loss_is_refused_with_the_choices(content):
    assert "`drop_rows`, `drop_features` or `impute`" in refusal(content).detail


def test_each_choice():
    content = CLEAN.replace("3.1", "").replace("3.2", "")
    assert read(content, missing="drop_rows").sample.X.shape == (4, 2)
    assert read(content, missing="drop_features").sample.features == ("length",)
    kept = read(content, missing="impute").sample
    assert kept.gaps.impute
    assert np.argwhere(np.isnan(kept.X)).tolist() == [[1, 1], [2, 1]]

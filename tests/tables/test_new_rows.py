"""Rows for a fitted job, and the CSV that goes back."""

import csv
import io
import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fisherlens.core.errors import InvalidInput
from fisherlens.tables.json_rows import parse_with_rows, rows_from_document, rows_from_json
from fisherlens.tables.table import JobColumns
from fisherlens.tables.writing import csv_pieces
from tests.tables.files import CLEAN, KINDS, LINES, X, labels_of, read, rows, text

NAN = np.nan
FEATURES = ("length", "width")


def rows_from_body(body, features):
    return rows_from_document(parse_with_rows(body), JobColumns(features))


def test_columns_are_matched_by_name():
    found = rows(text("id,note, WIDTH ,extra,Length", "a7,fine,2,9,1", "a8,1O.2,4,x,3"))
    assert (found.X.tolist(), found.ids) == ([[1, 2], [3, 4]], ["a7", "a8"])


def test_a_missing_column_is_named():
    with pytest.raises(InvalidInput, match="lacks 1 of the model's features: 'width'"):
        rows(text("length,breadth", "1,2"))
    with pytest.raises(InvalidInput, match="features: 'B'"):
        rows(text("b,c", "1,2"), ("b", "B"))


def test_every_row_comes_back():
    found = rows(text("length,width", "1,NA", ",", "3,4", "", ",6", "NA,NA"))
    assert_array_equal(found.X, [[1, NAN], [NAN, NAN], [3, 4], [NAN, 6], [NAN, NAN]])


@pytest.mark.parametrize(
    ("content", "features", "expected"),
    [
        (text(*LINES), FEATURES, X),
        ("1.5,2", FEATURES, [[1.5, 2]]),
        ("1.5,,3", ("a", "b", "c"), [[1.5, NAN, 3]]),
        (",2\n3,4", FEATURES, [[NAN, 2], [3, 4]]),
        (",\n3,4", FEATURES, [[NAN, NAN], [3, 4]]),
        ("1.5,2.5,1\n3.5,4.5,2", ("1", "2"), [[1.5, 2.5], [3.5, 4.5]]),
        ("length,width\nNA,NA", FEATURES, [[NAN, NAN]]),
        ("a\n1.5\n2", ("a",), [[1.5], [2]]),
        ("1,7.5,8", ("2", "3"), [[7.5, 8]]),
        ("7.5,8", ("2", "3"), [[7.5, 8]]),
        (CLEAN, ("1", "2"), X),
        (CLEAN, ("x1", "x2"), X),
        ("410,400\n0.5,0.25", ("400", "410"), [[0.25, 0.5]]),
        ("400,410,420\n0.5,0.25,0.3", ("400", "410", "420"), [[0.5, 0.25, 0.3]]),
    ],
)
def test_files_with_few_rows_or_no_names(content, features, expected):
    assert_array_equal(rows(content, features).X, expected)


def test_spare_columns_with_no_names_are_asked_about():
    with pytest.raises(InvalidInput, match="`features` or `ignore`"):
        rows("1.5,2,3")
    assert rows("1.5,2,3", features=FEATURES, ignore=1).X.tolist() == [[2, 3]]


def test_a_measurement_where_the_label_was_is_asked_about():
    with pytest.raises(InvalidInput, match="`features` or `ignore`"):
        rows("0,5.5,2.5\n1,3.5,4.5", ("1", "2"))


def test_one_sample_in_a_column_suggests_transposing():
    genes = [f"g{i}" for i in range(60)]
    with pytest.raises(InvalidInput, match="transpose=true"):
        rows(text(",s0", *(f"{gene},0.5" for gene in genes)), genes)


@pytest.mark.parametrize("array", [X, np.asfortranarray(X), X.astype(">f4"), X.astype(int)])
def test_npy(array):
    file = io.BytesIO()
    np.save(file, array)
    assert_array_equal(rows(file.getvalue()).X, array)
    assert_array_equal(read(file.getvalue()).sample.X, array)
    with pytest.raises(InvalidInput, match="has 3 features"):
        rows(file.getvalue(), ("a", "b", "c"))


def test_only_the_label_of_the_job_counts():
    table = read(CLEAN, like=JobColumns(("width", "length"), "Kind"))
    assert_array_equal(table.sample.X, X[:, ::-1])
    assert labels_of(table) == KINDS
    assert read(CLEAN, like=JobColumns(FEATURES, "species")).label is None
    assert read("7,8\n9,8", like=JobColumns(("2", "3"), "1")).label is None


def test_json_rows_as_lists_or_objects():
    assert_array_equal(
        rows_from_json([[1, 2.5], [None, 4]], JobColumns(FEATURES)).X, [[1, 2.5], [NAN, 4]]
    )
    found = rows_from_json([{"id": 7, "Width": 2, "length": 1}], JobColumns(FEATURES))
    assert (found.X.tolist(), found.ids) == ([[1, 2]], ["7"])


@pytest.mark.parametrize("count", [1, 500])
def test_a_json_body_reads_alike_at_any_size(count):
    good = [[0.1, 2]] * count
    assert rows_from_body(json.dumps({"X": good}).encode(), FEATURES).X.tolist() == good
    gap = rows_from_body(json.dumps({"X": [*good, [None, 1]]}).encode(), FEATURES)
    assert_array_equal(gap.X[-1], [NAN, 1])
    for bad in ([[1], [1, 2, 3]], [[1, "2"]], [5], [{"length": 1}], [[NAN, 1]], [[[1], [2]]]):
        with pytest.raises(InvalidInput):
            rows_from_body(json.dumps({"X": good + bad}).encode(), FEATURES)


def test_csv_keeps_full_precision_and_formulas_stay_text():
    numbers = np.array([0.1 + 0.2, 1e-300, NAN, -5.0])
    written = b"".join(csv_pieces({"=name": ["=1+1", "-1", None, ' @a,"b"'], "y": numbers}))
    header, *body = csv.reader(io.StringIO(written.decode()))
    assert header == ["'=name", "y"]
    assert [row[0] for row in body] == ["'=1+1", "-1", "", '\' @a,"b"']
    assert_array_equal([float(row[1] or "nan") for row in body], numbers)

"""Formats other than text, limits, and damage."""

import datetime
import gzip
import io
import random

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from fisherlens.core.errors import FisherlensError, InvalidInput, TooLarge
from fisherlens.tables.options import Limits
from fisherlens.tables.reading import table_from_arrays
from tests.tables.files import (
    CLEAN,
    HEADER,
    KINDS,
    LIMITS,
    X,
    assert_is_the_clean_table,
    labels_of,
    read,
    refusal,
)

CELLS = [HEADER.split(","), *([*row, kind] for row, kind in zip(X.tolist(), KINDS, strict=True))]


def saved(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(book.save)


def parquet(**columns):
    frame = pl.DataFrame({"length": X[:, 0], "width": X[:, 1], "kind": KINDS, **columns})
    return saved(frame.write_parquet)


def npz(**arrays):
    return saved(lambda file: np.savez_compressed(file, **arrays))


FILES = {
    "text": CLEAN.encode(),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "xlsx": workbook(notes=[["Read me"]], data=[["Leaves"], [], *CELLS]),
    "parquet": parquet(),
    "npz": npz(X=X, y=KINDS),
}


@pytest.mark.parametrize("kind", FILES)
def test_every_format_gives_the_same_table(kind):
    assert_is_the_clean_table(read(FILES[kind]))


def test_a_workbook_keeps_full_precision_and_knows_dates():
    day = datetime.date(2024, 1, 31)
    rows = [["a", "b", "day"], [0.123456789012345, 1e-12, day], [2.5, "3.5", day]]
    table = read(workbook(data=rows))
    assert table.sample.X.tolist() == [[0.123456789012345, 1e-12], [2.5, 3.5]]
    assert table.ignored_columns == [("day", "a date or time")]


def test_several_sheets_of_data_are_asked_about():
    content = workbook(train=CELLS[:5], test=CELLS)
    assert "'train', 'test'" in refusal(content).detail
    assert_is_the_clean_table(read(content, sheet="Test"))


def test_a_cell_in_a_far_corner_is_refused_before_it_is_allocated():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    with pytest.raises(TooLarge):
        read(saved(book.save))


def test_parquet_columns_that_are_not_features():
    ids = [2**60 + i for i in range(6)]
    table = read(parquet(id=ids, day=[datetime.date(2024, 1, 31)] * 6, tags=[["a"]] * 6))
    assert_is_the_clean_table(table)
    assert table.ids == list(map(str, ids))


def test_objects_are_never_unpickled():
    assert "y.astype(str)" in refusal(npz(X=X, y=np.array(KINDS, object))).detail


def test_every_column_of_an_array_is_a_feature():
    rows = [[i, i % 2, None if i == 3 else 0.5] for i in range(12)]
    table = table_from_arrays(rows, [1, 1.0, "2", 2, None, 1] * 2, None, LIMITS)
    assert (table.sample.features, table.dropped_rows) == (("x1", "x2", "x3"), 1)
    assert labels_of(table)[:5] == ["1", "1", "2", None, "1"]


@pytest.mark.parametrize(
    ("X", "y", "features"),
    [
        ([], None, None),
        ([[1], [1, 2]], None, None),
        ([["1"]], None, None),
        ([[1]], ["a", "b"], None),
        ([[1]], [["a"]], None),
        ([[1]], None, ["a", "b"]),
    ],
)
def test_bad_arrays_are_refused(X, y, features):
    with pytest.raises(InvalidInput):
        table_from_arrays(X, y, features, LIMITS)


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize("limit", ["max_bytes", "max_columns", "max_classes"])
def test_limits(kind, limit):
    with pytest.raises(TooLarge):
        read(FILES[kind], limits=Limits(**{limit: 1}))


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(b"1,2\n" * 10**5),
        npz(X=np.zeros((10**5, 1), bool)),
        saved(pl.DataFrame({"a": np.zeros(10**5)}).write_parquet),
        workbook(data=[[1, 2]] * 5000),
    ],
    ids=["gzip", "npz", "parquet", "xlsx"],
)
def test_size_counts_after_unpacking(content):
    assert len(content) < 10**5
    with pytest.raises(TooLarge):
        read(content, limits=Limits(max_bytes=10**5))


def damaged(content, choose):
    content = bytearray(content)
    for _ in range(choose.choice([1, 1, 3, 10])):
        start = choose.randrange(len(content) + 1)
        piece = choose.choice([choose.randbytes(1), *(bytes([b]) for b in b',;"\n\t #.-e0'), b""])
        content[start : start + choose.choice([0, 1, 1, 1, 5, 10**6])] = piece
    return bytes(content)


@pytest.mark.parametrize("kind", FILES)
def test_damage_gives_a_finite_table_or_a_refusal(kind):
    choose, refused = random.Random(0), 0
    for _ in range(200):
        try:
            assert np.isfinite(read(damaged(FILES[kind], choose)).sample.X).all()
        except FisherlensError:
            refused += 1
    assert refused > 20


@pytest.mark.parametrize(
    "y",
    [["007", "7", "NA"], ["0.10", "0.1", "?"], [2**60, 2**60 + 1, -1], np.float32([0.1, 0.2, 2.5])],
)
def test_typed_labels_come_back_as_they_went(y):
    y = np.tile(y, 2)
    assert labels_of(read(npz(X=X, y=y))) == list(map(str, y))


def test_truth_values_in_a_workbook_read_as_excel_exports_them():
    file = io.BytesIO()
    pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "label": X[:, 0] > 5}).to_excel(file, index=False)
    assert read(file.getvalue()).sample.classes == ("FALSE", "TRUE")

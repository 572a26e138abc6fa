"""A file counts for what it unpacks to, and that is known before it is unpacked."""

import gzip
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest

from fisherlens.core.errors import InvalidInput, TooLarge
from fisherlens.tables.formats import json_numbers, workbook
from fisherlens.tables.formats.parquet_footer import declared
from fisherlens.tables.json_rows import parse_with_rows
from fisherlens.tables.options import Limits
from tests.tables.files import (
    CLEAN,
    KINDS,
    X,
    assert_is_the_clean_table,
    assert_too_large_unpacked,
    read,
    text,
)

MEBIBYTE = 2**20
LONG = "x" * 10_000
# 500 rows of LONG in the encoding DELTA_BYTE_ARRAY, which pyarrow writes and polars does not.
PREFIXES = Path(__file__).with_name("shared-prefixes.parquet")
TABLE = pl.DataFrame({"length": X[:, 0], "width": X[:, 1], "kind": KINDS})


def saved(save, **keywords):
    file = io.BytesIO()
    save(file, **keywords)
    return file.getvalue()


def parquet_with(note):
    frame = pl.DataFrame({"a": np.arange(500) / 7}).with_columns(note=note)
    return saved(frame.write_parquet, statistics=False)


def book(corner=(1, 1), **cells):
    made = openpyxl.Workbook()
    for i, row in enumerate([TABLE.columns, *TABLE.rows()]):
        for j, value in enumerate(row):
            made.active.cell(corner[0] + i, corner[1] + j, value)
    for address, value in cells.items():
        made.active[address] = value
    return saved(made.save)


def book_sharing_a_text():
    rows = "".join(f'<row r="{i}"><c r="D{i}" t="s"><v>1</v></c></row>' for i in range(8, 500))
    with zipfile.ZipFile(io.BytesIO(book())) as source:
        parts = {name: source.read(name).decode() for name in source.namelist()}
    sheet = "xl/worksheets/sheet1.xml"
    parts[sheet] = parts[sheet].replace("</sheetData>", rows + "</sheetData>")
    parts["xl/sharedStrings.xml"] = f"<sst><si><t>a</t></si><si><t>{LONG}</t></si></sst>"
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return file.getvalue()


PACKED = {
    "gzip": lambda: gzip.compress(b"1,2\n" * MEBIBYTE),
    "npz": lambda: saved(np.savez_compressed, X=np.zeros((MEBIBYTE, 1), bool)),
    "npz labels": lambda: saved(np.savez_compressed, X=np.ones((50, 1)), y=np.full(50, LONG)),
    "parquet numbers": lambda: saved(pl.DataFrame({"a": np.zeros(MEBIBYTE)}).write_parquet),
    "parquet dictionary": lambda: parquet_with(pl.lit(LONG)),
    "parquet categories": lambda: parquet_with(pl.lit(LONG, pl.Categorical)),
    "parquet enum": lambda: parquet_with(pl.lit(LONG, pl.Enum([LONG]))),
    "parquet plain": lambda: parquet_with(LONG + pl.col("a").cast(pl.String)),
    "parquet prefixes": PREFIXES.read_bytes,
    "xlsx stray cell": lambda: book(XFD500="x"),
    "xlsx shared text": book_sharing_a_text,
}


@pytest.mark.parametrize("kind", PACKED)
def test_a_packed_file_is_refused_as_the_table_and_as_its_labels(kind):
    content = PACKED[kind]()
    assert_too_large_unpacked(content)
    with pytest.raises(TooLarge, match="`labels` file"):
        read(CLEAN, labels=content, limits=Limits(MEBIBYTE))


@pytest.mark.parametrize("kind", PACKED)
def test_a_packed_file_claims_its_size(kind):
    class Claimed(BaseException):
        pass

    def claim(size):
        if size > MEBIBYTE:
            raise Claimed

    with pytest.raises(Claimed):
        read(PACKED[kind](), limits=Limits(claim=claim))


def test_the_cells_that_short_rows_lack_count():
    content = text("a,b" + "," * 1000, *["1,2" + "," * 1000] * 200, *["1,2"] * 1000)
    assert len(read(content).sample.X) == 1200
    with pytest.raises(TooLarge):
        read(content, limits=Limits(MEBIBYTE))


def test_the_footer_gives_the_size_of_the_named_columns():
    file = io.BytesIO(PACKED["parquet plain"]())
    assert declared(file, {"note"}).size == pytest.approx(500 * len(LONG), rel=0.01)
    assert declared(file, {"a"}).size < 10_000
    assert not declared(file, {"note"}).shares_prefixes
    assert declared(io.BytesIO(PREFIXES.read_bytes()), {"note"}).shares_prefixes


@pytest.mark.parametrize("name", ["lists", "*", "^.*$", ""])
def test_a_nested_column_is_left_out_unread(name):
    lists = pl.Series(name, np.zeros((len(X), 100_000, 1)))
    content = saved(pl.DataFrame(TABLE.to_dict() | {name: lists}).write_parquet)
    assert_is_the_clean_table(read(content, limits=Limits(MEBIBYTE)))


@pytest.mark.parametrize("corner", [(1, 1), (3, 2)])
def test_empty_columns_of_a_sheet_keep_their_places(corner):
    header = corner[0]
    table = read(book(corner, **{f"H{header}": "id", f"K{header + 1}": "a remark"}), label="3")
    assert_is_the_clean_table(table)


def test_a_sheet_with_a_far_cell_is_read_apart():
    assert_is_the_clean_table(read(book(XFD3="x")))


def test_a_refusal_comes_back_from_the_process(monkeypatch):
    monkeypatch.setattr(workbook, "_IN_PROCESS_BYTES", 0)
    with pytest.raises(InvalidInput, match="elsewhere"):
        read(book(), sheet="elsewhere")


def test_large_json_is_read_as_small_json_is():
    document = '{"X": [%s{"a": null}], "y": [[1], {"b": [2.5, "c"]}]}' % ('{"a": 1},' * 500)
    padded = document.encode() + b" " * 5 * MEBIBYTE
    assert parse_with_rows(padded) == parse_with_rows(document.encode())


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("shape", [(3000,), (1000, 3), (2, 1500)])
def test_numbers_are_the_same_however_they_are_sliced(monkeypatch, shape, indent):
    monkeypatch.setattr(json_numbers, "_SLICE", 100)
    numbers = np.random.default_rng(0).normal(size=shape)
    numbers.flat[2000] = np.nan
    body = json.dumps({"features": ["X"], "X": numbers.tolist(), "y": [1]}, indent=indent)
    document = parse_with_rows(body.replace("NaN", "null").encode())
    assert isinstance(document["X"], np.ndarray)
    np.testing.assert_array_equal(document.pop("X"), numbers)
    assert document == {"features": ["X"], "y": [1]}


@pytest.mark.parametrize(
    "template",
    [
        '{"inner": {"X": [ROWS]}, "X": [[5, 6]]}',
        '{"X": [ROWS], "X": [[5, 6]]}',
        '{"a\\"X": [ROWS], "X": [[5, 6]]}',
        '{"X": [ROWS, [5]]}',
        '{"X": [ROWS, 5]}',
        '{"X": [5, ROWS]}',
        '{"X": [ROWS, [[5], 6]]}',
        '{"X": [ROWS, ["5", 6]]}',
        '{"X": [ROWS, {}]}',
    ],
)
def test_what_is_no_matrix_is_left_as_it_came(monkeypatch, template):
    monkeypatch.setattr(json_numbers, "_SLICE", 1)
    body = template.replace("ROWS", ", ".join(["[1, 2]"] * 500))
    assert parse_with_rows(body.encode()) == json.loads(body)


@pytest.mark.parametrize("last", ["", ",[1, 2]", "[1, 2] [1, 2]", "[1, 2]], [[1, 2]", "[1, NaN]"])
def test_slices_hide_no_fault(monkeypatch, last):
    monkeypatch.setattr(json_numbers, "_SLICE", 1)
    with pytest.raises(InvalidInput, match="not valid JSON"):
        parse_with_rows(('{"X": [' + "[1, 2]," * 500 + last + "]}").encode())

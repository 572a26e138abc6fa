"""The formats of other tools: each gives the same table, keeps the limits, and may be damaged."""

import bz2
import gzip
import io
import json
import lzma
import os
import pickle
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pyreadstat
import pytest
import scipy.io
import scipy.sparse
import xlwt

from fisherlens.core.errors import InvalidInput
from fisherlens.tables.formats import apart, json_records, matlab, read_grids, readstat, workbook
from fisherlens.tables.formats.failures import refusing_damaged
from fisherlens.tables.options import ReadOptions
from fisherlens.tables.table import JobColumns
from tests.tables.files import (
    CLEAN,
    HEADER,
    KINDS,
    LIMITS,
    LINES,
    X,
    as_file,
    assert_is_the_clean_table,
    assert_too_large_unpacked,
    labels_of,
    read,
    refusal,
    rows,
    text,
)

MEBIBYTE = 2**20
TABLE = pl.DataFrame({"length": X[:, 0], "width": X[:, 1], "kind": KINDS})
CELLS = [TABLE.columns, *TABLE.rows()]
CODES = [1, 1, 1, 2, 2, 2]


@pytest.fixture
def in_process(monkeypatch):
    """A process takes a second to start, so most tests do without one."""

    def parse_here(parse, kind, file, sheet, limits):
        file.seek(0)
        with refusing_damaged(kind):
            return parse(file.read(), sheet)

    for module in (json_records, matlab, readstat, workbook):
        monkeypatch.setattr(module, "parse_apart", parse_here)


def saved(save):
    file = io.BytesIO()
    save(file)
    return file.getvalue()


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def xls():
    book = xlwt.Workbook()
    sheet = book.add_sheet("trees")
    for i, row in enumerate(CELLS):
        for j, value in enumerate(row):
            sheet.write(i, j, value)
    return saved(book.save)


def ods(repeats=1):
    def cell(value):
        if isinstance(value, str):
            kind = f'office:value-type="string" office:string-value="{value}"'
        else:
            kind = f'office:value-type="float" office:value="{value}"'
        return f'<table:table-cell {kind} table:number-columns-repeated="{min(repeats, 100)}"/>'

    start = f'<table:table-row table:number-rows-repeated="{repeats}">'
    body = "".join(f"{start}{''.join(map(cell, row))}</table:table-row>" for row in CELLS)
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f'<table:table table:name="trees">{body}</table:table>',
        }
    )


def by_readstat(write, frame=TABLE, **keywords):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table")
        write(frame, path, **keywords)
        return path.read_bytes()


def mat(**variables):
    return saved(lambda file: scipy.io.savemat(file, variables, do_compression=True))


def arff(*lines, attributes=("length numeric", "width REAL", "kind {oak, elm}")):
    declared = (f"@attribute {attribute}" for attribute in attributes)
    return text("% spring, summer, autumn", "@RELATION my trees", *declared, "@data", *lines)


def orange(types, flags):
    return text(HEADER, types, flags, *LINES).replace(",", "\t")


def grid_of(content):
    return read_grids(as_file(content), ReadOptions(), LIMITS)[0]


FILES = {
    "xls": xls(),
    "ods": ods(),
    "json lines": TABLE.write_ndjson().encode(),
    "json list": json.dumps(TABLE.to_dicts(), indent=1).encode("utf-8-sig"),
    "zip": zipped({"a/": "", "a/t.csv": CLEAN, "__MACOSX/a/t.csv": "x", "a/.DS_Store": "x"}),
    "zip of gzip": zipped({"t.csv.gz": gzip.compress(CLEAN.encode())}),
    "arff": arff(*LINES).encode(),
    "spss": by_readstat(pyreadstat.write_sav),
    "stata": by_readstat(pyreadstat.write_dta),
    "old stata": by_readstat(pyreadstat.write_dta, version=10),
    "matlab": mat(X=X, y=np.array(KINDS, object)),
    "orange": orange("c,c,d", ",,class"),
}
LIBSVM = text("# trees", *(f"{y} 1:{a} 2:{b}" for y, (a, b) in zip(CODES, X, strict=True)))


@pytest.mark.usefixtures("in_process")
@pytest.mark.parametrize("kind", FILES)
def test_every_format_gives_the_same_table_and_the_same_new_rows(kind):
    assert_is_the_clean_table(read(FILES[kind]))
    features = ("x1", "x2") if kind == "matlab" else ("length", "width")
    np.testing.assert_array_equal(rows(FILES[kind], features).X, X)


def test_a_table_comes_back_from_the_parsers_process():
    assert_is_the_clean_table(read(FILES["matlab"]))


@pytest.mark.usefixtures("in_process")
@pytest.mark.parametrize("kind", ["xls", "json lines", "zip", "arff", "stata"])
def test_a_file_that_is_cut_short_is_refused(kind):
    content = FILES[kind]
    cut = len(content) - 7 if kind in ("json lines", "arff") else len(content) // 3
    assert refusal(content[:cut]).code == "damaged_file"


def test_a_parser_that_crashes_gives_a_refusal(monkeypatch, tmp_path):
    (tmp_path / "crashing.py").write_text(
        "import signal\ndef crash(data, sheet): signal.raise_signal(signal.SIGSEGV)"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InvalidInput, match="damaged"):
        apart.parse_apart(__import__("crashing").crash, "file", as_file("x"), None, LIMITS)


PACKED = {
    "zip": lambda: zipped({"t.csv": "1,2\n" * MEBIBYTE}),
    "libsvm": lambda: "1 1:1 100000:1\n" * 10,
    "arff": lambda: arff(*["{}"] * 2000, attributes=[f"a{j} real" for j in range(100)]),
    "lists": lambda: saved(pl.DataFrame({"a": np.zeros((10, 100_000))}).write_parquet),
    "matlab": lambda: mat(X=np.zeros((1000, 1000))),
    "ods": lambda: ods(repeats=30_000),
}


@pytest.mark.parametrize("kind", PACKED)
def test_a_file_counts_for_what_it_unpacks_to(kind):
    content = PACKED[kind]()
    assert_too_large_unpacked(content)


@pytest.mark.parametrize(
    ("module", "content"),
    [("pyreadstat", FILES["spss"]), ("sklearn", LIBSVM), ("sklearn", FILES["arff"])],
    ids=["spss", "libsvm", "arff"],
)
def test_a_missing_reader_gives_the_install_line(monkeypatch, module, content):
    monkeypatch.setitem(sys.modules, module, None)
    assert 'pip install ".[all]"' in refusal(content).detail


UNREAD = {
    "MATLAB 7.3": b"MATLAB 7.3 MAT-file".ljust(512) + b"\x89HDF\r\n\x1a\n",
    "HDF5": b"\x89HDF\r\n\x1a\n\0\0",
    "RDS": gzip.compress(b"X\n\0\0\0\3\0\4\3\1"),
    "pickle": pickle.dumps(LINES),
    "Feather": saved(TABLE.write_ipc),
    "SQLite": b"SQLite format 3\0\x10\0",
    "bz2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "PDF": b"%PDF-1.7\n1 0 obj\n",
    "image": b"\x89PNG\r\n\x1a\n",
    "web page": b"\n<!DOCTYPE html>\n<html>",
    "'b.csv'": zipped({"a.csv": CLEAN, "b.csv": CLEAN}),
    "packed": gzip.compress(gzip.compress(gzip.compress(gzip.compress(CLEAN.encode())))),
}


@pytest.mark.parametrize("name", UNREAD)
def test_a_format_that_is_not_read_is_named(name):
    error = refusal(UNREAD[name])
    assert error.code == "unknown_format"
    assert name in error.detail


@pytest.mark.usefixtures("in_process")
@pytest.mark.parametrize("write", ["write_parquet", "write_ndjson", "write_json"])
@pytest.mark.parametrize("dtype", [pl.List(pl.Float64), pl.Array(pl.Float64, 2)])
def test_a_list_column_gives_a_feature_for_each_place(write, dtype):
    frame = pl.DataFrame(
        {"e": pl.Series([*X.tolist(), None], dtype=dtype), "kind": [*KINDS, "oak"]}
    )
    table = read(saved(getattr(frame, write)))
    assert table.sample.features == ("e_1", "e_2")
    assert_is_the_clean_table(table)
    one_row = saved(getattr(frame.head(1), write))
    np.testing.assert_array_equal(rows(one_row, ("e_1", "e_2")).X, X[:1])


def test_lists_of_several_lengths_are_left_out():
    frame = TABLE.with_columns(tokens=pl.Series([[1] * count for count in range(6)]))
    assert_is_the_clean_table(read(saved(frame.write_parquet)))


@pytest.mark.usefixtures("in_process")
def test_records_may_lack_keys_and_change_type_late():
    records = [{"a": 1, "b": 2}] * 200 + [{"b": 2.5, "a": 0.5}, {"a": 3}]
    found = rows(text(*map(json.dumps, records)), ("a", "b")).X
    np.testing.assert_array_equal(found[-2:], [[0.5, 2.5], [3, np.nan]])


@pytest.mark.usefixtures("in_process")
def test_the_keys_of_an_inner_object_are_columns():
    records = [{"size": {"a": a, "b": b}, "kind": kind} for a, b, kind in TABLE.rows()]
    table = read(json.dumps(records))
    assert table.sample.features == ("size.a", "size.b")
    assert_is_the_clean_table(table)


def test_libsvm_gives_its_labels_and_zeros():
    table = read(LIBSVM.replace(" 1:5.1", ""))
    assert table.sample.features == ("x1", "x2")
    assert labels_of(table) == list("111222")
    np.testing.assert_array_equal(table.sample.X, [[0, 3.5], *X[1:]])
    assert refusal(LIBSVM + "2 1:").code == "damaged_file"


@pytest.mark.parametrize("features", [("x1", "x2", "x3"), ("x0", "x1", "x2")])
def test_new_libsvm_rows_may_lack_the_first_and_last_features(features):
    found = rows("1\n0 1:7\n", features).X
    np.testing.assert_array_equal(found, [[0, 0, 0], [7 * (name == "x1") for name in features]])


def test_arff_may_be_sparse_and_hold_strings_and_dates():
    attributes = ["'my id' string", "day\tdate 'yyyy-MM-dd'", "n integer", "k{a,'é, b'}"]
    content = arff("p,2024-01-02,1.5,a", "{0 q, 3 'é, b'}", "r,?,?,a", attributes=attributes)
    grid = grid_of(content)
    assert grid.names == ["my id", "day", "n", "k"]
    assert grid.texts(2) == ["1.5", "0", ""]
    assert grid.texts(3) == ["a", "é, b", "a"]


@pytest.mark.usefixtures("in_process")
def test_value_labels_name_the_classes_and_leave_the_numbers():
    labels = {"kind": {1: "oak", 2: "elm"}, "length": {5.1: "usual"}}
    frame = TABLE.with_columns(kind=pl.Series(CODES))
    content = by_readstat(pyreadstat.write_sav, frame, variable_value_labels=labels)
    assert_is_the_clean_table(read(content))
    assert grid_of(content).nominal == {2}
    assert labels_of(read(content, label="kind", missing_values="2"))[-1] is None


def test_formats_declare_their_nominal_columns():
    parquet = saved(TABLE.cast({"kind": pl.Categorical}).write_parquet)
    for content in (parquet, FILES["arff"], FILES["orange"], orange("c,c,oak elm", "")):
        assert grid_of(content).nominal == {2}


def test_oranges_flags_are_declared():
    grid = grid_of(orange("continuous,,discrete", "meta,unit=mm,class"))
    assert (grid.height, grid.label, grid.left_out) == (6, 2, {0})


def test_rows_of_letters_are_not_oranges():
    assert grid_of(text("p,q", "c,t", "c,c", "t,c", "a,g")).height >= 4


@pytest.mark.usefixtures("in_process")
def test_matlabs_variables_are_found_by_their_shapes():
    assert_is_the_clean_table(read(mat(meas=X, trees=KINDS, seed=7)))
    assert_is_the_clean_table(read(mat(X=scipy.sparse.csc_array(X.T), Y=KINDS)))
    assert refusal(mat(train=X, test=X + 1)).code == "ambiguous_sheet"
    assert_is_the_clean_table(read(mat(train=X, test=X + 1, y=KINDS), sheet="train"))
    assert refusal(mat(X=X, y=np.eye(6))).code == "ambiguous_label"
    assert refusal(mat(trees={"X": X})).code == "unknown_format"


def spectra(second_row):
    values = np.random.default_rng(0).random((12, 10)).round(3)
    body = (",".join([KINDS[i % 6], *map(str, row)]) for i, row in enumerate(values))
    return text(",".join(["class", *map(str, range(900, 910))]), second_row, *body)


def test_a_second_axis_is_no_sample_but_a_rising_spectrum_is():
    axis = read(spectra(",".join(["wavenumber", *(f"{1e7 / nm:.1f}" for nm in range(900, 910))])))
    assert axis.sample.classes == ("elm", "oak")
    assert "row 2" in " ".join(axis.warnings)
    rising = read(spectra(",".join(["ash", *(f"0.{j}5" for j in range(10))])))
    assert len(rising.sample.X) == 13


def test_lines_that_are_each_one_quoted_cell_are_explained():
    assert refusal(text(*(f'"{line}"' for line in [HEADER, *LINES]))).code == "quoted_lines"
    assert rows(text('"1,5"', '"2,25"'), ("a",), delimiter="comma").X.tolist() == [[1.5], [2.25]]


@pytest.mark.parametrize(("page", "word"), [("gbk", "类别"), ("cp932", "、松"), ("cp1251", "дуб")])
def test_a_code_page_that_fits_is_offered(page, word):
    content = CLEAN.replace("oak", word).encode(page)
    try:
        message = read(content).warnings[0]
    except InvalidInput as error:
        message = error.detail
    assert "`encoding`" in message
    assert f"`{page}`" in message
    assert "`cp1252`" not in message
    assert word in read(content, encoding=page).sample.classes


def test_a_refusal_that_shows_garbled_names_offers_code_pages():
    content = CLEAN.replace("kind", "类别").encode("gbk")
    assert "`gbk`" in refusal(content, label="类别").detail


def test_oranges_flags_are_heeded_unless_fields_say_otherwise():
    content = text("a\tb\tclass\tk", "c\tc\td\td", "\ti\tm\tclass")
    content += text(*(f"{a}\t{b}\t{i % 2}\t{k}" for i, (a, b, k) in enumerate(TABLE.rows())))
    table = read(content)
    assert (table.label, table.sample.features) == ("k", ("a",))
    table = read(content, label="class", features="b")
    assert (table.label, table.sample.features) == ("class", ("b",))


def test_libsvm_rows_to_score_may_lack_the_last_features():
    assert read(LIBSVM, like=JobColumns(("x1", "x2", "x3"), "y")).sample.X.shape == (6, 3)

"""Dialects, headers, and the spelling of numbers."""

import numpy as np
import pytest

from fisherlens.core.errors import InvalidInput
from fisherlens.tables.formats import text as text_format
from fisherlens.tables.table import JobColumns
from tests.tables.dialects import random_file
from tests.tables.files import (
    CLEAN,
    HEADER,
    LINES,
    X,
    assert_is_the_clean_table,
    labels_of,
    read,
    refusal,
    text,
)


@pytest.mark.parametrize("seed", range(120))
def test_a_table_in_a_random_dialect_comes_back(seed):
    written = random_file(seed)
    table = read(written.content, label=written.label)
    np.testing.assert_array_equal(table.sample.X, written.X)
    assert table.sample.X.flags.c_contiguous
    assert labels_of(table) == written.labels
    assert table.sample.features == written.features


SAVED = {
    "title": text("Leaves of 2024,,", ",,", HEADER, *LINES),
    "comments": text(
        "# by the lab, in May", "# version 2", HEADER, *LINES[:2], "# moved", *LINES[2:]
    ),
    "long preamble": text(*["# a note"] * 400) + CLEAN,
    "delimiter line": "sep=;\n" + CLEAN.replace(",", ";"),
    "units": text(HEADER, "cm,cm,", *LINES),
    "dashes": text(HEADER, "-,-,-", *LINES),
    "groups": text("Size,Size,Tree", HEADER, *LINES),
    "blank rows": text(HEADER, "", *LINES[:3], ",,", "  ", *LINES[3:], ",,"),
    "total": text("no," + HEADER, *(f"r{i},{x}" for i, x in enumerate(LINES)), "Total,33.5,17.8,"),
    "footnote": text(HEADER, *LINES, "", "Measured in the field", "Source: us,,"),
    "numpy": "# " + CLEAN.replace(",", " "),
    "aligned": text(
        *(" " * i + x.replace(",", " " * i) for i, x in enumerate([HEADER, *LINES], 1))
    ),
    "doubled tabs": CLEAN.replace(",", "\t").replace("4.7\t", "4.7\t\t"),
    "row names of R": text(HEADER, *(f'"{i}",{line}' for i, line in enumerate(LINES))),
    "repeated rows of R": text(
        HEADER, *(f"{i // 2}{'.1' * (i % 2)},{line}" for i, line in enumerate(LINES))
    ),
    "statistics": text(HEADER, *LINES, ",,", "5.6,3,Mean", "0.9,0.4,Std. dev."),
    "stray quotes": text(
        "note," + HEADER,
        *(f"{a},{b}" for a, b in zip(["", '"a', "", "", 'b"', ""], LINES, strict=True)),
    ),
    "index of pandas": text("," + HEADER, *(f"{i},{line}" for i, line in enumerate(LINES))),
    "quoted decimal commas": text(
        HEADER, *('"{}","{}",{}'.format(*x.split(",")).replace(".", ",") for x in LINES)
    ),
    "spelling": CLEAN.replace("5.1", "+51E-1").replace("4.9", "\uff14.9").replace("elm", " elm "),
}


@pytest.mark.parametrize("way", SAVED)
def test_ways_of_saving_give_the_same_table(way):
    table = read(SAVED[way])
    assert_is_the_clean_table(table)
    assert table.sample.features == ("length", "width")


def test_columns_without_a_header_are_named_by_position():
    table = read(text("Leaves", *LINES))
    assert_is_the_clean_table(table)
    assert (table.sample.features, table.label) == (("1", "2"), "3")


@pytest.mark.parametrize("first", ["5.1,3.5,ash", "5.1,3.5, oak", "5.1,,oak"])
def test_an_unusual_first_row_is_still_data(first):
    table = read(text(first, *LINES, *LINES), missing="impute")
    assert len(table.sample.X) == 13


@pytest.mark.parametrize("header", ["400,410,label", "0,1,class"])
def test_names_may_be_numbers(header):
    table = read(text(header, *LINES))
    assert_is_the_clean_table(table)
    assert "header=false" in table.warnings[0]


def test_the_default_names_of_pandas_are_a_header():
    assert read(text("0,1,2", *LINES).replace("oak", "0").replace("elm", "1")).label == "2"


@pytest.mark.parametrize(
    "lines", [("0,1,2", "77,80,1", "88,30,1", "76,233,2"), ("0,1,t", "0.1,0.3,1", "0.2,0.7,2")]
)
def test_a_few_default_names_are_a_header_over_unlike_numbers(lines):
    assert read(text(*lines), label=3).sample.features == ("0", "1")


def test_classes_may_be_named_as_statistics():
    assert len(read(text(HEADER, *["1,2,mean", "3,5,max"] * 3), label="kind").sample.X) == 6


def test_a_point_that_may_separate_thousands_is_asked_about():
    content = text("a;b;label", "2.264;3;p", "606;5;p", "2.999;6;q", "1.500;2;q")
    assert "'2.264' in row 2, column 1" in refusal(content).detail
    assert read(content, decimal="comma").sample.X[0, 0] == 2264
    for clear in ("6.060", "6.5"):
        assert read(content.replace("606", clear)).sample.X[0, 0] == 2.264


def test_a_first_row_that_could_be_either_is_asked_about():
    content = text("7,3,kind", *LINES)
    assert refusal(content).code == "ambiguous_header"
    assert_is_the_clean_table(read(content, header=True))
    assert len(read(content, header=False, label=3).sample.X) == 7


def test_repeated_names_get_a_suffix():
    content = text("a,a,a_2,kind", *(f"1.5,{line}" for line in LINES))
    assert read(content).sample.features == ("a", "a_3", "a_2")


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234.5", "1,234", "12"], [1234.5, 1234, 12]),
        (["1.234,5", "1.234", "12"], [1234.5, 1234, 12]),
        (["1\xa0234,5", "\u22120,5", "12"], [1234.5, -0.5, 12]),
        (["$5.5", "12%", ".25"], [5.5, 12, 0.25]),
    ],
)
def test_clear_cells_settle_how_numbers_are_written(cells, numbers):
    table = read(text("a;label", *(f"{cell};k" for cell in cells)), delimiter="semicolon")
    assert table.sample.X[:, 0].tolist() == numbers


def test_a_number_that_reads_both_ways_is_asked_about():
    content = text("a;b;label", "7;3;p", "1,234;5;p", "2,500;6;q", "9;2;q")
    assert "row 3, column 'a' may be 1.234 or 1234" in refusal(content).detail
    assert read(content, decimal="comma").sample.X[1, 0] == 1.234
    assert read(content, decimal="point").sample.X[1, 0] == 1234


@pytest.mark.parametrize(
    "cell", ["12..5", "1O.2", "about 5", "<0.1", "4.7 cm", '"4,7"', "inf", "1e999"]
)
def test_a_bad_cell_is_refused_with_its_place(cell):
    assert "row 4, column 'length'" in refusal(CLEAN.replace("4.7", cell)).detail


def test_a_first_row_of_words_is_not_taken_for_units_if_it_has_a_label():
    assert "row 2, column 'length'" in refusal(text(HEADER, "long,wide,oak", *LINES)).detail


@pytest.mark.parametrize("row", ["4.7,3.2", "4.7,3.2,oak,1", "4"])
def test_a_ragged_row_is_refused_with_its_number(row):
    error = refusal(CLEAN.replace(LINES[2], row))
    assert (error.code, "row 4" in error.detail) == ("ragged_row", True)


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b"", "empty_table"),
        ("\n \n", "empty_table"),
        (HEADER, "empty_table"),
        (CLEAN[:-2], "damaged_file"),
        (CLEAN[:-7], "ragged_row"),
        (CLEAN.replace("3.2,oak", '3.2,"oak'), "unclosed_quote"),
        (bytes(range(256)) * 9, "unknown_format"),
        ('{"X": [[1, 2], [3, 4]]}', "unknown_format"),
        ("Dear all,\nthe table will follow.\n", "empty_table"),
    ],
)
def test_what_is_not_a_whole_table_is_refused(content, code):
    assert refusal(content).code == code


def test_another_code_page_is_read_when_named():
    content = CLEAN.replace("oak", "дуб").encode("cp1251")
    assert "`encoding`" in read(content).warnings[0]
    assert "дуб" in read(content, encoding="cp1251").sample.classes
    assert refusal(content, encoding="utf-8").code == "unknown_encoding"
    assert refusal(content, encoding="zlib").code == "invalid_option"


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(text_format, "_BLOCK", 300)
    monkeypatch.setattr(text_format, "_HEAD", 100)
    monkeypatch.setattr(text_format, "_TYPED_BLOCK", 400)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("label_last", [True, False])
@pytest.mark.parametrize(
    "late",
    [
        *("007,1,2,p", "7,,2,p", "7,NA,2,p", "7,nan,2,p", "7,inf,2,p", "7, 1 ,2,p", "7,1e3,+2,p"),
        *("7,1,2,", "7,1,2,NA", "7,1,2, p ", "7,1,2,3", '7,"1",2,"p"', '7,"1,5",2,p', "7,1%,2,p"),
        *('7,1,2,"p\nq"', '7,1,2,p"q', "7,1,p", "7,1,2,3,p", "7,1,2,p,", "7,1O,2,p", "7,1 2,2,p"),
        *("", ",,,", "# note", "id,a,b,label", "7,0x1,2,p", "7,1_0,2,p", "7,1.,.2,p", '7,"",2,p'),
    ],
)
def test_reading_by_typed_columns_changes_nothing(monkeypatch, late, label_last):
    rows = [f"{n},{n % 7}.5,{n % 5},{'pq'[n % 2]}" for n in range(100, 300)]
    lines = ["id,a,b,label", *rows[:150], late, *rows[150:]]
    content = text(*(line if label_last else ",".join(line.split(",")[::-1]) for line in lines))

    def outcome():
        try:
            table = read(content)
        except InvalidInput as error:
            return error.detail
        sample = table.sample
        return sample.X.tolist(), sample.y.tolist(), sample.classes, table.ids, table.warnings

    quick = outcome()
    monkeypatch.setattr(text_format, "_MOST_TYPED_COLUMNS", 0)
    assert quick == outcome()


@pytest.mark.usefixtures("small_blocks")
def test_blocks_may_end_anywhere():
    lines = [line.replace("oak", '"red\noak, old"') for line in LINES] + LINES * 9 + [""]
    table = read(text(HEADER, *lines * 20))
    np.testing.assert_array_equal(table.sample.X, np.tile(X, (200, 1)))
    assert table.sample.classes == ("elm", "oak", "red\noak, old")


@pytest.mark.usefixtures("small_blocks")
def test_late_blocks_keep_row_numbers_and_the_decimal_mark():
    whole = ["a;b;label", *["1;20;p", "3;40;q"] * 200]
    assert read(text(*whole, "1,5;2;p")).sample.X[-1, 0] == 1.5
    assert "row 402, column 'b'" in refusal(text(*whole, "1;x;p")).detail
    assert "row 402" in refusal(text(*whole, "1;2;p;4", "1;p")).detail
    assert refusal(text(whole[0], "1.234;2;p", *whole[1:], "1,5;2;p")).code == "ambiguous_number"


@pytest.mark.usefixtures("small_blocks")
def test_a_late_block_keeps_a_labels_zero_and_takes_the_jobs_mark():
    whole = ["a;b;label", *["1;20;1", "3;40;2"] * 200]
    assert read(text(*whole, "1;2;2.1", "1;2;2.10")).sample.classes == ("1", "2", "2.1", "2.10")
    like = JobColumns(("a", "b"), "label", "comma")
    assert read(text(*whole, "1.500;2;1"), like=like).sample.X[-1, 0] == 1500
    assert read(text(*whole, "1.5;2;1"), like=like).sample.X[-1, 0] == 1.5


@pytest.mark.usefixtures("small_blocks")
def test_three_decimals_after_a_space_are_not_thousands():
    table = read(text("label, a", *["p, 1.234", "q, 5.678"] * 20))
    assert table.sample.X[-2:, 0].tolist() == [1.234, 5.678]

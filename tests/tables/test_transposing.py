"""Samples in columns, and labels in a file of their own."""

import pytest

from tests.tables.files import LINES, assert_is_the_clean_table, labels_of, read, refusal, text

IDS, LENGTHS, WIDTHS, KINDS = (
    ",".join(row)
    for row in zip(
        ["gene", "length", "width", "class"],
        *([f"s{i}", *line.split(",")] for i, line in enumerate(LINES)),
        strict=True,
    )
)
LABELS = text("sample,kind", *(f"s{i},{LINES[i][-3:]}" for i in (5, 3, 1, 0, 2, 4)), "s9,ash")


@pytest.mark.parametrize(
    "rows",
    [
        (IDS, KINDS, LENGTHS, WIDTHS),
        (IDS, LENGTHS, WIDTHS, KINDS),
        (KINDS, LENGTHS, WIDTHS),
        ("#1.2", "3,6", IDS, LENGTHS, WIDTHS, KINDS),
        (LENGTHS, WIDTHS, KINDS),
    ],
)
def test_the_label_is_a_row(rows):
    table = read(text(*rows), transpose=True, label="class")
    assert_is_the_clean_table(table)
    assert table.sample.features == ("length", "width")


def test_labels_are_joined_by_id():
    table = read(text(IDS, LENGTHS, WIDTHS), transpose=True, labels=LABELS)
    assert_is_the_clean_table(table)
    assert (table.ids[0], table.sample.classes) == ("s0", ("elm", "oak"))


def test_a_bad_cell_is_placed_as_the_file_has_it():
    content = text(IDS, LENGTHS, WIDTHS.replace("3.2", "3..2"), KINDS)
    assert "column 4, row 'width'" in refusal(content, transpose=True).detail


def test_a_sample_that_the_labels_lack_is_unlabelled():
    content = text("id,a", "001,0.5", "002,0.7", "003,0.1", "004,0.2")
    table = read(content, labels=text("id,kind", "2,b", "1,a", "4,b"))
    assert labels_of(table) == ["a", "b", None, "b"]


@pytest.mark.parametrize("labels", [text("id,kind", "t0,oak", "t1,elm"), LABELS + "s0,elm\n"])
def test_labels_that_do_not_match_are_refused(labels):
    error = refusal(text(IDS, LENGTHS, WIDTHS), transpose=True, labels=labels)
    assert error.code == "unmatched_labels"


def test_a_row_of_labels_suggests_transposing():
    assert "transpose=true" in refusal(text(IDS, LENGTHS, WIDTHS, KINDS)).detail


def test_the_names_of_the_rows_may_come_last():
    content = "s1,s2,s3,s4,gene\n1.5,2.5,3.5,4.5,TP53\n4.5,1.5,2.5,0.5,MYC\np,q,p,q,label\n"
    table = read(content, transpose=True)
    assert (table.sample.features, table.label) == (("TP53", "MYC"), "label")

"""New rows are never skipped: each gets its own place in the reply, or a refusal that names it."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from fisherlens.core.data.inputs import numbered_features
from fisherlens.core.data.sample import GapRule
from fisherlens.core.errors import InvalidInput
from fisherlens.tables.options import parse_read_options
from fisherlens.tables.reading import read_rows
from fisherlens.tables.table import JobColumns
from fisherlens.tables.writing import csv_pieces
from tests.tables.files import LIMITS, as_file, rows, text

NAN = np.nan
# Cells that the rules for units, remarks, totals and headers look for.
ODD = ["", "", "NA", "bdl", "mm", "#2", "# note", "Pinus nigra", "Total", "Mean", "by: me", "-"]
# A row, unless it is the columns or the whole file that is in doubt.
NAMES_THE_CAUSE = r"[Rr]ow \d|no names to match|`delimiter`|The file is empty"


def odd_file(generator):
    """Its text, the job's features, and the numbers that the rows hold."""
    d = int(generator.integers(2, 6))
    names = [f"band{j}" for j in range(d)]
    features = [names, [f"x{j + 1}" for j in range(d)], [str(j + 1) for j in range(d)]]
    has_note = generator.random() < 0.5
    table = []
    for _ in range(generator.integers(1, 9)):
        cells = [str(value) for value in generator.normal(size=d).round(2)]
        kind = generator.choice(["plain", "gaps", "odd", "one odd", "counting"])
        if kind == "gaps":
            cells = [str(generator.choice(["", "NA"]))] * d
        elif kind == "odd":
            cells = [str(generator.choice(ODD))] * d
        elif kind == "one odd":
            cells = [str(generator.choice(ODD)), *generator.choice([*cells, "", ""], d - 1)]
        elif kind == "counting":
            cells = [str(j + 1) for j in range(d)]
        table.append(cells + [str(generator.choice(ODD))] * has_note)
    header = [names + ["note"] * has_note] * int(generator.random() < 0.7)
    content = text(*(",".join(cells) for cells in header + table))
    numbers = [[_number(cell) for cell in cells[:d]] for cells in table]
    return content, features[generator.integers(3)], numbers


def _number(cell):
    return float(cell) if re.fullmatch(r"-?\d[\d.]*", cell) else NAN


def complete(X):
    """A row with a gap gets no answer, wherever the gap is."""
    return np.where(np.isnan(X).any(axis=1, keepdims=True), NAN, X)


def test_rows_out_equal_rows_in_or_the_refusal_names_a_row():
    generator = np.random.default_rng(0)
    answered = 0
    for _ in range(1500):
        content, features, numbers = odd_file(generator)
        try:
            found = rows(content, features, delimiter="comma")
        except InvalidInput as error:
            refusal = error
        else:
            assert_array_equal(complete(found.X), complete(numbers), content)
            answered += 1
            continue
        assert re.search(NAMES_THE_CAUSE, refusal.detail), content
    assert answered > 300


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("a,b\nbdl,bdl\n4,0\n0,4\n4,0", 2),
        ("a,b\nmm,mm\n4,0\n0,4", 2),
        ("a,b\n4,0\n# checked\n0,4", 3),
        ("a,b\n4,0\n0,4\nSource: the field book", 4),
        ("bdl,bdl\n4,0\n0,4", 1),
        ("<0.1,<0.2\n4,0\n0,4", 1),
        ("Plot 7,,\ns1,4,0\ns2,0,4", 1),
    ],
)
@pytest.mark.parametrize("features", [("a", "b"), ("x1", "x2")])
def test_units_and_remarks_are_refused_by_row(content, line, features):
    with pytest.raises(InvalidInput, match=f"[Rr]ow {line}"):
        rows(content, features)


@pytest.mark.parametrize(
    ("content", "count"),
    [
        ("a,b,note\n4,0,x\n,,Pinus nigra\n0,4,x", 3),
        ("id,a,b\n#1,4,0\n#2,,\n#3,0,4", 3),
        ("site,a,b\np,4,0\nq,0,4\nr,2,2\nMean,2,2", 4),
        ("Plot 7\n# by hand\na,b\n4,0\n\n0,4\n\n", 2),
        ("# by hand\n4,0\n0,4", 2),
        ("Plot 7\n4,0\n0,4", 2),
        ("s1,4,", 1),
    ],
)
def test_rows_that_look_like_remarks_keep_their_place(content, count):
    assert len(rows(content, ("a", "b")).X) == count


def test_a_blank_line_in_a_table_of_one_column_is_asked_about():
    with pytest.raises(InvalidInput, match="Row 3 is blank"):
        rows("a\n1.5\n\n2\n", ("a",))
    assert_array_equal(rows('a\n1.5\n""\n2\n\n', ("a",)).X, [[1.5], [NAN], [2]])


def test_a_first_row_that_counts_is_a_header_only_when_told_or_beyond_chance():
    def counting(d):
        return text(",".join(map(str, range(d))), ",".join(["0.5"] * d)), numbered_features(d)

    with pytest.raises(InvalidInput, match="Row 1 may be data"):
        rows(*counting(5))
    assert len(rows(*counting(5), header=True).X) == len(rows(*counting(30)).X) == 1
    assert len(rows(*counting(5), header=False).X) == 2


def test_an_empty_sample_of_a_transposed_file_keeps_its_place():
    found = rows("gene,s1,s2,s3\na,1,,3\nb,4,,6", ("a", "b"), transpose=True)
    assert_array_equal(found.X, [[1, 4], [NAN, NAN], [3, 6]])
    assert found.ids == ["s1", "s2", "s3"]


@pytest.mark.parametrize("cells", [("bdl", "bdl"), ("<0.1", "<0.2")])
def test_a_transposed_sample_of_words_is_refused(cells):
    with pytest.raises(InvalidInput, match="column 3"):
        rows("g,s1,s2,s3\na,4,{},0\nb,0,{},4".format(*cells), ("a", "b"), transpose=True)


def test_a_stray_delimiter_is_not_imputed_as_a_feature():
    like = JobColumns(("a", "b"), gaps=GapRule(impute=True))
    with pytest.raises(InvalidInput, match="no names to match"):
        read_rows(as_file("bdl,4,"), like, parse_read_options({"header": False}), LIMITS)


def test_a_row_with_no_answer_is_no_blank_line():
    written = b"".join(csv_pieces({"component_1": np.array([1.5, NAN, 2])}))
    assert len(pd.read_csv(as_file(written))) == 3

"""Which column is the label, and which are features."""

import numpy as np
import pytest

from fisherlens.core.errors import InvalidInput
from fisherlens.tables.options import parse_read_options
from tests.tables.files import CLEAN, from_columns, labels_of, read, refusal, text

N = 40
RNG = np.random.default_rng(0)
SIZE = RNG.normal(size=N).round(3)
KIND = ["oak", "elm"] * (N // 2)
FLAG = [0, 0, 1, 1] * (N // 4)
WHOLE = RNG.choice(5000, N, replace=False)


def test_the_field_wins_by_name_or_position():
    content = from_columns(size=SIZE, flag=FLAG, label=KIND)
    for field in (" FLAG ", 2):
        table = read(content, label=field)
        assert (table.label, table.label_guessed) == ("flag", False)
    assert read(content, label="none").sample.classes == ()
    assert "'size', 'flag', 'label'" in refusal(content, label="colour").detail


def test_a_usual_name_wins_over_other_candidates():
    assert read(from_columns(size=SIZE, flag=FLAG, Class=KIND)).label == "Class"


@pytest.mark.parametrize("columns", [{"y": SIZE}, {"target": WHOLE}, {"x": WHOLE, "y": WHOLE % 30}])
def test_a_usual_name_on_a_measurement_stays_a_feature(columns):
    table = read(from_columns(**columns, kind=KIND))
    assert (table.label, table.sample.features) == ("kind", tuple(columns))


def test_a_guess_from_values_alone_is_announced():
    table = read(CLEAN)
    assert table.label_guessed
    assert "'kind' was taken as the label" in table.warnings[0]


@pytest.mark.parametrize("names", [("sex", "outcome"), ("class", "species")])
def test_several_candidates_are_listed(names):
    error = refusal(from_columns(size=SIZE, **dict(zip(names, (KIND, FLAG), strict=True))))
    assert error.code == "ambiguous_label"
    assert all(repr(name) in error.detail for name in names)


def test_no_candidate_means_unlabelled():
    table = read(from_columns(size=SIZE, mass=WHOLE))
    assert (table.label, set(table.sample.y)) == (None, {-1})
    assert "`label`" in table.warnings[0]


@pytest.mark.parametrize("ids", [WHOLE, [f"s{i}" for i in range(N)]])
def test_a_label_that_is_an_id_is_refused(ids):
    assert "an id" in refusal(from_columns(size=SIZE, code=ids), label="code").detail
    assert refusal(from_columns(size=SIZE, label=ids)).code == "label_is_id"


def test_one_class_is_left_for_the_fit_to_refuse():
    assert read(from_columns(size=SIZE, label=["oak"] * N)).sample.classes == ("oak",)


def test_labels_are_trimmed_and_numbers_have_one_spelling():
    table = read(
        from_columns(size=SIZE, label=["1", "1.0", " 10", "2 ", "none", "10%", "NA", ""] * 5)
    )
    assert table.sample.classes == ("1", "2", "10", "10%", "none")
    assert labels_of(table)[6:8] == [None, None]


def test_labels_that_differ_by_case_stay_apart_and_are_named():
    table = read(from_columns(size=SIZE, label=["a", "A", "b", "c"] * 10))
    assert table.sample.classes == ("A", "a", "b", "c")
    assert "'A', 'a'" in table.warnings[0]


@pytest.mark.parametrize(
    ("columns", "reason"),
    [
        ({"patientID": WHOLE // 900}, "an id"),
        ({"Sample code number": WHOLE}, "an id"),
        ({"Unnamed: 0": WHOLE}, "an id"),
        ({"n": range(5, N + 5)}, "a row counter"),
        ({"n": RNG.permutation(N)}, "a row counter"),
        ({"Longitude": SIZE + 5, "Latitude": SIZE + 50}, "a map coordinate"),
        ({"x": SIZE + 5e5, "y": SIZE + 4e6}, "a map coordinate"),
        ({"seen": ["31.01.2024", "2024-02-01"] * 20}, "a date or time"),
        ({"timestamp": WHOLE + 1.7e9}, "a date or time"),
        ({"age": ["10-19", "10-19", "20-29", "20-29"] * 10}, "text"),
        ({"POINT_X": SIZE, "POINT_Y": SIZE}, "a map coordinate"),
        ({"centroid_lon (°E)": SIZE, "Latitude_N": SIZE}, "a map coordinate"),
        ({"X": SIZE / 7 + 2, "Y": SIZE / 7 + 45}, "a map coordinate"),
        ({"FIELDID": WHOLE // 900, "OBJECTID_1": WHOLE}, "an id"),
        ({"acquired": [20240131, 20231201] * 20}, "a date or time"),
        ({"classvalue": [7, 3] * 20, "kind_n": [1, 2] * 20}, "the label in another form"),
        ({"spare": [""] * N}, "empty"),
        ({"target": [0, 1] * 20}, "the label in another form"),
    ],
)
def test_what_is_not_a_measurement_is_left_out(columns, reason):
    content = from_columns(**columns, size=SIZE, kind=KIND)
    table = read(content, label="kind")
    assert table.sample.features == ("size",)
    assert table.ignored_columns == [(name, reason) for name in columns]


@pytest.mark.parametrize(
    "columns",
    [
        {"acid": WHOLE, "ID1": WHOLE, "NO": WHOLE, "index": WHOLE},
        {"ID": SIZE + 9},
        {"area": np.sort(WHOLE)},
        {"x": SIZE, "y": SIZE, "z": SIZE},
        {"long": SIZE, "wide": SIZE},
        {"heading date": WHOLE % 365, "time": WHOLE},
        {"constant": [7] * N},
        {"legs": [4, 6] * 20, "code": FLAG},
        {"x": SIZE / 10 + 2, "y": (SIZE / 10 + 45).round(2)},
        {"population": WHOLE + 20_000_000},
    ],
)
def test_measurements_are_kept_whatever_they_are_called(columns):
    table = read(from_columns(**columns, size=SIZE, label=KIND))
    assert table.sample.features == (*columns, "size")


@pytest.mark.parametrize(
    "names", [np.arange(N) // 2, [f"{i // 2}{'.1' * (i % 2)}" for i in range(N)]]
)
def test_row_names_may_repeat(names):
    content = from_columns(**{"": names}, index=WHOLE, size=SIZE, label=KIND)
    assert read(content).sample.features == ("size",)
    assert read(from_columns(size=SIZE, label=KIND, **{"": names})).sample.features == ("size",)


def test_an_unnamed_last_column_may_be_a_measurement_or_the_label():
    assert read(from_columns(a=WHOLE, label=KIND, **{"": SIZE})).sample.features == ("a", "3")
    assert read(from_columns(a=WHOLE, b=SIZE, **{"": FLAG})).label == "3"


def test_the_header_of_a_transposed_table_is_no_feature():
    content = "gene,1,1,2,2\nTP53,1.5,2.5,3.5,4.5\nMYC,4.5,1.5,2.5,0.5\nlabel,p,q,p,q\n"
    assert read(content, transpose=True, header=True).sample.features == ("TP53", "MYC")


def test_a_northing_is_not_the_label():
    table = read(from_columns(size=SIZE, x=WHOLE + 500_000, y=np.add(FLAG, 4_100_000)))
    assert (table.label, table.sample.features) == (None, ("size",))


CODES = ["1.1", "1.10", "1.2", "1.0", "1"] * 8


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("way", ["column", "row", "header", "second file"])
def test_the_last_zeros_of_a_fraction_tell_codes_apart(way, mark):
    ids, sizes = [f"s{i}" for i in range(N)], ["1.10", *SIZE[1:]]
    lines = from_columns(id=ids, size=sizes, mass=SIZE, label=CODES).splitlines()
    cells = np.array([line.replace(",", ";").replace(".", mark).split(";") for line in lines])

    def written(cells):
        return text(*map(";".join, cells))

    if way == "second file":
        table = read(written(cells[:, :3]), labels=written(cells[:, [0, 3]]))
    elif way == "column":
        table = read(written(cells))
    else:
        turned = cells.T if way == "row" else cells.T[[3, 1, 2]]
        table = read(written(turned), transpose=True)
    assert table.sample.classes == ("1", "1.1", "1.10", "1.2")
    assert labels_of(table)[:5] == ["1.1", "1.10", "1.2", "1", "1"]
    assert table.sample.X[:2, 0].tolist() == [1.1, SIZE[1]]
    assert "'1.1', '1.10'" in table.warnings[-1]


def test_coordinates_are_features_when_there_is_no_other():
    assert read(from_columns(lon=SIZE, lat=SIZE, label=KIND)).sample.features == ("lon", "lat")


def test_long_serial_numbers_are_ids_without_a_header():
    content = from_columns(a=WHOLE + 840_000, b=KIND, c=SIZE).split("\n", 1)[1]
    assert read(content).sample.features == ("3",)


def test_a_column_of_quantities_is_not_passed_over_as_text():
    content = from_columns(mass=[f"{x} kg" for x in SIZE], size=SIZE, label=KIND)
    assert "row 2, column 'mass'" in refusal(content).detail


def test_ids_come_back_as_written():
    ids = [f"00{i}9007199254740993" for i in range(N)]
    assert read(from_columns(size=SIZE, id=ids, label=KIND)).ids == ids


def test_features_and_ignore_override():
    content = from_columns(id=range(N), a=SIZE, b=-SIZE, c=WHOLE, label=KIND)
    table = read(content, features="c, ID")
    np.testing.assert_array_equal(table.sample.X, np.c_[WHOLE, range(N)])
    assert read(content, ignore="2-3").sample.features == ("c",)
    assert read(content, ignore=["a", 4]).sample.features == ("b",)


def test_weights_and_groups_are_not_features():
    content = from_columns(size=SIZE, w=FLAG, plot=["p", "q", "p", ""] * 10, kind=KIND)
    sample = read(content, weight="w", group="plot").sample
    assert (sample.features, sample.weights.tolist()) == (("size",), FLAG)
    assert sample.groups[:8].tolist() == [0, 1, 0, 2, 0, 1, 0, 3]
    assert refusal(content, weight="size", label="kind").code == "invalid_weight"


@pytest.mark.parametrize(
    ("field", "value"), [("lable", "a"), ("missing", "zero"), ("transpose", "7")]
)
def test_a_bad_field_is_refused_by_name(field, value):
    with pytest.raises(InvalidInput, match=field):
        parse_read_options({field: value})

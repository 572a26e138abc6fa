"""An id that repeats keeps its rows in one fold, unless the user says otherwise."""

import io

import numpy as np
import polars as pl
import pytest

from fisherlens.core.fitting import fit_sample
from fisherlens.core.methods.registry import parse_options
from tests.tables.files import from_columns, read, text

N = 60
RNG = np.random.default_rng(0)
PERSON = np.arange(N) // 5
PATIENT = [f"P{i}" for i in PERSON]
SAMPLE = [f"s{i}" for i in range(N)]
KIND = np.array(["ill", "well"])[PERSON % 2]
SIZE = RNG.normal(size=N).round(3)


def table_with(fields=None, **ids):
    return read(from_columns(**ids, size=SIZE, label=KIND), **fields or {})


def assert_grouped_by_person(table):
    assert table.sample.groups.tolist() == PERSON.tolist()


def test_replicates_of_noise_no_longer_look_perfect():
    person = np.arange(60).repeat(3)
    generator = np.random.default_rng(0)
    X = generator.normal(size=(60, 100))[person] + generator.normal(0, 0.2, (180, 100))
    taxa = {f"t{j}": column for j, column in enumerate(X.T)}
    content = from_columns(patient=person, **taxa, label=person % 2)

    def error(**fields):
        sample = read(content, **fields).sample
        return fit_sample(sample, parse_options("lda", {})).result.validation.error

    assert error() > 0.3
    assert error(group="none") < 0.15


@pytest.mark.parametrize(
    "ids",
    [
        {"patient": PATIENT},
        {"subject_id": PERSON},
        {"id": [f"{i}9007199254740993" if i else 0 for i in PERSON]},
        {"id": [f"900719925474099300{i:02}" for i in PERSON]},
        {"mouse": PATIENT},
        {"MRN": 4_400_000 + PERSON * 613},
    ],
)
def test_an_id_that_repeats_is_the_group_and_the_warning_says_how_to_turn_it_off(ids):
    table = table_with(**ids)
    assert_grouped_by_person(table)
    assert [table.group] == list(ids)
    assert "`group=none`" in table.group_warning


def test_a_parquet_file_is_grouped_too():
    file = io.BytesIO()
    pl.DataFrame({"patient": PERSON, "size": SIZE, "label": KIND}).write_parquet(file)
    assert_grouped_by_person(read(file.getvalue()))


def test_none_turns_it_off_and_a_column_of_that_name_goes_by_its_position():
    ids = {"patient": PATIENT, "none": ["p", "q", "r"] * 20}
    table = table_with({"group": "None"}, **ids)
    assert (table.sample.groups, table.group_keys, table.group_warning) == (None, None, None)
    assert table_with({"group": "2"}, **ids).group == "none"


def test_an_ignored_id_still_groups_but_one_that_is_a_feature_does_not():
    assert_grouped_by_person(table_with({"ignore": "id"}, id=PERSON))
    assert_grouped_by_person(table_with({"features": "size"}, id=PERSON))
    assert table_with({"features": "id,size"}, id=PERSON).group is None


@pytest.mark.parametrize(
    "other",
    [
        SAMPLE,
        ["s1", *SAMPLE[1:]],
        np.arange(N) % 5,
        PERSON * 2 + np.arange(N) % 2,
        PERSON // 4,
        PERSON % 2,
    ],
    ids=["unique", "one slip", "visits", "samples", "three sites", "the label"],
)
def test_of_several_ids_the_subjects_is_chosen(other):
    assert table_with(other_id=other, patient=PATIENT).group == "patient"
    assert table_with(patient=PATIENT, other_id=other).group == "patient"


def test_an_id_that_renames_the_label_is_no_group_and_the_warning_says_so():
    table = table_with(subject=PERSON % 2)
    assert table.sample.groups is None
    assert "'subject'" in table.group_warning


def test_a_rare_slip_makes_no_groups():
    table = read(from_columns(id=[1, *range(1, 5 * N)], size=[*SIZE] * 5, label=[*KIND] * 5))
    assert (table.group, table.group_warning) == (None, None)


def test_rows_with_no_id_stand_alone():
    groups = table_with(patient=["", "NA", *PATIENT[2:]]).sample.groups
    assert np.bincount(groups)[groups[:3]].tolist() == [1, 1, 3]


def test_a_table_with_no_labels_has_no_folds_to_speak_of():
    table = table_with({"label": "none"}, patient=PATIENT)
    assert (table.group, table.group_warning) == (None, None)


def test_the_id_may_join_the_labels_or_stand_beside_them():
    labels = from_columns(patient=PATIENT[::5], label=KIND[::5])
    assert_grouped_by_person(read(from_columns(patient=PATIENT, size=SIZE), labels=labels))
    content = from_columns(id=SAMPLE, size=SIZE)
    labels = from_columns(id=SAMPLE[::-1], patient=PATIENT[::-1], label=KIND[::-1])
    assert_grouped_by_person(read(content, labels=labels))
    assert_grouped_by_person(read(content, labels=labels.replace("patient", "p"), group="p"))


@pytest.mark.parametrize("top", [[["gene", *PATIENT]], [["gene", *SAMPLE], ["patient", *PATIENT]]])
def test_a_transposed_table_has_the_id_in_its_header_or_in_a_row(top):
    lines = [*top, ["TP53", *SIZE], ["MYC", *SIZE[::-1]], ["label", *KIND]]
    table = read(text(*(",".join(map(str, line)) for line in lines)), transpose=True)
    assert table.sample.features == ("TP53", "MYC")
    assert_grouped_by_person(table)


def test_an_id_has_one_key_however_it_is_written_and_stored_keys_stay_valid():
    content = from_columns(id=["007", "7.0", "P7", " P7"], size=SIZE[:4], label="abab")
    keys = read(content).group_keys.values.ravel().tolist()
    assert keys == [0x401C000000000000] * 2 + [0x43DFEAA400D90088] * 2

"""Ids are told from measurements by their values, whatever they are called."""

import numpy as np
import pytest

from tests.tables.files import from_columns, read, rows

N = 120
RNG = np.random.default_rng(0)
SIZE = RNG.normal(size=N).round(3)
KIND = np.repeat(["oak", "elm"], N // 2)
ACCOUNTS = 5_300_000 + RNG.choice(80_000, N, replace=False)
STEPS = np.cumsum(RNG.integers(1, 900, N))


def table_with(values, place="first", **fields):
    columns = {"v": values, "size": SIZE} if place == "first" else {"size": SIZE, "v": values}
    return read(from_columns(**columns, label=KIND), **fields)


IDS = {
    "a block in order": (np.sort(ACCOUNTS), "later"),
    "a shuffled block": (ACCOUNTS, "later"),
    "long random numbers": (RNG.integers(10**8, 10**9, N), "first"),
    "a counter with rows taken out": (np.sort(RNG.choice(200, N, replace=False)), "first"),
    "too close not to repeat": (RNG.choice(600, N, replace=False), "first"),
    "a block that repeats": (ACCOUNTS[:30].repeat(4), "later"),
    "numbered subjects": (np.arange(30).repeat(4), "first"),
    "coded subjects": ([f"M{i // 4}" for i in range(N)], "later"),
}


@pytest.mark.parametrize("kind", IDS)
def test_an_id_is_left_out_and_names_the_rows(kind):
    values, place = IDS[kind]
    table = table_with(values, place)
    assert table.ignored_columns == [("v", "an id")]
    assert table.ids == list(map(str, values))


MEASUREMENTS = {
    "counts": RNG.poisson(20, N),
    "counts that never repeat": RNG.choice(50_000, N, replace=False),
    "ages that decide the class": np.sort(
        np.r_[RNG.integers(20, 50, 60), RNG.integers(50, 80, 60)]
    ),
    "doses": np.arange(12).repeat(10) * 5,
    "prices": RNG.integers(150_000, 900_000, N),
    "round prices": RNG.integers(5000, 6000, N) * 1000,
    "pascals": RNG.normal(101_325, 300, N).astype(int),
    "populations": np.sort(RNG.lognormal(15, 1.5, N).astype(int)),
    "years": np.arange(2000, 2030).repeat(4),
    "elapsed time": STEPS,
    "Unix time": 1_700_000_000 + STEPS,
    "milliseconds": 1_700_000_000_000 + STEPS,
    "spreadsheet days": 45_000 + STEPS // 100,
    "minutes": 202_401_310_000 + np.arange(N) // 10 * 100 + np.arange(N) % 10,
}


@pytest.mark.parametrize("kind", MEASUREMENTS)
def test_a_measurement_stays_even_in_the_first_column(kind):
    assert table_with(MEASUREMENTS[kind]).sample.features == ("v", "size")


@pytest.mark.parametrize("values", [ACCOUNTS, np.arange(N)], ids=["channels", "ranks"])
def test_columns_that_are_all_alike_are_measurements(values):
    columns = {name: RNG.permutation(values) for name in "abc"}
    assert read(from_columns(**columns, size=SIZE, label=KIND)).ignored_columns == []


def test_features_takes_an_id_and_the_warning_says_so():
    assert "`features`" in table_with(ACCOUNTS).warnings[0]
    table = table_with(ACCOUNTS, features="v,size")
    np.testing.assert_array_equal(table.sample.X[:, 0], ACCOUNTS)
    content = from_columns(v=ACCOUNTS, size=SIZE)
    np.testing.assert_array_equal(rows(content, ("v", "size")).X, table.sample.X)


def test_the_only_column_of_numbers_is_a_feature():
    assert read(from_columns(v=ACCOUNTS, label=KIND)).sample.features == ("v",)


def test_names_still_join_the_labels_beside_an_id_that_its_values_tell():
    names = [f"tree {chr(65 + i % 26)}{chr(65 + i // 26)}" for i in range(N)]
    content = from_columns(v=ACCOUNTS, tag=names, size=SIZE)
    assert read(content, labels=from_columns(tag=names, label=KIND)).ids == names

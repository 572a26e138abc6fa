"""Short codes for no data, such as -9, are asked about only where the values point to one."""

import numpy as np
import pytest

from tests.tables.files import from_columns, read, refusal

RNG = np.random.default_rng(0)
SHAPE = (60, 20)
GENOTYPES = RNG.binomial(2, 0.4, SHAPE)
ANSWERS = RNG.integers(1, 6, SHAPE)
AGES = RNG.integers(18, 90, (60, 3))


def written(X):
    return from_columns(**{f"m{j}": column for j, column in enumerate(X.T)}, label="ab" * 30)


def with_code(X, code):
    """In every seventeenth cell."""
    return np.where(np.arange(X.size).reshape(X.shape) % 17 == 0, code, X)


@pytest.mark.parametrize(
    ("X", "code"),
    [
        *((GENOTYPES, code) for code in (-9, -1, 9, 99, -99, 999)),
        (ANSWERS, 9),
        (ANSWERS, -1),
        (AGES, 999),
        (AGES, -1),
        (RNG.normal(10, 8, SHAPE).round(1), -99.9),
    ],
)
def test_a_code_is_asked_about_and_either_answer_settles_it(X, code):
    coded = with_code(X, code)
    content = written(coded)
    error = refusal(content)
    assert error.code == "missing_values"
    assert error.detail.startswith(f"{code} in row 2, column 'm0'")
    gaps = np.isnan(read(content, missing_values=str(code), missing="impute").sample.X)
    np.testing.assert_array_equal(gaps, coded == code)
    np.testing.assert_array_equal(read(content, measured_values=str(code)).sample.X, coded)


def test_one_cell_is_enough_if_it_is_remote():
    X = GENOTYPES.copy()
    X[7, 3] = -9
    assert "row 9, column 'm3'" in refusal(written(X)).detail


def test_one_coded_column_is_found_among_measurements():
    X = np.c_[RNG.integers(0, 10, (60, 2)), RNG.poisson(4, 60), with_code(AGES[:, 0] % 2, 9)]
    assert "column 'm3'" in refusal(written(X)).detail


def test_two_codes_side_by_side_are_asked_about_in_turn():
    X = with_code(ANSWERS, 99)
    X[5:10, :5] = 98
    assert refusal(written(X)).detail.startswith("99 ")
    assert refusal(written(X), missing_values="99").detail.startswith("98 ")


MEASUREMENTS = {
    "-1, 0 and 1": GENOTYPES - 1,
    "-1 and 1": GENOTYPES % 2 * 2 - 1,
    "-1 to 2": RNG.integers(-1, 3, SHAPE),
    "copy numbers": RNG.normal(0, 0.8, SHAPE).round().clip(-2, 2),
    "negative values": RNG.normal(0, 5, SHAPE).round().clip(-9, 9),
    "digits": RNG.integers(0, 10, SHAPE),
    "sparse counts with tails": RNG.negative_binomial(0.05, 0.15, (60, 2000)),
    "a scale of 1, 3 and 9": RNG.choice([0, 1, 3, 9], SHAPE),
    "nothing or 99, beside small numbers": np.c_[(AGES[:, 0] > 70) * 99, RNG.normal(size=SHAPE)],
    "three prices": RNG.choice([9, 19, 99], SHAPE),
    "scores that stop at 99": RNG.normal(85, 9, SHAPE).round().clip(0, 99),
}


@pytest.mark.parametrize("kind", MEASUREMENTS)
def test_real_values_are_not_asked_about(kind):
    X = MEASUREMENTS[kind]
    np.testing.assert_array_equal(read(written(X)).sample.X, X)

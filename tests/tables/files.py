"""Small tables, and short ways to read them."""

import io

import numpy as np
import pytest

from fisherlens.core.errors import InvalidInput, TooLarge
from fisherlens.tables.options import Limits, parse_read_options
from fisherlens.tables.reading import read_rows, read_table
from fisherlens.tables.table import JobColumns

LIMITS = Limits()
HEADER = "length,width,kind"
LINES = [
    "5.1,3.5,oak",
    "4.9,3.1,oak",
    "4.7,3.2,oak",
    "6.4,2.9,elm",
    "6.9,2.8,elm",
    "5.5,2.3,elm",
]
X = np.array([line.split(",")[:2] for line in LINES], dtype=float)
KINDS = [line.split(",")[2] for line in LINES]


def text(*lines):
    return "".join(f"{line}\n" for line in lines)


CLEAN = text(HEADER, *LINES)


def as_file(content):
    return io.BytesIO(content.encode() if isinstance(content, str) else content)


def read(content, *, labels=None, like=None, limits=LIMITS, **fields):
    labels = labels and as_file(labels)
    return read_table(
        as_file(content), parse_read_options(fields), limits, labels=labels, like=like
    )


def rows(content, features=("length", "width"), **fields):
    return read_rows(as_file(content), JobColumns(features), parse_read_options(fields), LIMITS)


def refusal(content, **fields):
    with pytest.raises(InvalidInput) as caught:
        read(content, **fields)
    return caught.value


def labels_of(table):
    return [table.sample.classes[code] if code >= 0 else None for code in table.sample.y]


def assert_is_the_clean_table(table):
    np.testing.assert_array_equal(table.sample.X, X)
    assert labels_of(table) == KINDS


def from_columns(**columns):
    return text(
        ",".join(columns), *(",".join(map(str, row)) for row in zip(*columns.values(), strict=True))
    )


def assert_too_large_unpacked(content):
    """Small as it is sent, and over a limit of 1 MiB once it is unpacked."""
    assert len(content) < 2**20 / 10
    with pytest.raises(TooLarge):
        read(content, limits=Limits(2**20))

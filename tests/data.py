"""Real data sets, for the tests and benchmarks that have them at hand."""

import csv
import gzip
import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest

VIEW_SETS = ["satimage", "vowel", "pendigits", "optdigits", "segmentation", "usps", "phoneme"]
WIDE_SETS = [
    "orl-92x112",
    "colon-alon",
    "dlbcl-shipp",
    "glioma",
    "breast-sorlie",
    "tox171",
    "prostate-singh",
]


def real_file(name):
    """A path under FISHERLENS_TEST_DATA, which holds the folders `data` and `tables`."""
    root = os.environ.get("FISHERLENS_TEST_DATA")
    if not root:
        pytest.skip("FISHERLENS_TEST_DATA is not set")
    return Path(root) / name


@cache
def load(name):
    """The features and the labels of `data/NAME.csv.gz`, whose last column is the label."""
    with gzip.open(real_file(f"data/{name}.csv.gz"), "rt", newline="") as file:
        _, *rows = csv.reader(file)
    X = np.array([row[:-1] for row in rows], dtype=float)
    X.flags.writeable = False  # shared between tests
    return X, np.array([row[-1] for row in rows])

"""Real data sets, for the tests and benchmarks that have them at hand."""

import csv
import gzip
import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from sklearn.model_selection import StratifiedShuffleSplit

VIEW_SETS = ["satimage", "vowel", "pendigits", "optdigits", "segmentation", "usps", "phoneme"]
SPLIT_SETS = [*VIEW_SETS, "forest-type"]
WIDE_SETS = [
    "orl-92x112",
    "colon-alon",
    "dlbcl-shipp",
    "glioma",
    "breast-sorlie",
    "tox171",
    "prostate-singh",
]
METABOLITE_SETS = ["mtbls90", "mtbls404", "mtbls547", "st001047", "st000369"]
BEST_LOG_J = [
    ("iris", 2, 2.217821),
    ("wine", 2, 3.624172),
    ("wdbc", 1, 1.232894),
    ("satimage-train", 2, 3.863243),
    ("satimage-train", 5, -2.239742),
    ("vowel-train", 10, -29.338294),
    ("optdigits-train", 9, 6.791319),
    ("usps-train", 9, 6.794421),
    ("gas-drift-batch1", 5, 19.614002),
]  # by set and k, with no shrinkage


def real_file(name):
    """A path under FISHERLENS_TEST_DATA, which holds the folders `data`, `tables` and `scenes`."""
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


def splits(name):
    """Training rows and labels, then test ones: the set's own split, or six stratified halves."""
    if name in SPLIT_SETS:
        return [(*load(f"{name}-train"), *load(f"{name}-test"))]
    X, y = load(name)
    halves = StratifiedShuffleSplit(6, test_size=0.5, random_state=0).split(X, y)
    return [(X[train], y[train], X[test], y[test]) for train, test in halves]


def random_splits(X, y, count, test_size):
    splitter = StratifiedShuffleSplit(count, test_size=test_size, random_state=0)
    return [(X[train], y[train], X[test], y[test]) for train, test in splitter.split(X, y)]

"""Test errors of `auto` beside those of the default method, on tables with few rows."""

import numpy as np

import fisherlens
from benchmarks.measure import print_row, print_titles
from tests.data import WIDE_SETS, splits

SETS = ["forest-type", "wdbc", "ionosphere", "glass", "isolet1", *WIDE_SETS]


def measure(parts, **options):
    """Mean errors of `auto` and of `gradient-lda`, and the standard error of one of the latter."""
    errors = [
        [
            fisherlens.fit(X, y, method, **options).score(X_test, y_test).error
            for method in ("auto", "gradient-lda")
        ]
        for X, y, X_test, y_test in parts
    ]
    auto, fisher = np.mean(errors, axis=0)
    return auto, fisher, np.sqrt(fisher * (1 - fisher) / len(parts[0][-1]))


def main():
    print_titles("Test error, %", "auto", "gradient-lda", "standard error of a split")
    for name in SETS:
        print_row(name, *[f"{100 * value:.1f}" for value in measure(splits(name))])

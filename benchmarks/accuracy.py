"""Test errors of two- and three-dimensional views: fisherlens beside LDA, NCA and SQFA.

    FISHERLENS_TEST_DATA=FOLDER python -m benchmarks.accuracy [--sets vowel usps] [--methods auto]

fisherlens has its defaults, but like the peers it does not validate its result, which
changes no view. NCA and SQFA each get the best of eight settings, chosen for
every set and k on a held-out third of the training rows, and are then fitted to all of them.
NCA's cost is quadratic in the rows, so its search, not its final fit, uses at most 2,000.
"""

import argparse
import sys
import time
from functools import partial
from statistics import geometric_mean

from sklearn.model_selection import train_test_split

import fisherlens
from benchmarks import view_peers
from benchmarks.measure import print_row, print_titles
from benchmarks.view_peers import view_error
from tests.data import VIEW_SETS, load

COMPONENTS = (2, 3)


def ours(method, X, y, k):
    return fisherlens.fit(X, y, method=method, n_components=k, cv=0).transform


def searched(peer, settings, max_rows, X, y, k):
    X_fit, X_held, y_fit, y_held = train_test_split(
        X, y, train_size=min(max_rows or len(y), 2 * len(y) // 3), stratify=y, random_state=0
    )

    def held_out_error(setting):
        try:
            return view_error(peer(X_fit, y_fit, k, **setting), X_fit, y_fit, X_held, y_held)
        except (ValueError, RuntimeError) as failure:
            print(f"  {peer.__name__} failed with {setting}: {str(failure)[:60]}")
            return float("inf")

    return peer(X, y, k, **min(settings, key=held_out_error))


METHODS = {
    "LDA": view_peers.lda,
    "NCA": partial(searched, view_peers.nca, view_peers.NCA_SETTINGS, 2000),
    "SQFA": partial(searched, view_peers.sqfa, view_peers.SQFA_SETTINGS, None),
    "min-error": partial(ours, "min-error"),
    "auto": partial(ours, "auto"),
}


def measure(method, name, k):
    """The test error in percent, and the seconds that search and fit took."""
    X, y = load(f"{name}-train")
    started = time.perf_counter()
    project = METHODS[method](X, y, k)
    seconds = time.perf_counter() - started
    return view_error(project, X, y, *load(f"{name}-test")), seconds


def main(argv=()):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sets", nargs="+", default=VIEW_SETS, choices=VIEW_SETS)
    parser.add_argument("--methods", nargs="+", default=list(METHODS), choices=list(METHODS))
    arguments = parser.parse_args(argv)
    methods = list(dict.fromkeys(["LDA", *arguments.methods]))

    print_titles("Test error, % (seconds)", *methods)
    ratios = {method: [] for method in methods}
    totals = dict.fromkeys(methods, 0.0)
    for name in arguments.sets:
        for k in COMPONENTS:
            row = {method: measure(method, name, k) for method in methods}
            print_row(f"{name}, k = {k}", *[f"{error:.1f} ({s:.2f})" for error, s in row.values()])
            for method, (error, seconds) in row.items():
                ratios[method].append(error / row["LDA"][0])
                totals[method] += seconds
    print_row("geometric mean, over LDA", *[f"{geometric_mean(r):.3f}" for r in ratios.values()])
    print_row("seconds, search included", *[f"{total:.1f}" for total in totals.values()])


if __name__ == "__main__":
    main(sys.argv[1:])

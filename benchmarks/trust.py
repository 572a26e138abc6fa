"""How true the default answers are: probabilities, rejected rows, shrinkage, and their cost."""

from functools import partial
from timeit import timeit

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import GridSearchCV, StratifiedShuffleSplit

import fisherlens
from benchmarks.measure import duration, print_row, print_titles
from benchmarks.tables import fashion
from tests.data import METABOLITE_SETS, VIEW_SETS, load, random_splits

METHODS = ["gradient-lda", "min-error", "divergence", "auto"]


def reshuffled(name, count):
    """Random splits of a set's training and test rows together."""
    X, y = map(np.concatenate, zip(load(f"{name}-train"), load(f"{name}-test"), strict=True))
    return random_splits(X, y, count, 0.4)


def judge(method, parts, **options):
    """The real and the implied error, and the shares rejected at 0.05 and by default."""
    figures = []
    for X, y, new, truth in parts:
        model = fisherlens.fit(X, y, method, **options)
        answer = model.answer(new)
        implied = 1 - answer.probabilities.max(axis=1).mean()
        rejected = [np.mean(answer.typicality < 0.05), np.mean(answer.typicality == 0)]
        figures.append([model.score(new, truth).error, implied, *rejected])
    return np.mean(figures, axis=0)


def out_of_scope_caught(method):
    """The share of queries of no class that get no label, where 5% of the others get none."""
    model = fisherlens.fit(*load("more/clinc-train"), method)
    ordinary, outside = (
        model.typicality(load(f"more/clinc-{part}")[0]) for part in ("test", "out")
    )
    return np.mean(outside < np.quantile(ordinary, 0.05))


def metabolite_error(fit, name):
    parts = random_splits(*load(f"more/{name}"), 8, 0.33)
    return np.mean([np.mean(fit(X, y)(new) != truth) for X, y, new, truth in parts])


def default_fit(X, y, **options):
    return fisherlens.fit(X, y, **options).predict


def pls_da(X, y):
    classes, codes = np.unique(y, return_inverse=True)
    folds = StratifiedShuffleSplit(5, test_size=0.2, random_state=0)
    search = GridSearchCV(PLSRegression(), {"n_components": range(1, 11)}, cv=folds).fit(X, codes)
    return lambda new: classes[(search.predict(new) > 0.5).astype(int)]


def main():
    print_titles("Real / implied error, %", *METHODS, "Rejected at 0.05, %", "By default, %")
    for name in [*VIEW_SETS, "more/clinc"]:
        parts = reshuffled(name, 1 if "clinc" in name else 3)
        options = {"n_components": 16} if "clinc" in name else {}  # 149 take the divergence minutes
        rows = 100 * np.array(
            [judge(each, parts, **options if each == "divergence" else {}) for each in METHODS]
        )
        errors = [f"{real:.1f} / {implied:.1f}" for real, implied, _, _ in rows]
        shares = f"{rows[:, 2].min():.1f} to {rows[:, 2].max():.1f}"
        print_row(name.removeprefix("more/"), *errors, shares, f"{rows[:, 3].max():.2f}")
    print(f"\nOut-of-scope queries caught: {out_of_scope_caught('gradient-lda'):.1%}")
    print_titles("Test error, %", *METABOLITE_SETS, "Mean")
    prepared = partial(default_fit, prepare="auto")
    for title, fit in (("default", default_fit), ("`prepare=auto`", prepared), ("PLS-DA", pls_da)):
        errors = [100 * metabolite_error(fit, name) for name in METABOLITE_SETS]
        print_row(title, *(f"{error:.1f}" for error in [*errors, np.mean(errors)]))
    _cost_of_validation()


def _cost_of_validation():
    fit = partial(fisherlens.fit, *fashion())
    in_turn = [[timeit(partial(fit, cv=cv), number=1) for cv in (None, 0)] for _ in range(15)]
    default, bare = np.median(in_turn, axis=0)
    print(f"\nFashion-MNIST: {duration(default)}, {default / bare:.2f} times as long as with cv: 0")

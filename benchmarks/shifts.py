"""What default `mlse` and `mlest` gain and lose without labels, over shifts of real tables.

The constants of the rule that keeps or changes the source were chosen on the first suite alone.
"""

from collections import defaultdict
from functools import cache
from itertools import chain
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import train_test_split

import fisherlens
from benchmarks.measure import print_row, print_titles
from fisherlens.core.model.decision import classify
from tests.adaptation.landsat import HAZE_GAINS, HAZE_OFFSETS, SIDE, landsat
from tests.data import SPLIT_SETS, load

METHODS = ("mlse", "mlest")
HARM = 2  # points of error
MOST_ROWS = 4000  # of a table, half for the source and half for the scene
SMALL_SCENE = 40
KINDS = [
    "none",
    "haze",
    "offsets",
    "units",
    "noise",
    "proportions",
    "absent",
    "unseen",
    "small",
    "haze, proportions",
    "haze, unseen",
    "haze, small",
    "offsets, absent",
    "unseen, proportions",
    "one class",
]


class Shift(NamedTuple):
    name: str
    kind: str
    source: fisherlens.Model
    scene: np.ndarray  # the rows to adapt to
    X: np.ndarray  # the rows to score, all of classes that the source knows
    y: np.ndarray


def whole_table(name):
    if name == "satimage-centre":
        X, y = whole_table("satimage")
        return X[:, 16:20], y
    if name in SPLIT_SETS:
        parts = zip(load(f"{name}-train"), load(f"{name}-test"), strict=True)
        return [np.concatenate(part) for part in parts]
    return load(name)


def planted(name, seed, **options):
    """A shift of each kind between random halves of a table."""
    X, y = whole_table(name)
    half = min(len(y), MOST_ROWS) // 2
    X, Z, y, truth = train_test_split(
        X, y, train_size=half, test_size=half, stratify=y, random_state=seed
    )
    generator = np.random.default_rng([seed, len(X)])
    classes = np.unique(y)
    unseen = generator.permutation(classes)[: max(len(classes) // 3, 1)]

    @cache
    def source(lacking):
        seen = ~np.isin(y, unseen) if lacking else slice(None)
        return fisherlens.fit(X[seen], y[seen], **options)

    for kind in KINDS:
        if "unseen" in kind and len(classes) < 3:
            continue
        model = source("unseen" in kind)
        present = _present(kind, truth, generator)
        rows = _changed(kind, Z[present], X, generator)
        labels = truth[present]
        known = np.isin(labels, model.classes)
        # A small scene is scored on all the rows like it, so that one row is not three points.
        scene = rows[:SMALL_SCENE] if "small" in kind else rows
        yield Shift(name, kind, model, scene, rows[known], labels[known])


def _present(kind, y, generator):
    classes, places = np.unique(y, return_inverse=True)
    chances = np.ones(len(classes))
    if "proportions" in kind:
        chances = np.geomspace(1, 0.1, len(classes))
    if "absent" in kind:
        chances[: len(classes) // 2] = 0
    if "one class" in kind:
        chances[1:] = 0
    return generator.random(len(y)) < generator.permutation(chances)[places]


def _changed(kind, rows, training, generator):
    d = rows.shape[1]
    deviations = training.std(axis=0)
    if "haze" in kind:  # it draws each feature toward a bright value
        bright = training.mean(axis=0) + 3 * deviations
        return bright + (rows - bright) * generator.uniform(0.7, 0.95, d)
    if "offsets" in kind:
        return rows + 0.7 * deviations * generator.normal(size=d)
    if "units" in kind:
        return rows * generator.choice([0.01, 0.4, 2.54, 1000])
    if "noise" in kind:
        return rows + 0.4 * deviations * generator.normal(size=rows.shape)
    return rows


def real_pairs(pairs):
    for old, new in pairs:
        source = fisherlens.fit(*load(old))
        X, y = load(new)
        known = np.isin(y, source.classes)
        yield Shift(new, "real pair", source, X, X[known], y[known])


def landsat_scenes(windows, gains, offsets, **options):
    """From the labelled pixels of 1999 to windows of that scene, a hazy copy of it, and 2002."""
    X, y = landsat(1999)
    source = fisherlens.fit(X[y > 0], y[y > 0], **options)
    scenes = {"1999": (X, y), "hazy": (X * gains + offsets, y), "2002": landsat(2002)}
    for name, (X, y) in scenes.items():
        for window in windows:
            inside = np.arange(SIDE**2).reshape(SIDE, SIDE)[window].ravel()
            known = inside[y[inside] > 0]
            yield Shift(f"landsat {name}", "Landsat", source, X[inside], X[known], y[known])


def tuning_suite(seed=0):
    tables = ["satimage-centre", "satimage", "vowel", "pendigits", "optdigits", "wdbc", "wine"]
    tables += ["forest-type", "mato-grosso-2015", "more/mtbls90", "breast-sorlie", "tox171"]
    years = ("mato-grosso-2014", "mato-grosso-2015")
    batches = ("gas-drift-batch1", "gas-drift-batch3")
    pairs = [years, years[::-1], batches, batches[::-1], ("vowel-train", "vowel-test")]
    return chain(
        *(planted(name, seed) for name in tables),
        real_pairs(pairs),
        landsat_scenes([np.s_[:]], HAZE_GAINS, HAZE_OFFSETS),
    )


def checking_suite(seed=200):
    tables = ["segmentation", "usps", "phoneme", "ionosphere", "glass", "iris", "isolet1"]
    tables += ["gas-drift-batch3", "more/nir-milk-powder", "more/mtbls404", "prostate-singh"]
    tables += ["glioma", "more/nir-coffee", "more/st000369", "mato-grosso-2014"]
    names = ["forest-type", "pendigits", "optdigits", "segmentation", "usps", "phoneme", "golub"]
    middle = SIDE // 2
    halves = [np.s_[:middle], np.s_[middle:], np.s_[:, :middle], np.s_[:, middle:]]
    view = {"method": "min-error", "n_components": 3}
    return chain(
        *(planted(name, seed) for name in tables),
        planted("satimage", seed, **view),
        planted("pendigits", seed, method="divergence", n_components=4),
        real_pairs((f"{name}-train", f"{name}-test") for name in names),
        landsat_scenes(halves, HAZE_GAINS**2, 2 * HAZE_OFFSETS),
        landsat_scenes([np.s_[:]], HAZE_GAINS**0.5, HAZE_OFFSETS / 2, **view),
        landsat_scenes([np.s_[:]], HAZE_GAINS, HAZE_OFFSETS, n_components=2),
        landsat_scenes([np.s_[:]], HAZE_GAINS, HAZE_OFFSETS, method="auto"),
    )


def error(model, shift):
    """In points. Every row gets its likeliest class, however far it lies."""
    likeliest = classify(model.gaussians, model.transform(shift.X))
    return 100 * np.mean(np.array(model.classes)[likeliest] != shift.y.astype(str))


def gains(shift):
    before = error(shift.source, shift)
    models = (fisherlens.fit(shift.scene, None, name, source=shift.source) for name in METHODS)
    return [before - error(model, shift) for model in models]


def summarise(title, found):
    cells = []
    for column in np.transpose(found):
        cells += [
            f"{column.mean():.1f}",
            str(np.sum(column < -HARM)),
            f"{max(0, -column.min()):.1f}",
        ]
    print_row(title, str(len(found)), *cells)


def main():
    figures = ("mean gain", f"losses over {HARM}", "worst loss")
    titles = [f"`{name}`: {figure}" for name in METHODS for figure in figures]
    for suite, shifts in (("Tuning", tuning_suite()), ("Checking", checking_suite())):
        by_kind = defaultdict(list)
        for shift in shifts:
            by_kind[shift.kind].append(gains(shift))
        print_titles(f"{suite} suite, points of error", "Shifts", *titles)
        for kind, found in by_kind.items():
            summarise(kind, found)
        summarise("all", list(chain(*by_kind.values())))

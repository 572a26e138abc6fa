"""Redraws Figures 1, 2a and 2b of Sharma and Paliwal from the Sat-Image training set.

    python scripts/figures.py sat.trn

The file is the Statlog original, or a CSV with a header; either may be gzipped. Its last column
is the class.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import fisherlens
from fisherlens.core.numerics.arrays import Floats
from fisherlens.core.progress import Observer

CLASSES = (1, 2, 3)
ITERATIONS = 100
# Okabe and Ito's colours, which colour-blind readers can tell apart.
ALPHAS = {0.1: "#56B4E9", 0.5: "#009E73", 1: "#0072B2", 2: "#E69F00", 5: "#D55E00"}


class Curve(Observer):
    def __init__(self) -> None:
        self.values: list[float | None] = []

    def step(self, iteration: int, J: float, *, start: int = 0, log_J: float | None = None) -> None:
        self.values.append(log_J)


def read(path: Path) -> tuple[Floats, Floats]:
    is_csv = ".csv" in path.suffixes
    table = np.loadtxt(path, delimiter="," if is_csv else None, skiprows=int(is_csv))
    table = table[np.isin(table[:, -1], CLASSES)]
    return table[:, :-1], table[:, -1]


def new_axes(title: str, x: str, y: str) -> Axes:
    axes = Figure(figsize=(6.4, 4), layout="constrained").subplots()
    axes.set(title=title, xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def draw_curves(title: str, X: Floats, y: Floats) -> Axes:
    axes = new_axes(title, "iteration", "log J(W)")
    for alpha, colour in ALPHAS.items():
        curve = Curve()
        options: dict[str, Any] = {"alpha": alpha, "max_iter": ITERATIONS, "tol": 0, "cv": 0}
        result = fisherlens.fit(X, y, solver="paper", observer=curve, **options).result
        ending = ", diverges" if result.stop_reason == "diverged" else ""
        axes.plot(np.array(curve.values), color=colour, label=rf"$\alpha$ = {alpha}{ending}")
    return axes


def figure_1(X: Floats, y: Floats) -> Axes:
    axes = draw_curves(f"Figure 1: three classes, {len(y):,} rows", X, y)
    best = fisherlens.fit(X, y, "lda", shrinkage=0).result.log_J
    assert best is not None
    axes.axhline(best, color="black", linestyle="--", linewidth=1, label="eigenvalue optimum")
    axes.set_ylim(-1, best + 0.3)
    return axes


def figure_2a(X: Floats, y: Floats) -> Axes:
    axes = draw_curves("Figure 2a: four rows a class, so Sw is singular", X, y)
    axes.set_ylim(bottom=-1)
    return axes


def figure_2b(X: Floats, y: Floats) -> Axes:
    axes = new_axes(r"Figure 2b: the twelve rows projected, $\alpha$ = 1", "$y_1$", "$y_2$")
    Y = X @ fisherlens.fit(X, y, solver="paper", max_iter=ITERATIONS, cv=0).W
    for label, marker, colour in zip(CLASSES, "o^s", list(ALPHAS.values())[1:], strict=False):
        axes.scatter(*Y[y == label].T, marker=marker, color=colour, label=f"class {label}")
    return axes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="the Sat-Image training set")
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "docs/figures")
    arguments = parser.parse_args()
    X, y = read(arguments.file)
    few = np.concatenate([np.flatnonzero(y == label)[:4] for label in CLASSES])
    figures = {
        "1": figure_1(X, y),
        "2a": figure_2a(X[few], y[few]),
        "2b": figure_2b(X[few], y[few]),
    }
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name, axes in figures.items():
        axes.legend(frameon=False)
        axes.figure.figure.savefig(arguments.out / f"figure-{name}.png", dpi=110)


if __name__ == "__main__":
    main()

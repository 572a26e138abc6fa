"""Joins the parts of a table whose classes, and order of features, may differ."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fisherlens.core.data.categories import united_levels
from fisherlens.core.data.sample import GapRule, Sample
from fisherlens.core.numerics.arrays import Integers
from fisherlens.core.training.statistics import ClassStatistics


def unite(class_lists: Sequence[tuple[str, ...]]) -> tuple[str, ...]:
    """Every class, in the order that the whole table would give them."""
    everything = set().union(*class_lists)
    for classes in class_lists:
        if len(classes) == len(everything):
            return classes
    try:
        return tuple(sorted(everything, key=lambda label: (float(label), label)))
    except ValueError:
        return tuple(sorted(everything))


def places(names: Sequence[str], among: Sequence[str]) -> Integers:
    place = {name: i for i, name in enumerate(among)}
    return np.array([place[name] for name in names], np.intp)


def aligned(
    statistics: ClassStatistics, slots: Integers, n_classes: int, columns: Integers | None = None
) -> ClassStatistics:
    """With class i moved to `slots[i]`, empty classes between, and the features `columns`."""

    def spread(values: NDArray[Any]) -> NDArray[Any]:
        if np.array_equal(slots, np.arange(n_classes)):
            return values
        everything = np.zeros((n_classes, *values.shape[1:]), values.dtype)
        everything[slots] = values
        return everything

    means = statistics.means
    scatter = statistics.scatter
    per_class = statistics.class_scatter
    if columns is not None and not np.array_equal(columns, np.arange(len(columns))):
        means = means[:, columns]
        scatter = scatter[np.ix_(columns, columns)]
        per_class = None if per_class is None else per_class[:, columns[:, None], columns]
    return ClassStatistics(
        spread(statistics.counts),
        spread(statistics.totals),
        spread(means),
        scatter,
        None if per_class is None else spread(per_class),
    )


def stack(parts: list[Sample], classes: tuple[str, ...]) -> Sample:
    """Empties `parts` as it goes, so that the rows are never held twice. It has no groups."""
    first = replace(parts[0], X=np.empty((0, 0)))
    sizes = [len(part.y) for part in parts]
    y = np.concatenate([places(part.classes, classes)[part.y] for part in parts])
    weights = None
    if any(part.weights is not None for part in parts):
        weights = np.concatenate(
            [np.ones(len(p.y)) if p.weights is None else p.weights for p in parts]
        )
    known = [part.lines for part in parts if part.lines is not None]
    lines = np.concatenate(known) if len(known) == len(parts) else None
    gaps = GapRule.union(part.gaps for part in parts)
    levels = united_levels([part.levels for part in parts])
    X = np.empty((len(y), len(first.features)))
    for rows in np.split(X, np.cumsum(sizes)[:-1]):
        part = parts.pop(0)
        np.take(part.X, places(first.features, part.features), axis=1, out=rows, mode="clip")
    return Sample(X, y, classes, first.features, weights, lines=lines, gaps=gaps, levels=levels)

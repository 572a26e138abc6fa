"""`fisherlens.fit` and `fisherlens.load`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fisherlens.core.data import inputs
from fisherlens.core.data.names import unique_names
from fisherlens.core.data.sample import UNLABELLED, Sample
from fisherlens.core.errors import InvalidInput
from fisherlens.core.fitting import fit_sample
from fisherlens.core.model.model import Model
from fisherlens.core.numerics.arrays import Floats, Integers
from fisherlens.core.options import DEFAULT_METHOD, parse_options
from fisherlens.core.progress import SILENT, Observer

__all__ = ["Model", "fit", "load"]


def fit(
    X: ArrayLike,
    y: ArrayLike | None = None,
    method: str = DEFAULT_METHOD,
    *,
    weights: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    features: Sequence[str] | None = None,
    source: Model | None = None,
    observer: Observer = SILENT,
    **options: Any,
) -> Model:
    """Finds the projection that keeps the classes of `y` apart.

    Args:
        X: (n, d) finite numbers. A data frame's columns name the features.
        y: (n,) labels of any type; None, NaN or a mask marks a row with no label.
        method: gradient-lda, lda, divergence, min-error, auto, mlse or mlest.
        weights: (n,). A weight of 2 counts as the row twice.
        groups: (n,). Rows that share a value stay in one fold of the cross-validation.
        features: (d,) names.
        source: the model that mlse and mlest adapt.
        observer: hears of every iteration.
        options: those of a job, such as `n_components`, `shrinkage` and `cv`.
    """
    if isinstance(priors := options.get("priors"), Mapping):
        options["priors"] = {inputs.label_text(label): prior for label, prior in priors.items()}
    parsed = parse_options(method, options)
    if source is not None and features is None:
        X = source.in_order(X)
        features = source.features
    elif features is None and (header := inputs.frame_names(X)):
        features = unique_names(header, len(header))
    rows = _finite_rows(X)
    n = len(rows)
    labels, codes = inputs.encode(inputs.as_column(np.full(n, np.nan) if y is None else y, "y", n))
    sample = Sample(
        X=rows,
        y=codes,
        classes=_distinct([inputs.label_text(label) for label in labels], "labels"),
        features=_features(features, rows.shape[1]),
        weights=None if weights is None else _weights(weights, n),
        groups=None if groups is None else _groups(groups, n),
    )
    model = fit_sample(sample, parsed, source=source, observer=observer)
    names = sample.classes if source is None else source.classes
    typed = labels if source is None else source.labels
    places = {name: place for place, name in enumerate(names)}
    kept = [places[name] for name in model.classes]
    return replace(model, labels=None if typed is None else typed[kept])


def load(path: str | PathLike[str]) -> Model:
    """Reads what `Model.save` wrote, or a job's downloaded model."""
    return Model.from_bytes(Path(path).read_bytes())


def _finite_rows(X: ArrayLike) -> Floats:
    rows = inputs.as_rows(X)
    with np.errstate(over="ignore", invalid="ignore"):
        total = (rows @ np.ones(rows.shape[1])).sum()
    if not math.isfinite(total):
        inputs.refuse_cell(rows, ~np.isfinite(rows), "Leave the row out, or fill the value in.")
    return rows


def _distinct(names: Sequence[str], kind: str) -> tuple[str, ...]:
    if len(set(names)) < len(names):
        raise InvalidInput("repeated_name", f"Two {kind} read the same as text: rename one.")
    return tuple(names)


def _features(names: Sequence[str] | None, d: int) -> tuple[str, ...]:
    if names is None:
        return inputs.numbered_features(d)
    if len(names) != d:
        raise InvalidInput("wrong_width", f"X has {d} features, but {len(names)} are expected.")
    return _distinct([str(name) for name in names], "features")


def _weights(values: ArrayLike, n: int) -> Floats:
    weights = inputs.as_numbers(inputs.as_column(values, "weights", n), "weights")
    wrong = np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))
    if len(wrong):
        raise InvalidInput(
            "invalid_weight",
            f"Row {wrong[0] + 1} has weight {weights[wrong[0]]}: give a finite number, 0 or more.",
        )
    if not weights.any():
        raise InvalidInput("invalid_weight", "All weights are zero: give some rows more than 0.")
    return weights


def _groups(values: ArrayLike, n: int) -> Integers:
    distinct, codes = inputs.encode(inputs.as_column(values, "groups", n))
    return np.where(codes == UNLABELLED, len(distinct) + np.arange(n), codes)  # each on its own

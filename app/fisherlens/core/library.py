"""`fisherlens.fit` and `fisherlens.load`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fisherlens.core import refusals
from fisherlens.core.data import frames, inputs
from fisherlens.core.data.categories import distinct_levels
from fisherlens.core.data.features import positions
from fisherlens.core.data.labels import label_text
from fisherlens.core.data.names import unique_names
from fisherlens.core.data.sample import UNLABELLED, GapRule, Sample
from fisherlens.core.errors import InvalidInput
from fisherlens.core.fitting import fit_sample
from fisherlens.core.methods.registry import DEFAULT_METHOD, parse_options
from fisherlens.core.model.model import Model
from fisherlens.core.numerics.arrays import Integers
from fisherlens.core.options.inputs import InputOptions
from fisherlens.core.options.lists import join_list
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
    categorical: Any = None,
    missing: str | None = None,
    missing_values: Any = None,
    source: Model | None = None,
    observer: Observer = SILENT,
    **options: Any,
) -> Model:
    """Finds the projection that keeps the classes of `y` apart.

    Args:
        X: (n, d). A data frame's columns name the features. Columns of text are categories.
        y: (n,) labels of any type; None, NaN or a mask marks a row with no label.
        method: such as gradient-lda, min-error or auto. An unknown one is refused with the list.
        weights: (n,). A weight of 2 counts as the row twice.
        groups: (n,). Rows that share a value stay in one fold of the cross-validation.
        features: (d,) names.
        categorical: names of further features that are categories, such as numbered ones.
        missing: `drop_rows`, or `impute`, which fills the gaps of new rows too. By default, a
            supervised method refuses gaps.
        missing_values: a code for a gap, such as -9999, or a list of them. The model keeps them.
        source: the model that mlse and mlest adapt.
        observer: hears of every iteration.
        options: those of a job, such as `n_components`, `shrinkage` and `cv`.
    """
    if isinstance(priors := options.get("priors"), Mapping):
        options["priors"] = {label_text(label): prior for label, prior in priors.items()}
    parsed = parse_options(method, options)
    asked = {"categorical": categorical, "missing": missing, "missing_values": missing_values}
    reading = refusals.parse(InputOptions, asked)
    gaps = GapRule.of(reading.missing_values, impute=reading.missing == "impute")
    if source is not None and features is None:
        X = source.in_order(X)
        features = source.features
    elif features is None and (header := inputs.frame_names(X)):
        features = unique_names(header, len(header))
    table = frames.as_table(X)
    n, d = table.shape
    features = _features(features, d)
    labels, codes = inputs.encode(inputs.as_column(np.full(n, np.nan) if y is None else y, "y", n))
    categorical = reading.categorical
    if source is not None:
        columns = positions(source.features, features)
        categorical = join_list([features[columns[j]] for j in source.category_columns]) or "none"
    word_codes = [*gaps.codes, *(source.gaps.codes if source else ())]
    found = frames.find_categories(table, features, categorical, codes, word_codes)
    sample = Sample(
        X=frames.with_codes(table, found),
        y=codes,
        classes=_distinct([label_text(label) for label in labels], "labels"),
        features=features,
        weights=None if weights is None else inputs.as_weights(weights, n),
        groups=None if groups is None else _groups(groups, n),
        gaps=gaps,
        levels={features[j]: distinct_levels(column.names) for j, column in found.items()},
    )
    refuse_gaps = reading.missing is None and source is None
    model = fit_sample(sample, parsed, source=source, observer=observer, refuse_gaps=refuse_gaps)
    names = sample.classes if source is None else source.classes
    typed = labels if source is None else source.labels
    places = {name: place for place, name in enumerate(names)}
    kept = [places[name] for name in model.classes]
    return replace(model, labels=None if typed is None else typed[kept])


def load(path: str | PathLike[str]) -> Model:
    """Reads what `Model.save` wrote, or a job's downloaded model."""
    return Model.from_bytes(Path(path).read_bytes())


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


def _groups(values: ArrayLike, n: int) -> Integers:
    distinct, codes = inputs.encode(inputs.as_column(values, "groups", n))
    return np.where(codes == UNLABELLED, len(distinct) + np.arange(n), codes)  # each on its own

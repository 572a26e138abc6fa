"""What a fit has noticed in the table, and its user should know."""

import math
from collections.abc import Sequence
from itertools import compress

import numpy as np
from scipy.special import gammaln

from fisherlens.core.data.sample import Sample
from fisherlens.core.model.preparation import Prepared
from fisherlens.core.numerics.arrays import Booleans, Floats, Integers
from fisherlens.core.result import RankedFeature
from fisherlens.core.training.training import Training
from fisherlens.core.wording import listed

_LEADING = 3  # features of the ranking. A column that gives the class leads it, as may its copies
_ENOUGH_ROWS = 2000
_NEARLY_NONE = 0.02  # of the errors of guessing
_UNLIKELY = math.log(1e-5)


def table_warnings(training: Training, ranking: Sequence[RankedFeature]) -> list[str]:
    sample = training.sample
    coordinates = training.coordinates
    nearly_constant = training.wild.nearly_constant
    findings = [
        (
            "Constant features are left out",
            sample.features,
            coordinates.constant & ~nearly_constant,
        ),
        (
            "Features that are constant but for a few rows or for rounding are left out",
            sample.features,
            nearly_constant,
        ),
        (
            "Features that are linear combinations of earlier ones are left out",
            sample.features,
            coordinates.dependent & ~_tied_by_steps(sample),
        ),
        (
            "Classes of a single row take the pooled covariance, and their place is uncertain",
            sample.classes,
            training.summary.sizes == 1,
        ),
    ]
    warnings = [
        f"{finding}: {listed(compress(names, found))}."
        for finding, names, found in findings
        if np.any(found)
    ]
    return warnings + training.wild.warnings + _giveaways(training, ranking)


def _giveaways(training: Training, ranking: Sequence[RankedFeature]) -> list[str]:
    sample = training.sample
    d = len(sample.features)
    rows = training.rows.index[:: max(len(training.rows.index) // _ENOUGH_ROWS, 1)]
    y = np.unique(sample.y[rows], return_inverse=True)[1]
    counts = np.bincount(y)
    # The chance that some column of noise has each class in one stretch.
    by_chance = gammaln(counts + 1).sum() + gammaln(len(counts) + 1) - gammaln(len(y) + 1)
    if d == 1 or by_chance + math.log(d) > _UNLIKELY:
        return []
    most_errors = _NEARLY_NONE * (len(y) - counts.max())
    names = [
        name
        for name in (ranked.feature for ranked in ranking[:_LEADING])
        if _errors_alone(sample.X[rows, sample.features.index(name)], y, counts) <= most_errors
    ]
    if not names:
        return []
    return [
        f"The feature {listed(names)} alone gives the class of nearly every row. If it was made "
        "from the label, or new rows will lack it, leave it out of the features."
    ]


def _errors_alone(values: Floats, y: Integers, counts: Integers) -> int:
    """Of giving each row the class whose mean is nearest."""
    means = np.bincount(y, values) / counts
    order = np.argsort(means)
    borders = (means[order][1:] + means[order][:-1]) / 2
    return int(np.count_nonzero(order[np.searchsorted(borders, values)] != y))


def _tied_by_steps(sample: Sample) -> Booleans:
    """A category's indicators sum to 1, and steps along a row tie its values together too."""
    steps = sample.options.preparations if isinstance(sample, Prepared) else ()
    tied = np.full(len(sample.features), "snv" in steps or "derivative" in steps)
    tied[list(sample.category_columns)] = True
    return tied

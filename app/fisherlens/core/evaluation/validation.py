"""What held-out predictions tell: the error, how sure it is, and whether it beats guessing."""

import math
from collections.abc import Sequence
from itertools import compress

import numpy as np

from fisherlens.core.evaluation.folds import Folds
from fisherlens.core.model.scoring import compare
from fisherlens.core.numerics.arrays import Booleans, Floats, Integers
from fisherlens.core.result import Estimate, Validation
from fisherlens.core.wording import listed

_CLEAR = 3  # standard errors, as folds share rows and chance strays far


def describe(
    folds: Folds,
    y: Integers,
    predicted: Integers,
    classes: Sequence[str],
    weights: Floats,
    *,
    by_priors: Floats | None = None,
    convincing: bool = False,
) -> Validation:
    """Of the rows `folds.held_out`. `convincing` says that their probabilities beat guessing.

    `by_priors` are the rows' weights at the priors, if those are not the table's own.
    """
    misses = y != predicted
    units = folds.units_of(folds.held_out)
    plain, clear_gain = _estimate(misses, y, weights, units)
    at_priors = None
    if by_priors is not None:
        at_priors, clear_gain = _estimate(misses, y, by_priors, units)
    return Validation(
        **dict(compare(y, predicted, classes, weights)),
        folds=len(folds.each),
        standard_error=plain.standard_error,
        chance_error=plain.chance_error,
        at_priors=at_priors,
        better_than_guessing=convincing or clear_gain,
    )


def _estimate(
    misses: Booleans, y: Integers, weights: Floats, units: Integers | None
) -> tuple[Estimate, bool]:
    """The error at these weights, and whether it is clearly less than that of guessing."""
    error = float(np.average(misses, weights=weights))
    size = effective_size(misses, weights, units)
    chance = max(1 - np.bincount(y, weights).max() / weights.sum(), 0)
    found = Estimate(
        error=error, standard_error=math.sqrt(error * (1 - error) / size), chance_error=chance
    )
    return found, bool(chance - error > _CLEAR * math.sqrt(chance * (1 - chance) / size))


def effective_size(misses: Booleans, weights: Floats, units: Integers | None) -> float:
    """How many independent rows of one weight would tell the error as closely.

    Rows with one number in `units` may err together.
    """
    shares = weights / weights.sum()
    size = 1 / float(shares @ shares)
    if units is None:
        return size
    error = float(shares @ misses)
    totals = np.bincount(units, shares)
    fewest = 1 / float(totals @ totals)  # if a unit's rows always err together
    if misses.all() or not misses.any():
        return fewest
    pulls = np.bincount(units, shares * (misses - error))
    return min(size, error * (1 - error) / max(float(pulls @ pulls), 1e-300))


def doubts_about(validation: Validation, well_covered: Booleans) -> list[str]:
    """`well_covered` marks the classes of which enough rows were held out to judge them."""
    warnings = []
    judged = validation.at_priors or validation
    if not validation.better_than_guessing and judged.chance_error > 0:
        warnings.append(
            f"On held-out rows this fit does no better than guessing, within the noise: its error "
            f"is {judged.error:.0%}, and always naming the commonest class gives "
            f"{judged.chance_error:.0%}. Do not trust a clean plot of the training rows."
        )
    precisions = compress(zip(validation.classes, validation.precision, strict=True), well_covered)
    if never := [label for label, precision in precisions if precision is None]:
        warnings.append(
            f"Class {listed(never)} is never predicted for held-out rows: another is always "
            "likelier. If a rare class matters as much as the others, set priors to 'uniform'."
        )
    recalls = zip(validation.classes, validation.recall, strict=True)
    if unseen := [label for label, recall in recalls if recall is None]:
        warnings.append(
            f"The validation does not cover class {listed(unseen)}: "
            "it has too few rows or groups for any to be held out."
        )
    return warnings

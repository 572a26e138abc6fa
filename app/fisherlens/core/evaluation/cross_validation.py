"""Cross-validation: the error on held-out rows, and probabilities that live up to it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from fisherlens.core.errors import InvalidInput
from fisherlens.core.evaluation.calibration import calibrate
from fisherlens.core.evaluation.folds import NEVER, split
from fisherlens.core.model.scoring import compare, weights_at_priors
from fisherlens.core.numerics.arrays import Booleans, Floats, Integers
from fisherlens.core.progress import Observer
from fisherlens.core.result import Estimate, Validation
from fisherlens.core.training.fit import Fit
from fisherlens.core.training.training import Training
from fisherlens.core.wording import listed


def cross_validate(
    found: Fit,
    training: Training,
    folds: Integers,
    refit: Callable[[Training], Fit],
    *,
    per_class: bool,
    observer: Observer,
) -> Fit:
    """`found` with its validation and calibration, or with a warning that says why not."""
    held_out = np.flatnonzero(folds != NEVER)
    if not len(held_out):
        return _unvalidated(found, "no row can be held out without losing its class.")
    n_folds = len(np.unique(folds[held_out]))
    scores = np.empty((len(held_out), len(training.sample.classes)))
    try:
        for number, (rest, held) in enumerate(split(training, folds, per_class=per_class), 1):
            observer.phase(f"validating fold {number} of {n_folds}")
            scores[np.searchsorted(held_out, held)] = refit(rest).log_likelihoods(
                rest.sample.X, held
            )
    except InvalidInput as error:
        return _unvalidated(found, f"a fold cannot be fitted. {error}")
    return validated(found, training, held_out, scores, n_folds)


def validated(
    found: Fit, training: Training, held_out: Integers, scores: Floats, n_folds: int
) -> Fit:
    """Scores and calibrates by the out-of-fold (n, c) log-likelihoods of the rows `held_out`."""
    sample = training.sample
    gaussians = found.gaussians
    y = sample.y[held_out]
    weights = np.ones(len(y)) if sample.weights is None else sample.weights[held_out]
    scores -= scores.max(axis=1, keepdims=True)
    by_priors = weights_at_priors(y, weights, gaussians.priors)
    units = _units_of(training, held_out)
    size = _effective_size((scores + gaussians.log_priors).argmax(axis=1) != y, by_priors, units)
    power, prior_power, convincing = calibrate(scores, y, gaussians.log_priors, by_priors, size)
    scores *= power
    scores += prior_power * gaussians.log_priors
    shares = training.summary.totals / training.summary.totals.sum()
    validation = describe(
        y,
        scores.argmax(axis=1),
        sample.classes,
        weights,
        n_folds,
        units=units,
        by_priors=None if np.allclose(gaussians.priors, shares) else by_priors,
        convincing=convincing,
    )
    return replace(
        found,
        gaussians=replace(gaussians, calibration=power, prior_power=prior_power),
        fields=found.fields | {"validation": validation},
        warnings=found.warnings + _warnings(validation),
    )


def describe(
    y: Integers,
    predicted: Integers,
    classes: Sequence[str],
    weights: Floats,
    n_folds: int,
    *,
    units: Integers | None = None,
    by_priors: Floats | None = None,
    convincing: bool = False,
) -> Validation:
    """Of held-out predictions. `convincing` says that their probabilities beat guessing.

    Rows with one number in `units` may err together. `by_priors` are the rows' weights at the
    priors, if those are not the table's own.
    """
    misses = y != predicted
    plain, clear_gain = _estimate(misses, y, weights, units)
    at_priors = None
    if by_priors is not None:
        at_priors, clear_gain = _estimate(misses, y, by_priors, units)
    return Validation(
        **(dict(plain) | compare(y, predicted, classes, weights)),
        folds=n_folds,
        at_priors=at_priors,
        better_than_guessing=convincing or clear_gain,
    )


def _estimate(
    misses: Booleans, y: Integers, weights: Floats, units: Integers | None
) -> tuple[Estimate, bool]:
    """The error at these weights, and whether it is clearly less than that of guessing."""
    error = float(np.average(misses, weights=weights))
    size = _effective_size(misses, weights, units)
    chance = max(1 - np.bincount(y, weights).max() / weights.sum(), 0)
    found = Estimate(
        error=error, standard_error=math.sqrt(error * (1 - error) / size), chance_error=chance
    )
    return found, bool(chance - error > 3 * math.sqrt(chance * (1 - chance) / size))


def _effective_size(misses: Booleans, weights: Floats, units: Integers | None) -> float:
    """How many independent rows of one weight would tell the error as closely."""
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


def _units_of(training: Training, held_out: Integers) -> Integers | None:
    if training.units is None:
        return None
    units = np.zeros(len(training.sample.y), np.intp)
    units[training.rows.index] = training.units
    return units[held_out]


def _warnings(validation: Validation) -> list[str]:
    warnings = []
    judged = validation.at_priors or validation
    if not validation.better_than_guessing:
        warnings.append(
            f"On held-out rows this fit does no better than guessing, within the noise: its error "
            f"is {judged.error:.0%}, and always naming the commonest class gives "
            f"{judged.chance_error:.0%}. Do not trust a clean plot of the training rows."
        )
    recalls = zip(validation.classes, validation.recall, strict=True)
    if unseen := [label for label, recall in recalls if recall is None]:
        warnings.append(
            f"The validation does not cover class {listed(unseen)}: "
            "it has too few rows or groups to hold any out."
        )
    return warnings


def _unvalidated(found: Fit, reason: str) -> Fit:
    return replace(found, warnings=[*found.warnings, f"There is no validation: {reason}"])

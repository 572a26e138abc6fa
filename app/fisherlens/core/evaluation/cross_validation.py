"""Cross-validation: every row answered by a fit that has not seen it, and calibration by that."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import starmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fisherlens.core.errors import InvalidInput
from fisherlens.core.evaluation.calibration import Calibration, calibrate
from fisherlens.core.evaluation.folds import ENOUGH_OF_A_CLASS, Folds, split
from fisherlens.core.evaluation.reference import N_MEASURES, held_out_reference, measure_fit
from fisherlens.core.evaluation.validation import describe, doubts_about, effective_size
from fisherlens.core.model.decision import decide
from fisherlens.core.model.scoring import weights_at_priors
from fisherlens.core.numerics.arrays import Floats, Integers
from fisherlens.core.progress import Observer
from fisherlens.core.training.fit import Fit
from fisherlens.core.training.training import Training


def out_of_fold(folds: Folds, answers: Iterator[NDArray[Any]], observer: Observer) -> NDArray[Any]:
    """Joins the answers for the rows of each fold, in the order of `folds.held_out`.

    They are drawn one at a time, so that the observer hears of a fold before its work begins.
    """
    joined = None
    for number, held in enumerate(folds.each, 1):
        observer.phase(f"validating fold {number} of {len(folds.each)}")
        answer = next(answers)
        if joined is None:
            joined = np.empty((len(folds.held_out), *answer.shape[1:]), answer.dtype)
        joined[np.searchsorted(folds.held_out, held)] = answer
    assert joined is not None
    return joined


def cross_validate(
    fitted: Fit,
    training: Training,
    folds: Folds,
    refit: Callable[[Training], Fit],
    *,
    anew: Callable[[Training], Training] | None,
    per_class: bool,
    observer: Observer,
) -> Fit:
    """`fitted` with its validation, calibration and reference, or a warning that says why not.

    Where the steps were chosen by the labels, `anew` has each fold choose its own.
    """

    def measure_fold(rest: Training, held: Integers) -> Floats:
        own = anew(rest) if anew else rest
        measured = measure_fit(own, refit(own), held)
        if fitted.repeat or own is not rest:  # distances compare only among fits of one kind
            alike = measure_fit(rest, (fitted.repeat or refit)(rest), held)
            measured[:, -N_MEASURES:] = alike[:, -N_MEASURES:]
        return measured

    if not folds.each:
        return fitted.warning(
            "There is no validation: no row can be held out without losing its class."
        )
    answers = starmap(measure_fold, split(training, folds, per_class=per_class))
    try:
        measured = out_of_fold(folds, answers, observer)
    except InvalidInput as error:
        return fitted.warning(f"There is no validation: a fold cannot be fitted. {error}")
    fitted = replace(fitted, reference=held_out_reference(training, fitted, folds, measured))
    return _validated(fitted, training, folds, measured[:, :-N_MEASURES])


def _validated(fitted: Fit, training: Training, folds: Folds, scores: Floats) -> Fit:
    """Calibrates by the out-of-fold (n, c) log-likelihoods, and scores the calibrated rule."""
    sample = training.sample
    classes = fitted.gaussians
    y = sample.y[folds.held_out]
    weights = sample.weights_of(folds.held_out)
    by_priors = weights_at_priors(y, weights, classes.priors)
    scores -= scores.max(axis=1, keepdims=True)
    misses = decide(classes, scores) != y

    def calibrated(shares: Floats) -> Calibration:
        size = effective_size(misses, shares, folds.units_of(folds.held_out))
        return calibrate(scores, y, classes.log_priors, shares, size, flawless=not misses.any())

    calibration = calibrated(by_priors)
    if not calibration.convincing and sample.weights is not None:
        # A few heavy rows must not drown what all the others show.
        unweighted = calibrated(weights_at_priors(y, np.ones(len(y)), classes.priors))
        calibration = unweighted if unweighted.convincing else calibration
    classes = replace(classes, calibration=calibration.power, prior_power=calibration.prior_power)
    shares = training.summary.totals / training.summary.totals.sum()
    validation = describe(
        folds,
        y,
        decide(classes, scores),
        sample.classes,
        weights,
        by_priors=None if np.allclose(classes.priors, shares) else by_priors,
        convincing=calibration.convincing,
    )
    fitted = replace(fitted, gaussians=classes, validation=validation)
    held = np.bincount(y, minlength=len(sample.classes))
    well_covered = held >= np.minimum(training.rows.counts, ENOUGH_OF_A_CLASS)
    return fitted.warning(*doubts_about(validation, well_covered))

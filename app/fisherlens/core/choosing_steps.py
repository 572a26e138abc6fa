"""`prepare=auto`: the steps under which held-out rows' labels are likeliest.

Fisher's discriminant stands in for the job's method, as it is quick and steady. The log loss
decides, for a count of errors among a few dozen rows is mostly chance.
"""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from fisherlens.core.data.sample import Sample
from fisherlens.core.errors import InvalidInput
from fisherlens.core.evaluation.calibration import tempered_loss
from fisherlens.core.evaluation.folds import Folds, split
from fisherlens.core.evaluation.reference import N_MEASURES, measure_fit
from fisherlens.core.methods.fisher.method import fit_lda
from fisherlens.core.model.preparation import Prepared, prepare, prepared_outline
from fisherlens.core.model.scoring import weights_at_priors
from fisherlens.core.options.base import ProjectionOptions
from fisherlens.core.options.fisher import LdaOptions
from fisherlens.core.progress import SILENT, Observer
from fisherlens.core.result import PrepareCandidate
from fisherlens.core.training.training import Training, first_training

# On real tables each further candidate won more often by luck than by merit.
_CANDIDATES = (("log",), ("snv",))
# In the log-likelihood of all the held-out rows: what chance gives at one standard deviation.
_LEAST_GAIN = 0.5


def prepare_as_asked(raw: Sample, options: ProjectionOptions, observer: Observer) -> Prepared:
    if options.prepare != "auto":
        return prepare(raw, options)
    observer.phase("choosing the preparation")
    candidates = _compare(raw, options)
    return replace(prepare(raw, _with_choice(options, candidates)), candidates=candidates)


def prepared_anew(fold: Training, *, per_class: bool) -> Training:
    """The fold with the steps that it would choose without its held-out rows."""
    sample = fold.sample
    assert isinstance(sample, Prepared)
    options = _with_choice(sample.options, _compare(sample.raw, sample.options))
    if options == sample.options:
        return fold
    return first_training(prepare(sample.raw, options), options, per_class=per_class)


def _with_choice(
    options: ProjectionOptions, candidates: list[PrepareCandidate]
) -> ProjectionOptions:
    steps = next((tuple(each.steps) for each in candidates if each.chosen), ())
    return options.model_copy(update={"prepare": steps})


def _compare(raw: Sample, options: ProjectionOptions) -> list[PrepareCandidate]:
    """Leaves out a candidate that the table does not allow, as `log` where a value is negative."""
    fisher = LdaOptions(shrinkage=options.shrinkage, priors=options.priors, seed=options.seed)
    losses: dict[tuple[str, ...], float] = {}
    try:
        plain = _training(raw, fisher, ())
        folds = Folds.for_validation(plain, fisher, fit_lda(plain, fisher, SILENT).gaussians.priors)
        if not folds.each:
            return []
        losses[()] = _held_out_loss(plain, folds, fisher)
    except InvalidInput:
        return []
    del plain
    for steps in _CANDIDATES:
        with suppress(InvalidInput):
            losses[steps] = _held_out_loss(_training(raw, fisher, steps), folds, fisher)
    units = folds.units_of(folds.held_out)
    handicap = _LEAST_GAIN / len(folds.held_out if units is None else np.unique(units))
    best = min(losses, key=lambda steps: losses[steps] + handicap * len(steps))
    return [
        PrepareCandidate(steps=list(steps), loss=loss, chosen=steps == best)
        for steps, loss in losses.items()
        if math.isfinite(loss)
    ]


def _training(raw: Sample, fisher: LdaOptions, steps: tuple[str, ...]) -> Training:
    options = fisher.model_copy(update={"prepare": steps})
    prepared_outline(raw.outline(), options)  # refuses a table that is too narrow
    return first_training(prepare(raw, options), options, per_class=False)


def _held_out_loss(training: Training, folds: Folds, fisher: LdaOptions) -> float:
    scores = []
    for rest, held in split(training, folds, per_class=False):
        fitted = fit_lda(rest, fisher, SILENT)
        scores.append(measure_fit(rest, fitted, held)[:, :-N_MEASURES])
    rows = np.concatenate(folds.each)
    y = training.sample.y[rows]
    classes = fitted.gaussians
    weights = weights_at_priors(y, training.sample.weights_of(rows), classes.priors)
    return tempered_loss(np.vstack(scores), y, classes.log_priors, weights)

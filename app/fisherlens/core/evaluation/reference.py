"""The rows that a new row's typicality is ranked among."""

import numpy as np

from fisherlens.core.data.sample import Sample
from fisherlens.core.evaluation.folds import enough_rows
from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.model.model import Model
from fisherlens.core.model.typicality import Gauge, Measures, Reference, view_distance
from fisherlens.core.numerics.arrays import Floats, Integers, blocks
from fisherlens.core.numerics.thinning import even_picks, thin
from fisherlens.core.training.fit import Fit
from fisherlens.core.training.training import Training

N_MEASURES = len(Measures._fields)

_MOST_STAND_INS = 200


def measure_fit(training: Training, fitted: Fit, rows: Integers) -> Floats:
    """For each of the sample's `rows`, its log-likelihood in each class and then its measures."""
    gauge = Gauge(fitted.center, training.coordinates.scale)
    return _measure(training.sample.X, rows, fitted.W, gauge, fitted.gaussians)


@np.errstate(over="ignore", invalid="ignore")
def _measure(X: Floats, rows: Integers, W: Floats, gauge: Gauge, classes: Gaussians) -> Floats:
    c = len(classes.priors)
    measured = np.empty((len(rows), c + N_MEASURES))
    for block in blocks(len(rows), max(len(W), c), at_least=min(W.shape[1], 32)):
        centred = X[rows[block]] - gauge.center
        Y = centred @ W
        scores = classes.log_likelihoods(Y)
        spread, size = gauge.read(centred)
        size *= gauge.sides(spread, size)
        measured[block, :c] = scores
        measured[block, c:] = np.transpose([view_distance(classes, Y, scores), spread, size])
    return measured


def held_out_reference(
    training: Training, fitted: Fit, held: Integers, measured: Floats
) -> Reference:
    """From the rows `held`, each measured by a fit without it.

    The limits also take in those rows as `fitted` sees them, for it may use a feature that no fold
    could.
    """
    if training.wild.mended_rows:  # a mistyped row must not make others like it ordinary
        ordinary = ~np.isin(held, training.wild.mended_rows)
        held = held[ordinary]
        measured = measured[ordinary]
    stand_ins = _stand_ins(training, held)
    rows = np.append(held, stand_ins)
    own = measure_fit(training, fitted, rows)
    if len(stand_ins):
        measured = np.vstack([measured, own[len(held) :]])
    return _reference(measured, training.sample.weights_of(rows)).covering(_measures(own))


def _stand_ins(training: Training, held: Integers) -> Integers:
    """Some rows of each class of which none was held out. Without them it would be far itself."""
    rows = training.rows
    is_covered = np.bincount(training.sample.y[held], minlength=len(rows.counts)) > 0
    left = np.flatnonzero(~is_covered[rows.y])
    if not len(left):
        return left
    quota = max(min(_MOST_STAND_INS, len(held)) // np.count_nonzero(~is_covered), 1)
    places, _ = thin(rows.y[left], training.keys[left], np.full(len(rows.counts), quota))
    return rows.index[left[places[:_MOST_STAND_INS]]]


def own_reference(sample: Sample, rows: Integers, model: Model, source: Model | None) -> Reference:
    """From rows that the model has seen, which serve where they are far more than it could learn.

    Rows that would be far by the reference of `source`, stretched to these, are no part of it.
    """
    weights = sample.weights_of(rows)
    enough = enough_rows(len(model.classes))
    if len(rows) > enough:
        rows = rows[even_picks(weights, enough)]
        weights = np.ones(len(rows))
    measured = _measure(sample.X, rows, model.W, model.gauge, model.gaussians)
    if source is None or source.reference is None:
        return _reference(measured, weights)
    usual = source.reference.is_usual_among(_measures(measured))
    return _reference(measured[usual], weights[usual])


def _measures(measured: Floats) -> Measures:
    return Measures(*measured[:, -N_MEASURES:].T)


def _reference(measured: Floats, weights: Floats) -> Reference:
    return Reference.of(_measures(measured), measured[:, :-N_MEASURES], weights)

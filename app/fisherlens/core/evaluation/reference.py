"""The rows that a new row's typicality is ranked among."""

import numpy as np

from fisherlens.core.data.sample import Sample
from fisherlens.core.evaluation.folds import Folds, enough_rows
from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.model.model import Model
from fisherlens.core.model.typicality import Gauge, Measures, Reference, view_distance
from fisherlens.core.numerics.arrays import Floats, Integers, blocks
from fisherlens.core.numerics.thinning import even_picks, thin
from fisherlens.core.training.fit import Fit
from fisherlens.core.training.training import Training, has_few_rows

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
    training: Training, fitted: Fit, folds: Folds, measured: Floats
) -> Reference:
    """From the held-out rows, each measured by a fit without it.

    The limits also take in those rows and the outermost ones as `fitted` sees them, for it may use
    a feature that no fold could, and a sample may lack the rare rows.
    """
    held = folds.held_out
    if training.wild.mended_rows:  # a mistyped row must not make others like it ordinary
        ordinary = ~np.isin(held, training.wild.mended_rows)
        held = held[ordinary]
        measured = measured[ordinary]
    rows = np.append(held, _stand_ins(training, held))
    own = measure_fit(training, fitted, np.append(rows, _outermost(training, rows)))
    if len(rows) > len(held):
        measured = np.vstack([measured, own[len(held) : len(rows)]])
    reference = _reference(measured, training.sample.weights_of(rows), folds.units_of(rows))
    return reference.covering(_measures(own))


def _outermost(training: Training, measured: Integers) -> Integers:
    """Those that are yet to be measured."""
    rows = np.setdiff1d(training.wild.suspects.outermost, measured)
    return rows[: enough_rows(len(training.rows.counts))]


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


def own_reference(sample: Sample, rows: Integers, model: Model) -> Reference:
    """From rows that the model has seen, which serve if they are far more than it could learn."""
    return _reference(*_measure_some(sample, rows, model))


def scene_reference(scene: Sample, model: Model, source: Model) -> Reference | None:
    """Of an adapted model: its scene's rows, but for those that the source's limits show as strays.

    A model lies close to a small scene, so new rows are then taken to stray as the source's did.
    """
    if model.result.basis == "source":
        return source.reference
    rows = scene.weighted_rows
    is_small = has_few_rows(len(rows), model.gaussians.means.size)
    if source.reference is None:
        return None if is_small else own_reference(scene, rows, model)
    measured, weights = _measure_some(scene, rows, model)
    measures = _measures(measured)
    carried = source.reference.stretched_to(measures)
    usual = (measures.view <= carried.view[-1]) & (measures.spread <= carried.spread[-1])
    own = _reference(measured[usual], weights[usual])
    return own.at_least(carried) if is_small else own


def _measure_some(sample: Sample, rows: Integers, model: Model) -> tuple[Floats, Floats]:
    """As `measure_fit`, for enough of the rows; and the weights of those."""
    weights = sample.weights_of(rows)
    enough = enough_rows(len(model.classes))
    if len(rows) > enough:
        rows = rows[even_picks(weights, enough)]
        weights = np.ones(len(rows))
    return _measure(sample.X, rows, model.W, model.gauge, model.gaussians), weights


def _measures(measured: Floats) -> Measures:
    return Measures(*measured[:, -N_MEASURES:].T)


def _reference(measured: Floats, weights: Floats, units: Integers | None = None) -> Reference:
    return Reference.of(_measures(measured), measured[:, :-N_MEASURES], weights, units)

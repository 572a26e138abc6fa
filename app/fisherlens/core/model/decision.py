"""The one rule that gives a projected row its class, for every door and for validation."""

import numpy as np

from fisherlens.core.data.sample import UNLABELLED
from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.model.typicality import view_distance
from fisherlens.core.numerics.arrays import Floats, Integers, blocks

_BLOCK_ROWS = 256  # with fewer, the calls cost more than the cache saves


def log_posteriors(classes: Gaussians, log_likelihoods: Floats) -> Floats:
    """Of many rows or one, less a term that is the same for all classes.

    p(i | y) is in proportion to prior_i ^ prior_power * likelihood_i(y) ^ calibration.
    """
    scores = classes.calibration * log_likelihoods
    scores += classes.tempered_log_priors
    return scores


def normalised(scores: Floats, best: Floats, out: Floats | None = None) -> Floats:
    """The probabilities of `log_posteriors`, which are spoilt. `best` is each row's greatest."""
    scores -= best
    np.exp(scores, out=scores)
    probabilities: Floats = np.divide(scores, np.add.reduce(scores, -1, keepdims=True), out=out)
    return probabilities


def decide(
    classes: Gaussians, log_likelihoods: Floats, probabilities: Floats | None = None
) -> Integers:
    """Each row's likeliest class. Fills in the (n, c) `probabilities`, if they are wanted.

    A row with a gap, or whose scores overflow, is UNLABELLED and its probabilities are NaN.
    """
    scores = log_posteriors(classes, log_likelihoods)
    places: Integers = scores.argmax(axis=1)  # NaN counts as the greatest
    best = scores[np.arange(len(scores)), places]
    places[~np.isfinite(best)] = UNLABELLED
    if probabilities is not None:
        normalised(scores, best[:, None], probabilities)
    return places


@np.errstate(invalid="ignore", over="ignore")
def classify(
    classes: Gaussians, Y: Floats, probabilities: Floats | None = None, view: Floats | None = None
) -> Integers:
    """`decide` for the rows of Y, a block at a time. Fills in their `view_distance`, if wanted."""
    places = np.empty(len(Y), np.intp)
    for block in blocks(len(Y), len(classes.priors), at_least=_BLOCK_ROWS):
        wanted = None if probabilities is None else probabilities[block]
        log_likelihoods = classes.log_likelihoods(Y[block])
        places[block] = decide(classes, log_likelihoods, wanted)
        if view is not None:
            view[block] = view_distance(classes, Y[block], log_likelihoods)
    return places

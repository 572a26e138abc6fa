"""The one rule that gives a projected row its class, for every door and for validation."""

import numpy as np

from fisherlens.core.data.sample import UNLABELLED
from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.numerics.arrays import Floats, Integers, blocks

_BLOCK_ROWS = 256  # with fewer, the calls cost more than the cache saves


def decide(
    classes: Gaussians, log_likelihoods: Floats, probabilities: Floats | None = None
) -> Integers:
    """Each row's likeliest class. Fills in the (n, c) `probabilities`, if they are wanted.

    p(i | y) is in proportion to prior_i ^ prior_power * likelihood_i(y) ^ calibration.
    A row with a gap, or whose scores overflow, is UNLABELLED and its probabilities are NaN.
    """
    scores = classes.calibration * log_likelihoods
    scores += classes.prior_power * classes.log_priors
    places: Integers = scores.argmax(axis=1)  # NaN counts as the greatest
    best = scores[np.arange(len(scores)), places]
    places[~np.isfinite(best)] = UNLABELLED
    if probabilities is not None:
        scores -= best[:, None]
        np.exp(scores, out=scores)
        np.divide(scores, scores.sum(axis=1, keepdims=True), out=probabilities)
    return places


@np.errstate(invalid="ignore", over="ignore")
def classify(classes: Gaussians, Y: Floats, probabilities: Floats | None = None) -> Integers:
    """`decide` for the rows of Y, a block at a time."""
    places = np.empty(len(Y), np.intp)
    for block in blocks(len(Y), len(classes.priors), at_least=_BLOCK_ROWS):
        wanted = None if probabilities is None else probabilities[block]
        places[block] = decide(classes, classes.log_likelihoods(Y[block]), wanted)
    return places

"""Predictions against known labels."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fisherlens.core.data import inputs
from fisherlens.core.data.labels import label_text, match_labels
from fisherlens.core.data.sample import UNLABELLED
from fisherlens.core.errors import InvalidInput
from fisherlens.core.model.answer import Answer
from fisherlens.core.model.steps.no_data import NoData
from fisherlens.core.numerics.arrays import Floats, Integers
from fisherlens.core.result import MOST_CONFUSED, Score
from fisherlens.core.wording import listed


def weights_at_priors(y: Integers, weights: Floats, priors: Floats) -> Floats:
    """Weights that sum to 1, and make the classes that are present as common as their priors."""
    scaled: Floats = weights * priors[y] / np.bincount(y, weights)[y]
    return scaled / float(scaled.sum())


def score_labels(
    labels: Iterable[Any],
    codes: Integers,
    answer: Answer,
    classes: Sequence[str],
    weights: ArrayLike | None,
    no_data: NoData,
) -> Score:
    """`codes` index the distinct `labels`. Those that `classes` lacks come last."""
    predicted = answer.places
    names = match_labels([label_text(label) for label in labels], classes)
    real = [name for name in names if not no_data.is_code(name)]
    places = {name: place for place, name in enumerate(dict.fromkeys([*classes, *real]))}
    truth = np.array([*(places.get(name, UNLABELLED) for name in names), UNLABELLED])[codes]
    scored = (truth != UNLABELLED) & ~np.isnan(answer.Y[:, 0])
    if weights is not None:
        weights = inputs.as_weights(weights, len(predicted))
        scored &= weights > 0
        weights = weights[scored]
    if not scored.any() or set(names).isdisjoint(classes):
        raise InvalidInput(
            "nothing_to_score",
            f"No complete row has one of the model's labels ({listed(classes)}). "
            "Check which column holds the label.",
        )
    return compare(truth[scored], predicted[scored], list(places), weights)


def compare(
    truth: Integers, predicted: Integers, classes: Sequence[str], weights: Floats | None = None
) -> Score:
    """A row that is predicted UNLABELLED is an error, and has no cell in the confusion matrix."""
    c = len(classes)
    predicted = np.where(predicted == UNLABELLED, c, predicted)
    confusion = []
    if c <= MOST_CONFUSED:
        counts = np.bincount(truth * (c + 1) + predicted, minlength=c * (c + 1))
        confusion = counts.reshape(c, c + 1)[:, :c].tolist()
    right = truth == predicted
    hits = np.bincount(truth, right if weights is None else right * weights, c)

    def share_of(labels: Integers) -> list[float | None]:
        totals = np.bincount(labels, weights, c)[:c].tolist()
        return [hit / total if total else None for hit, total in zip(hits, totals, strict=True)]

    return Score(
        error=float(np.average(~right, weights=weights)),
        n_samples=len(truth),
        classes=list(classes),
        confusion=confusion,
        rejected=np.count_nonzero(predicted == c),
        precision=share_of(predicted),
        recall=share_of(truth),
    )

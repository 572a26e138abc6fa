"""Predictions against known labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fisherlens.core.numerics.arrays import Floats, Integers


def weights_at_priors(y: Integers, weights: Floats, priors: Floats) -> Floats:
    """Weights that sum to 1, and make the classes that are present as common as their priors."""
    scaled: Floats = weights * priors[y] / np.bincount(y, weights)[y]
    return scaled / float(scaled.sum())


def compare(
    truth: Integers, predicted: Integers, classes: Sequence[str], weights: Floats | None = None
) -> dict[str, Any]:
    """The fields of a `Score`."""
    c = len(classes)
    right = truth == predicted
    hits = np.bincount(truth, right if weights is None else right * weights, c)

    def share_of(labels: Integers) -> list[float | None]:
        totals = np.bincount(labels, weights, c).tolist()
        return [hit / total if total else None for hit, total in zip(hits, totals, strict=True)]

    return {
        "error": float(np.average(~right, weights=weights)),
        "n_samples": len(truth),
        "classes": classes,
        "confusion": np.bincount(truth * c + predicted, minlength=c * c).reshape(c, c).tolist(),
        "precision": share_of(predicted),
        "recall": share_of(truth),
    }

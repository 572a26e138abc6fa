"""A confusion matrix, laid out for reading."""

import math
from typing import NamedTuple

import numpy as np

from fisherlens.core.result import Score

_MOST_MISTAKES = 12
_SHADES = 5


class Cell(NamedTuple):
    rows: int
    shade: int  # from 0, for no rows, to 5, by the share of the true class


class Mistake(NamedTuple):
    truth: str
    predicted: str
    rows: int
    share: float  # of the true class


def shaded_cells(score: Score) -> list[list[Cell]]:
    # The root keeps a few mistakes visible beside many right answers.
    return [
        [Cell(count, math.ceil(_SHADES * math.sqrt(count / total))) for count in row]
        for row in score.confusion
        for total in [sum(row) or 1]
    ]


def is_weighted(score: Score) -> bool:
    """Whether the error is other than the counts give."""
    return bool(score.confusion) and not math.isclose(
        score.error, 1 - np.trace(score.confusion) / score.n_samples, abs_tol=1e-9
    )


def commonest_mistakes(score: Score) -> list[Mistake]:
    if not score.confusion:
        return []
    counts = np.array(score.confusion)
    totals = counts.sum(axis=1)
    np.fill_diagonal(counts, 0)
    truths, guesses = np.nonzero(counts)
    order = np.argsort(-counts[truths, guesses], kind="stable")[:_MOST_MISTAKES]
    return [
        Mistake(score.classes[i], score.classes[j], int(counts[i, j]), counts[i, j] / totals[i])
        for i, j in zip(truths[order].tolist(), guesses[order].tolist(), strict=True)
    ]

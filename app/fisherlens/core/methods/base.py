"""The two kinds of method."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fisherlens.core.data.sample import Outline, Sample
from fisherlens.core.model.model import Model
from fisherlens.core.progress import Observer
from fisherlens.core.training.fit import Fit
from fisherlens.core.training.training import Training

# In the signatures below, `Any` is the method's own class of options.


@dataclass(frozen=True)
class Supervised:
    """Finds W from labelled rows. It is cross-validated by calling `fit` on each fold.

    `fit` tells the observer of its start and of every iteration, by `observer.step`.
    """

    fit: Callable[[Training, Any, Observer], Fit]
    per_class: bool  # it needs each class's covariance
    check: Callable[[Any, Outline], None] = lambda options, outline: None  # beyond the usual
    memory: Callable[[Any, Outline], int] = lambda options, outline: 0  # bytes beyond the usual
    uses_rows: bool = False  # class statistics are not enough, so shards give it a sample


@dataclass(frozen=True)
class Adaptation:
    """Carries a fitted model, the source, over to new rows, which its steps have prepared."""

    fit: Callable[[Sample, Any, Model, Observer], Model]
    check: Callable[[Any, Outline, Model], None]
    memory: Callable[[Any, Outline], int]  # peak bytes, beyond the rows

"""The rows that a method is fitted to."""

from dataclasses import dataclass

import numpy as np

from fisherlens.core.numerics.arrays import Floats, Integers

UNLABELLED = -1


@dataclass(frozen=True)
class Outline:
    """What is known of a sample without its rows: enough to refuse a job before it is queued."""

    n_samples: int
    features: tuple[str, ...]
    counts: dict[str, int]  # rows by label; unlabelled rows are in `n_samples` only
    n_groups: int | None = None


@dataclass(frozen=True)
class Sample:
    X: Floats  # (n, d), finite; may be a read-only memory map
    y: Integers  # (n,), an index into `classes`, or UNLABELLED
    classes: tuple[str, ...]
    features: tuple[str, ...]
    weights: Floats | None = None  # (n,); a weight of 2 counts as the row twice
    groups: Integers | None = None  # (n,); rows that share a value stay in one fold

    def outline(self) -> Outline:
        counts = np.bincount(self.y[self.y != UNLABELLED], minlength=len(self.classes))
        return Outline(
            n_samples=len(self.y),
            features=self.features,
            counts=dict(zip(self.classes, counts.tolist(), strict=True)),
            n_groups=None if self.groups is None else len(np.unique(self.groups)),
        )

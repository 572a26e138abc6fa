"""The rows that a method is fitted to."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from fisherlens.core.numerics.arrays import Floats, Integers
from fisherlens.core.options.lists import split_list

UNLABELLED = -1


@dataclass(frozen=True)
class GapRule:
    """What a table's user has said of its gaps. A model fitted to it does the same to new rows."""

    codes: tuple[str, ...] = ()  # `missing_values`: numbers, and words that only a file can hold
    impute: bool = False

    @classmethod
    def of(cls, missing_values: str | None, *, impute: bool) -> Self:
        """From the codes as a user types them."""
        return cls(tuple(split_list(missing_values)), impute)

    @classmethod
    def union(cls, rules: Iterable[GapRule]) -> Self:
        rules = list(rules)
        codes = dict.fromkeys(code for rule in rules for code in rule.codes)
        return cls(tuple(codes), any(rule.impute for rule in rules))


@dataclass(frozen=True)
class Outline:
    """What is known of a sample without its rows: enough to refuse a job before it is queued."""

    n_samples: int
    features: tuple[str, ...]
    counts: dict[str, int]  # rows by label; unlabelled rows are in `n_samples` only
    n_groups: int | None = None
    gaps: GapRule = field(default_factory=GapRule)
    levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class Sample:
    X: Floats  # (n, d), with NaN for gaps; may be a read-only memory map
    y: Integers  # (n,), an index into `classes`, or UNLABELLED
    classes: tuple[str, ...]
    features: tuple[str, ...]
    weights: Floats | None = None  # (n,); a weight of 2 counts as the row twice
    groups: Integers | None = None  # (n,); rows that share a value stay in one fold
    lines: Integers | None = None  # (n,), where each row is in its file, if that is known
    gaps: GapRule = field(default_factory=GapRule)
    # Of each feature that is a category, whose cells hold `level_code`s; none, of an indicator.
    levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def category_columns(self) -> tuple[int, ...]:
        features = self.features if self.levels else ()
        return tuple(j for j, feature in enumerate(features) if feature in self.levels)

    @property
    def line_numbers(self) -> Integers:
        """For messages: a row with no line goes by its position from 1."""
        return np.arange(1, len(self.y) + 1) if self.lines is None else self.lines

    @property
    def weighted_rows(self) -> Integers:
        """All but those of weight 0."""
        return np.arange(len(self.y)) if self.weights is None else np.flatnonzero(self.weights)

    def weights_of(self, rows: Integers) -> Floats:
        return np.ones(len(rows)) if self.weights is None else self.weights[rows]

    def outline(self) -> Outline:
        counts = np.bincount(self.y[self.y != UNLABELLED], minlength=len(self.classes))
        return Outline(
            n_samples=len(self.y),
            features=self.features,
            counts=dict(zip(self.classes, counts.tolist(), strict=True)),
            n_groups=None if self.groups is None else len(np.unique(self.groups)),
            gaps=self.gaps,
            levels=self.levels,
        )

    def take(self, rows: Integers) -> Self:
        return replace(
            self,
            X=self.X[rows],
            y=self.y[rows],
            weights=None if self.weights is None else self.weights[rows],
            groups=None if self.groups is None else self.groups[rows],
            lines=None if self.lines is None else self.lines[rows],
        )

    def hiding(self, rows: Integers) -> Sample:
        """With the labels of these rows taken off, so that a fit passes over them."""
        y = self.y.copy()
        y[rows] = UNLABELLED
        return replace(self, y=y)

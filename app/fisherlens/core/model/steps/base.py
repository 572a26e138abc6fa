"""What a step is."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from fisherlens.core.data.categories import CategoryLevels
from fisherlens.core.data.sample import Outline, Sample
from fisherlens.core.numerics.arrays import Floats, Integers
from fisherlens.core.options.base import ProjectionOptions


@dataclass(frozen=True, eq=False)
class Step(ABC):
    """Is fitted to training rows, is stored in the model's file, and maps rows to rows.

    A step is a frozen dataclass. Its fields are what is stored: arrays, or what JSON can hold.
    """

    name: ClassVar[str]  # in the model's file, so it never changes
    fewest_columns: ClassVar[int] = 0  # of measurements

    @classmethod
    def is_wanted(cls, outline: Outline, options: ProjectionOptions) -> bool:
        """Whether the table's fields or the job's options ask for this step."""
        return cls.name in options.preparations

    @classmethod
    def width(cls, outline: Outline, options: ProjectionOptions) -> int:
        """The most columns that it makes, to check a job before its rows are read."""
        return len(outline.features)

    @classmethod
    @abstractmethod
    def fit(cls, sample: Sample, rows: Integers, options: ProjectionOptions) -> Self:
        """Learns from `rows` alone, by their weights. The sample's others may be held out."""

    @abstractmethod
    def apply(self, X: Floats) -> Floats:
        """A row for each row, each by itself. X is never written to, and may be returned.

        A row with no gap must come out finite. One that comes out with NaN gets no answer.
        """

    def output_features(self, features: tuple[str, ...]) -> tuple[str, ...]:
        """The names of the columns that `apply` gives."""
        return features

    def output_levels(self, sample: Sample) -> CategoryLevels:
        """The `levels` of the sample that it makes of this one."""
        return sample.levels

    def carried(self, scene: Sample, rows: Integers) -> Self:
        """The step of a model that is adapted to a new scene. W's rows must keep their sense."""
        return self


@dataclass(frozen=True, eq=False)
class MeasurementStep(Step):
    """Changes the measurements, and passes over the columns that categories have become."""

    fewest_columns = 1

    passed_over: tuple[int, ...]

    @abstractmethod
    def change(self, X: Floats) -> Floats:
        """As `apply`, for the measurements alone, to as many columns."""

    def apply(self, X: Floats) -> Floats:
        if not self.passed_over:
            return self.change(X)
        measured = np.delete(np.arange(X.shape[1]), self.passed_over)
        result = X.copy()
        result[:, measured] = self.change(X[:, measured])
        return result

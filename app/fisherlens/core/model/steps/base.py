"""What a step is."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

from fisherlens.core.data.sample import Outline, Sample
from fisherlens.core.numerics.arrays import Floats, Integers
from fisherlens.core.options.base import ProjectionOptions


@dataclass(frozen=True, eq=False)
class Step(ABC):
    """Is fitted to training rows, is stored in the model's file, and maps rows to rows.

    A step is a frozen dataclass. Its fields are what is stored: arrays, or what JSON can hold.
    """

    name: ClassVar[str]  # in the model's file, so it never changes
    fewest_columns: ClassVar[int] = 1

    @classmethod
    def is_wanted(cls, outline: Outline, options: ProjectionOptions) -> bool:
        """Whether the table's fields or the job's options ask for this step."""
        return cls.name in options.preparations

    @classmethod
    def width(cls, d: int, options: ProjectionOptions) -> int:
        """The most columns that it makes of d, to check a job before its rows are read."""
        return d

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

    def carried(self, scene: Sample, rows: Integers) -> Self:
        """The step of a model that is adapted to a new scene. W's rows must keep their sense."""
        return self

"""What reading gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fisherlens.core.data.sample import Sample
from fisherlens.core.numerics.arrays import Floats, Integers
from fisherlens.tables.options import Mark


class IgnoredColumn(NamedTuple):
    name: str
    reason: str


@dataclass(frozen=True)
class Incomplete:
    """The rows left out for their gaps, which a model that needs fewer features can still use."""

    sample: Sample  # with NaN for the gaps
    ids: list[str] | None
    places: Integers  # how many of the kept rows come before each
    lines: Integers  # where each is in the file
    noun: str  # what a row is in the file


@dataclass(frozen=True)
class Table:
    """A sample, with an account of how it was read."""

    sample: Sample
    ids: list[str] | None
    label: str | None
    label_guessed: bool  # true unless the user, or a fitted job, named the column
    ignored_columns: list[IgnoredColumn]
    dropped_rows: int
    warnings: list[str]
    repeated_features: list[str]  # those that only a suffix tells apart
    decimal: Mark | None
    incomplete: Incomplete | None


@dataclass(frozen=True)
class JobColumns:
    """The columns that a job was fitted to."""

    features: Sequence[str]
    label: str | None = None
    decimal: Mark | None = None


@dataclass(slots=True)
class Rows:
    """Rows to transform or predict."""

    X: Floats  # (n, d), a row for each input row, with NaN for its gaps; may be read-only
    ids: list[str] | None = None

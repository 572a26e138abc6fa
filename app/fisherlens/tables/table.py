"""What reading gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fisherlens.core.arrays import Floats
from fisherlens.core.sample import Sample


class IgnoredColumn(NamedTuple):
    name: str
    reason: str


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


@dataclass(frozen=True)
class Schema:
    """The columns that a job was fitted to."""

    features: Sequence[str]
    label: str | None = None


@dataclass(slots=True)
class Rows:
    """Rows to transform or predict."""

    X: Floats  # (n, d), a row for each input row, with NaN for its gaps; may be read-only
    ids: list[str] | None = None

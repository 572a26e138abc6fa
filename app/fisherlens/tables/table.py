"""What reading gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from fisherlens.core.data.groups import GroupKeys
from fisherlens.core.data.sample import GapRule, Sample
from fisherlens.core.numerics.arrays import Floats, Integers
from fisherlens.core.options.lists import join_list, split_list
from fisherlens.tables.options import Mark, ReadOptions


class IgnoredColumn(NamedTuple):
    name: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Incomplete:
    """The rows left out for their gaps, which a model that needs fewer features can still use."""

    sample: Sample  # with NaN for the gaps
    ids: list[str] | None
    places: Integers  # how many of the kept rows come before each
    noun: str  # what a row is in the file


@dataclass(frozen=True, kw_only=True)
class Table:
    """A sample, with an account of how it was read."""

    sample: Sample
    ids: list[str] | None
    label: str | None
    label_guessed: bool  # true unless the user, or a fitted job, named the column
    group: str | None  # the column that the sample's groups come from
    group_keys: GroupKeys | None  # by which its groups are matched with those of other shards
    group_warning: str | None  # not among `warnings`, as it does not hold for a fit of shards
    ignored_columns: list[IgnoredColumn]
    dropped_rows: int
    warnings: list[str]
    left_out: str | None  # the warning, among those, that lists the dropped rows
    repeated_features: list[str]  # those that only a suffix tells apart
    decimal: Mark | None
    incomplete: Incomplete | None


@dataclass(frozen=True)
class JobColumns:
    """The columns that a job was fitted to, and how they were read."""

    features: Sequence[str]
    label: str | None = None
    decimal: Mark | None = None
    gaps: GapRule = field(default_factory=GapRule)
    measured_values: Sequence[str] = ()
    categories: Sequence[int] = ()  # their places among the features

    def added_to(self, options: ReadOptions) -> ReadOptions:
        """A file's own fields add to what the job knows, and do not replace it."""
        codes = dict.fromkeys([*self.gaps.codes, *split_list(options.missing_values)])
        measured = dict.fromkeys([*self.measured_values, *split_list(options.measured_values)])
        changes = {
            "missing": options.missing or ("impute" if self.gaps.impute else None),
            "missing_values": join_list(list(codes)) or None,
            "measured_values": join_list(list(measured)) or None,
        }
        return options.model_copy(update=changes).hinting(
            decimal=self.decimal, columns=self.features
        )


@dataclass(slots=True)
class Rows:
    """Rows to transform or predict."""

    X: Floats  # (n, d), a row for each input row, with NaN for its gaps; may be read-only
    ids: list[str] | None = None

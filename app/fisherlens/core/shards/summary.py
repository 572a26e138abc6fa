"""What one shard's task leaves for the fit: a sample of its rows, and the statistics of all."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from fisherlens.core.data.groups import GroupKeys
from fisherlens.core.data.sample import GapRule, Sample
from fisherlens.core.model import archive
from fisherlens.core.model.migrations import SHARD
from fisherlens.core.model.preparation import (
    learning_steps,
    usable_rows,
)
from fisherlens.core.numerics.thinning import thin
from fisherlens.core.options.base import Options, ProjectionOptions
from fisherlens.core.shards.planning import keeps_class_scatter
from fisherlens.core.training.statistics import ClassRows, ClassStatistics, gather
from fisherlens.core.training.suspects import find_suspects
from fisherlens.core.training.training import labelled
from fisherlens.core.training.wild_cells import mend_wild_cells

_KEPT_PER_CLASS = 2  # by each shard, so that the sample lacks no class

_ROWS = ("X", "y", "weights", "groups", "lines")
_GROUP_KEYS = tuple(part.name for part in fields(GroupKeys))
_STATISTICS = tuple(part.name for part in fields(ClassStatistics))


@dataclass(frozen=True)
class ShardSummary:
    kept: Sample  # labelled rows only
    complete: bool  # all of them are kept
    statistics: ClassStatistics | None  # of all of them, unless they are kept or steps are to come
    warnings: list[str]
    group_keys: GroupKeys | None = None  # of the kept rows

    def to_bytes(self) -> bytes:
        stored = {
            name: getattr(self.kept, name) for name in ("classes", "features", "levels", *_ROWS)
        }
        stored |= {name: getattr(self.statistics, name, None) for name in _STATISTICS}
        stored |= vars(self.kept.gaps) | {"complete": self.complete, "warnings": self.warnings}
        keys = self.group_keys
        stored |= {f"group_{name}": getattr(keys, name, None) for name in _GROUP_KEYS}
        return archive.pack(SHARD, stored)

    @classmethod
    def from_bytes(cls, data: bytes, *, job_codes: Sequence[str] = ()) -> Self:
        with archive.unpack(SHARD, data, job_codes=job_codes) as stored:
            kept = Sample(
                classes=tuple(stored["classes"]),
                features=tuple(stored["features"]),
                gaps=GapRule(tuple(stored["codes"]), stored["impute"]),
                levels={feature: tuple(names) for feature, names in stored["levels"].items()},
                **{name: stored[name] for name in _ROWS},
            )
            statistics = None
            if stored["means"] is not None:
                statistics = ClassStatistics(**{name: stored[name] for name in _STATISTICS})
            keys = None
            if stored["group_values"] is not None:
                keys = GroupKeys(**{name: stored[f"group_{name}"] for name in _GROUP_KEYS})
            return cls(kept, stored["complete"], statistics, stored["warnings"], keys)


def summarise(
    sample: Sample, options: Options, share: float, keys: GroupKeys | None = None
) -> ShardSummary:
    """The sample's rule for gaps must be that of the whole table. `keys` replace its groups."""
    if keys is None:
        return _summary(sample, options, share)
    # With a group for each row, the groups that are left tell which rows were kept.
    summary = _summary(replace(sample, groups=np.arange(len(sample.y))), options, share)
    rows = summary.kept.groups
    assert rows is not None
    return replace(summary, kept=replace(summary.kept, groups=None), group_keys=keys.take(rows))


def _summary(sample: Sample, options: Options, share: float) -> ShardSummary:
    assert isinstance(options, ProjectionOptions)
    sample, warnings = usable_rows(sample)
    sample = labelled(sample)
    rows = ClassRows.of(sample.y, len(sample.classes), sample.weights)
    if share >= 1 or not sample.classes:
        return ShardSummary(
            sample.take(np.sort(rows.index)), complete=True, statistics=None, warnings=warnings
        )
    # Shards of one size would otherwise all keep the same positions.
    generator = np.random.default_rng([options.seed, zlib.crc32(sample.X[0].tobytes())])
    quotas = np.maximum(np.round(share * rows.counts).astype(np.intp), _KEPT_PER_CLASS)
    chosen, _ = thin(rows.y, generator.random(len(rows.y)), quotas)
    statistics = None
    if not learning_steps(sample.outline(), options):
        sample, statistics, mended = shard_statistics(sample, options)
        warnings += mended
    kept = sample.take(np.sort(rows.index[chosen]))
    return ShardSummary(kept, complete=False, statistics=statistics, warnings=warnings)


@np.errstate(over="ignore", invalid="ignore")  # the fit refuses what overflows
def shard_statistics(
    sample: Sample, options: ProjectionOptions
) -> tuple[Sample, ClassStatistics, list[str]]:
    """The shard with its wild cells mended, the statistics of that, and warnings of it."""
    c = len(sample.classes)
    rows = ClassRows.of(sample.y, c, sample.weights)
    per_class = keeps_class_scatter(options, c, len(sample.features))
    statistics = gather(sample.X, rows, per_class=per_class)
    if options.is_textbook:
        return sample, statistics, []
    suspects = find_suspects(sample.X, rows, np.sqrt(np.abs(statistics.variances)))
    sample, wild = mend_wild_cells(sample, rows, suspects)
    if wild.mended_rows:
        statistics = gather(sample.X, rows, per_class=per_class)
    return sample, statistics, wild.warnings

"""The fit of all the shards, from their summaries."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fisherlens.core.choosing_steps import prepare_as_asked
from fisherlens.core.data.features import matching_columns
from fisherlens.core.data.labels import match_booleans
from fisherlens.core.data.sample import Sample
from fisherlens.core.fitting import check, fit_prepared, with_warnings
from fisherlens.core.model.model import Model
from fisherlens.core.model.preparation import (
    Prepared,
    passed_through,
    usable_rows,
)
from fisherlens.core.numerics.arrays import Integers
from fisherlens.core.numerics.threads import one_thread_pool
from fisherlens.core.options.base import Options, ProjectionOptions
from fisherlens.core.progress import SILENT, Observer
from fisherlens.core.shards.grouping import ShardGroups
from fisherlens.core.shards.planning import keeps_class_scatter
from fisherlens.core.shards.summary import ShardSummary, shard_statistics
from fisherlens.core.training.merging import aligned, places, stack, unite
from fisherlens.core.training.statistics import ClassStatistics
from fisherlens.core.training.training import labelled


class ShardedFit(NamedTuple):
    model: Model
    kept: Sample
    shards: Integers  # for each row that was kept, the position of its shard


@one_thread_pool()
def fit_shards(
    summaries: Iterable[ShardSummary],
    shards: Iterable[Sample],
    options: Options,
    *,
    observer: Observer = SILENT,
) -> ShardedFit:
    """`shards` are read again, one at a time, only if they were sampled and there are steps.

    The steps are fitted to the rows that were kept, and the statistics have to wait for them.
    """
    assert isinstance(options, ProjectionOptions)
    observer.phase("merging shards")
    total = _Total(options)
    parts: list[Sample] = []
    groups = ShardGroups()
    complete = True
    warnings = []
    for position, summary in enumerate(summaries):
        warnings += _of_shard(position, summary.warnings)
        parts.append(total.add(summary.kept, summary.statistics))
        groups.add(summary.kept, summary.group_keys)
        complete &= summary.complete
    positions = np.repeat(np.arange(len(parts)), [len(part.y) for part in parts])
    kept, of_groups = groups.applied_to(stack(parts, total.classes))
    warnings += of_groups
    prepared = prepare_as_asked(kept, options, observer)
    if not complete and total.statistics is None:
        total, mended = _gather_prepared(shards, prepared)
        warnings += mended
    # Only now are the groups counted. If they are fewer than the folds, each has its own.
    outline = replace(kept.outline(), n_groups=None)
    if total.statistics is not None:
        counts = dict(zip(kept.classes, total.statistics.counts.tolist(), strict=True))
        outline = replace(outline, n_samples=sum(counts.values()), counts=counts)
    check(options, outline)
    model = fit_prepared(prepared, observer, total.statistics)
    return ShardedFit(with_warnings(model, warnings), kept, positions)


class _Total:
    """The classes of the shards so far, and their merged statistics in the first one's features."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.classes: tuple[str, ...] = ()
        self.features: tuple[str, ...] = ()
        self.statistics: ClassStatistics | None = None

    @np.errstate(over="ignore", invalid="ignore")
    def add(self, part: Sample, own: ClassStatistics | None) -> Sample:
        """Gives the part, with its classes spelt as the earlier ones spell them."""
        known = self.classes
        part = replace(part, classes=tuple(match_booleans(part.classes, known)))
        self.classes = unite([known, part.classes])
        self.features = self.features or part.features
        if own is None:
            return part
        c = len(self.classes)
        whole = self.statistics
        if not keeps_class_scatter(self.options, c, len(self.features)):
            own = replace(own, class_scatter=None)
            whole = None if whole is None else replace(whole, class_scatter=None)
        columns = places(self.features, part.features)
        own = aligned(own, places(part.classes, self.classes), c, columns)
        if whole is not None:
            own = aligned(whole, places(known, self.classes), c).merged(own)
        self.statistics = own
        return part


def _gather_prepared(shards: Iterable[Sample], kept: Prepared) -> tuple[_Total, list[str]]:
    total = _Total(kept.options)
    warnings = []
    features = kept.raw.features
    for position, stored in enumerate(shards):
        shard = labelled(usable_rows(stored)[0])
        if shard.classes:
            shard = replace(shard, X=matching_columns(shard, features), features=features)
            shard = passed_through(kept.steps[1:], shard)
            shard, statistics, mended = shard_statistics(shard, kept.options)
            total.add(shard, statistics)
            warnings += _of_shard(position, mended)
    return total, warnings


def _of_shard(position: int, warnings: list[str]) -> list[str]:
    return [f"Shard {position + 1}: {warning}" for warning in warnings]

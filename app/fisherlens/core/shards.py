"""Fits a table that comes in parts, of which no process holds more than one."""

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import NamedTuple, Self

import numpy as np

from fisherlens.core.data.features import matching_columns
from fisherlens.core.data.labels import match_booleans
from fisherlens.core.data.sample import GapRule, Outline, Sample
from fisherlens.core.errors import InvalidInput
from fisherlens.core.evaluation.folds import count_folds
from fisherlens.core.fitting import check, estimate_memory, fit_prepared, with_warnings
from fisherlens.core.methods.base import Supervised
from fisherlens.core.methods.registry import find_method
from fisherlens.core.model import archive
from fisherlens.core.model.migrations import SHARD
from fisherlens.core.model.model import Model
from fisherlens.core.model.preparation import (
    Prepared,
    learning_steps,
    passed_through,
    prepare,
    prepared_outline,
    usable_rows,
)
from fisherlens.core.numerics.arrays import Integers
from fisherlens.core.numerics.thinning import thin
from fisherlens.core.numerics.threads import one_thread_pool
from fisherlens.core.options.base import Options, ProjectionOptions
from fisherlens.core.progress import SILENT, Observer
from fisherlens.core.training.merging import aligned, places, stack, unite
from fisherlens.core.training.statistics import ClassRows, ClassStatistics, gather
from fisherlens.core.training.training import SMALL, labelled
from fisherlens.core.wording import listed

_KEPT_ROWS = 100_000
_KEPT_VALUES = 2**24  # 128 MB
_KEPT_PER_CLASS = 2  # by each shard, so that the sample lacks no class

_ROWS = ("X", "y", "weights", "groups", "lines")
_STATISTICS = tuple(part.name for part in fields(ClassStatistics))


@dataclass(frozen=True)
class ShardSummary:
    kept: Sample  # labelled rows only
    complete: bool  # all of them are kept
    statistics: ClassStatistics | None  # of all of them, unless they are kept or steps are to come
    warnings: list[str]

    def to_bytes(self) -> bytes:
        stored = {name: getattr(self.kept, name) for name in ("classes", "features", *_ROWS)}
        stored |= {name: getattr(self.statistics, name, None) for name in _STATISTICS}
        stored |= vars(self.kept.gaps) | {"complete": self.complete, "warnings": self.warnings}
        return archive.pack(SHARD, stored)

    @classmethod
    def from_bytes(cls, data: bytes, *, job_codes: Sequence[str] = ()) -> Self:
        with archive.unpack(SHARD, data, job_codes=job_codes) as stored:
            kept = Sample(
                classes=tuple(stored["classes"]),
                features=tuple(stored["features"]),
                gaps=GapRule(tuple(stored["codes"]), stored["impute"]),
                **{name: stored[name] for name in _ROWS},
            )
            statistics = None
            if stored["means"] is not None:
                statistics = ClassStatistics(**{name: stored[name] for name in _STATISTICS})
            return cls(kept, stored["complete"], statistics, stored["warnings"])


class ShardedFit(NamedTuple):
    model: Model
    kept: Sample
    shards: Integers  # for each row that was kept, the position of its shard


def merge_outlines(outlines: Iterable[Outline]) -> Outline:
    """The whole table's, with the first shard's order of features."""
    first, *others = parts = list(outlines)
    for number, outline in enumerate(others, 2):
        if differing := set(outline.features) ^ set(first.features):
            raise InvalidInput(
                "shards_differ",
                f"Shards 1 and {number} must have the same features, but only one of them has "
                f"{listed(sorted(differing))}. Upload them with the same columns.",
            )
    counts: Counter[str] = Counter()
    classes = []
    for outline in parts:
        classes.append(tuple(match_booleans(list(outline.counts), list(counts))))
        counts.update(dict(zip(classes[-1], outline.counts.values(), strict=True)))
    groups = [outline.n_groups for outline in parts if outline.n_groups is not None]
    return Outline(
        n_samples=sum(outline.n_samples for outline in parts),
        features=first.features,
        counts={label: counts[label] for label in unite(classes)},
        n_groups=sum(groups) if groups else None,
        gaps=GapRule.union(outline.gaps for outline in parts),
    )


def check_shards(options: Options, outline: Outline) -> None:
    """For the outline of the whole table. It includes `fitting.check`."""
    method = find_method(options.method)
    if not isinstance(method, Supervised):
        raise InvalidInput(
            "not_for_shards", f"Method {options.method!r} cannot take shards: give one dataset."
        )
    check(options, outline)
    assert isinstance(options, ProjectionOptions)
    n_folds = count_folds(options, sum(outline.counts.values()), _widest(outline, options))
    if outline.n_groups is not None and n_folds:
        raise InvalidInput(
            "not_for_shards",
            "Cross-validation cannot keep a group together across shards. "
            "Upload the table as one dataset, or use a method and a cv of 0 that need none.",
        )


def _widest(outline: Outline, options: Options) -> int:
    """The table's features, before or after the steps."""
    assert isinstance(options, ProjectionOptions)
    return max(len(outline.features), len(prepared_outline(outline, options).features))


def row_share(options: Options, outline: Outline) -> float:
    """The share of its rows that each shard keeps. At 1, the shards are simply stacked."""
    n = sum(outline.counts.values())
    d = _widest(outline, options)
    return min(1.0, max(min(_KEPT_ROWS, _KEPT_VALUES // d), 3 * d) / max(n, 1))


def estimate_shard_memory(options: Options, outlines: Sequence[Outline]) -> int:
    """Peak bytes of the largest step: summarising one shard, or merging and fitting."""
    assert isinstance(options, ProjectionOptions)
    whole = merge_outlines(outlines)
    share = row_share(options, whole)
    d = _widest(whole, options)
    c = len(whole.counts)
    kept = replace(whole, n_samples=round(share * whole.n_samples))
    statistics = 0 if share == 1 else 8 * d * d * (3 + c * _per_class(options, c, d))
    largest = max(outline.n_samples for outline in outlines)
    summarising = 8 * largest * (d + 6) + round(3 * 8 * share * largest * d) + 3 * statistics
    merging = 8 * kept.n_samples * d + 5 * statistics + estimate_memory(options, kept)
    if steps := learning_steps(whole, options):  # the fit reads each shard, beside the kept rows
        merging += summarising + 2 * 8 * largest * d * len(steps)
    return max(summarising, merging)


def _per_class(options: Options, c: int, d: int) -> bool:
    method = find_method(options.method)
    assert isinstance(method, Supervised)
    return method.per_class or c * d * d <= (64 if method.uses_rows else 8) * SMALL


def summarise(sample: Sample, options: Options, share: float) -> ShardSummary:
    """The sample's rule for gaps must be that of the whole table."""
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
    statistics = None if learning_steps(sample.outline(), options) else _gather(sample, options)
    kept = sample.take(np.sort(rows.index[chosen]))
    return ShardSummary(kept, complete=False, statistics=statistics, warnings=warnings)


@np.errstate(over="ignore", invalid="ignore")  # the fit refuses what overflows
def _gather(sample: Sample, options: Options) -> ClassStatistics:
    c = len(sample.classes)
    rows = ClassRows.of(sample.y, c, sample.weights)
    return gather(sample.X, rows, per_class=_per_class(options, c, len(sample.features)))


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
    complete = True
    warnings = []
    for position, summary in enumerate(summaries):
        warnings += [f"Shard {position + 1}: {warning}" for warning in summary.warnings]
        parts.append(total.add(summary.kept, summary.statistics))
        complete &= summary.complete
    positions = np.repeat(np.arange(len(parts)), [len(part.y) for part in parts])
    kept = stack(parts, total.classes)
    prepared = prepare(kept, options)
    if not complete and total.statistics is None:
        total = _gather_prepared(shards, prepared)
    outline = kept.outline()
    if total.statistics is not None:
        counts = dict(zip(kept.classes, total.statistics.counts.tolist(), strict=True))
        outline = replace(outline, n_samples=sum(counts.values()), counts=counts)
    check(options, outline)
    observer.phase("fitting")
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
        if not _per_class(self.options, c, len(self.features)):
            own = replace(own, class_scatter=None)
            whole = None if whole is None else replace(whole, class_scatter=None)
        columns = places(self.features, part.features)
        own = aligned(own, places(part.classes, self.classes), c, columns)
        if whole is not None:
            own = aligned(whole, places(known, self.classes), c).merged(own)
        self.statistics = own
        return part


def _gather_prepared(shards: Iterable[Sample], kept: Prepared) -> _Total:
    total = _Total(kept.options)
    features = kept.raw.features
    for stored in shards:
        shard = labelled(usable_rows(stored)[0])
        if shard.classes:
            shard = replace(shard, X=matching_columns(shard, features), features=features)
            shard = passed_through(kept.steps[1:], shard)
            total.add(shard, _gather(shard, kept.options))
    return total

"""Fits a table that comes in parts, of which no process holds more than one."""

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from fisherlens.core.data.sample import Outline, Sample
from fisherlens.core.errors import InvalidInput
from fisherlens.core.evaluation.folds import count_folds
from fisherlens.core.fitting import check, estimate_memory, fit_training
from fisherlens.core.methods.base import Supervised
from fisherlens.core.methods.registry import METHODS
from fisherlens.core.model import archive
from fisherlens.core.model.model import Model
from fisherlens.core.numerics.arrays import Integers
from fisherlens.core.numerics.threads import one_thread_pool
from fisherlens.core.options import Options
from fisherlens.core.options.base import ProjectionOptions
from fisherlens.core.progress import SILENT, Observer
from fisherlens.core.training.merging import aligned, places, stack, unite
from fisherlens.core.training.statistics import ClassRows, ClassStatistics, gather
from fisherlens.core.training.training import SMALL, labelled, make_training
from fisherlens.core.wording import listed

_KEPT_ROWS = 100_000
_KEPT_VALUES = 2**24  # 128 MB
_KEPT_PER_CLASS = 2  # by each shard, so that the sample lacks no class


@dataclass(frozen=True)
class ShardSummary:
    kept: Sample  # labelled rows only
    statistics: ClassStatistics | None  # of all the shard's rows; None if all are kept

    def to_bytes(self) -> bytes:
        kept = self.kept
        arrays = {"X": kept.X, "y": kept.y, "weights": kept.weights, "groups": kept.groups}
        for part in fields(ClassStatistics):
            arrays[part.name] = getattr(self.statistics, part.name, None)
        return archive.pack("shard", {"classes": kept.classes, "features": kept.features}, arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        with archive.unpack("shard", data) as (header, arrays):
            names = tuple(header["classes"]), tuple(header["features"])
            kept = Sample(
                arrays["X"], arrays["y"], *names, arrays.get("weights"), arrays.get("groups")
            )
            if "means" not in arrays:
                return cls(kept, None)
            counts = arrays["counts"]
            totals = arrays["totals"]
            means = arrays["means"]
            scatters = arrays["scatter"], arrays.get("class_scatter")
            return cls(kept, ClassStatistics(counts, totals, means, *scatters))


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
    for outline in parts:
        counts.update(outline.counts)
    groups = [outline.n_groups for outline in parts if outline.n_groups is not None]
    return Outline(
        n_samples=sum(outline.n_samples for outline in parts),
        features=first.features,
        counts={label: counts[label] for label in unite([tuple(o.counts) for o in parts])},
        n_groups=sum(groups) if groups else None,
    )


def check_shards(options: Options, outline: Outline) -> None:
    """For the outline of the whole table. It includes `fitting.check`."""
    method = METHODS[options.method]
    if not isinstance(method, Supervised):
        raise InvalidInput(
            "not_for_shards", f"Method {options.method!r} cannot take shards: give one dataset."
        )
    check(options, outline)
    assert isinstance(options, ProjectionOptions)
    n_folds = count_folds(options, sum(outline.counts.values()), len(outline.features))
    if outline.n_groups is not None and (n_folds or method.validates_itself):
        raise InvalidInput(
            "not_for_shards",
            "Cross-validation cannot keep a group together across shards. "
            "Upload the table as one dataset, or use a method and a cv of 0 that need none.",
        )


def row_share(options: Options, outline: Outline) -> float:
    """The share of its rows that each shard keeps. At 1, the shards are simply stacked."""
    n = sum(outline.counts.values())
    d = len(outline.features)
    return min(1.0, max(min(_KEPT_ROWS, _KEPT_VALUES // d), 3 * d) / max(n, 1))


def estimate_shard_memory(options: Options, outlines: Sequence[Outline]) -> int:
    """Peak bytes of the largest step: summarising one shard, or merging and fitting."""
    whole = merge_outlines(outlines)
    share = row_share(options, whole)
    d = len(whole.features)
    c = len(whole.counts)
    kept = replace(whole, n_samples=round(share * whole.n_samples))
    statistics = 0 if share == 1 else 8 * d * d * (3 + c * _per_class(options, c, d))
    largest = max(outline.n_samples for outline in outlines)
    summarising = 8 * largest * (d + 6) + round(3 * 8 * share * largest * d) + 3 * statistics
    merging = 8 * kept.n_samples * d + 5 * statistics + estimate_memory(options, kept)
    return max(summarising, merging)


def _per_class(options: Options, c: int, d: int) -> bool:
    method = METHODS[options.method]
    assert isinstance(method, Supervised)
    return method.per_class or c * d * d <= (64 if method.uses_rows else 8) * SMALL


def summarise(sample: Sample, options: Options, share: float) -> ShardSummary:
    assert isinstance(options, ProjectionOptions)
    sample = labelled(sample)
    c = len(sample.classes)
    d = len(sample.features)
    rows = ClassRows.of(sample.y, c, sample.weights)
    if share >= 1 or c == 0:
        return ShardSummary(_take(sample, np.sort(rows.index)), None)
    # Shards of one size would otherwise all keep the same positions.
    generator = np.random.default_rng([options.seed, zlib.crc32(sample.X[0].tobytes())])
    chosen = [
        generator.choice(members, _quota(len(members), share), replace=False)
        for members in np.split(rows.index, rows.starts[1:])
    ]
    with np.errstate(over="ignore", invalid="ignore"):  # the fit refuses what overflows
        statistics = gather(sample.X, rows, per_class=_per_class(options, c, d))
    return ShardSummary(_take(sample, np.sort(np.concatenate(chosen))), statistics)


def _quota(count: int, share: float) -> int:
    return min(count, max(round(share * count), _KEPT_PER_CLASS))


def _take(sample: Sample, rows: Integers) -> Sample:
    return replace(
        sample,
        X=sample.X[rows],
        y=sample.y[rows],
        weights=None if sample.weights is None else sample.weights[rows],
        groups=None if sample.groups is None else sample.groups[rows],
    )


@one_thread_pool()
def fit_shards(
    summaries: Iterable[ShardSummary], options: Options, *, observer: Observer = SILENT
) -> tuple[Model, Sample]:
    """The model, and the rows that were kept."""
    observer.phase("merging shards")
    method = METHODS[options.method]
    assert isinstance(method, Supervised)
    sample, statistics = _merge(summaries, options)
    outline = sample.outline()
    if statistics is not None:
        counts = dict(zip(sample.classes, statistics.counts.tolist(), strict=True))
        outline = replace(outline, n_samples=sum(counts.values()), counts=counts)
    check(options, outline)
    observer.phase("fitting")
    training = make_training(sample, per_class=method.per_class, statistics=statistics)
    return fit_training(training, options, observer), sample


def _merge(
    summaries: Iterable[ShardSummary], options: Options
) -> tuple[Sample, ClassStatistics | None]:
    parts: list[Sample] = []
    classes: tuple[str, ...] = ()
    whole: ClassStatistics | None = None
    for summary in summaries:
        part = summary.kept
        known = classes
        parts.append(part)
        classes = unite([known, part.classes])
        if summary.statistics is None:
            continue
        c = len(classes)
        columns = places(parts[0].features, part.features)
        own = summary.statistics
        if not _per_class(options, c, len(columns)):
            own = replace(own, class_scatter=None)
            whole = None if whole is None else replace(whole, class_scatter=None)
        own = aligned(own, places(part.classes, classes), c, columns)
        with np.errstate(over="ignore", invalid="ignore"):
            whole = own if whole is None else aligned(whole, places(known, classes), c).merged(own)
    return stack(parts, classes), whole

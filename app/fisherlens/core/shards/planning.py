"""What the shards' outlines tell before a row is read: refusals, the sample's size and memory."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from fisherlens.core.data.categories import united_levels
from fisherlens.core.data.labels import match_booleans
from fisherlens.core.data.sample import GapRule, Outline
from fisherlens.core.errors import InvalidInput
from fisherlens.core.fitting import check, estimate_memory
from fisherlens.core.methods.base import Supervised
from fisherlens.core.methods.registry import find_method
from fisherlens.core.model.preparation import (
    learning_steps,
    prepared_outline,
)
from fisherlens.core.options.base import Options, ProjectionOptions
from fisherlens.core.training.merging import unite
from fisherlens.core.training.training import SMALL
from fisherlens.core.wording import listed

_KEPT_ROWS = 100_000
_KEPT_VALUES = 2**24  # 128 MB


def merge_outlines(outlines: Iterable[Outline]) -> Outline:
    """The whole table's, with the first shard's order of features."""
    first, *others = parts = list(outlines)
    for number, outline in enumerate(others, 2):
        if differing := set(outline.features) ^ set(first.features):
            raise InvalidInput(
                "shards_differ",
                f"Shards 1 and {number} must have the same features, but only one of them has "
                f"{listed(sorted(differing))}. Give them the same columns or `features`.",
            )
    counts: Counter[str] = Counter()
    classes = []
    for outline in parts:
        classes.append(tuple(match_booleans(list(outline.counts), list(counts))))
        counts.update(dict(zip(classes[-1], outline.counts.values(), strict=True)))
    grouped = any(outline.n_groups is not None for outline in parts)
    # A group may lie in several shards, so their true number may be less.
    most_groups = sum(outline.n_groups or outline.n_samples for outline in parts)
    return Outline(
        n_samples=sum(outline.n_samples for outline in parts),
        features=first.features,
        counts={label: counts[label] for label in unite(classes)},
        n_groups=most_groups if grouped else None,
        gaps=GapRule.union(outline.gaps for outline in parts),
        levels=united_levels([outline.levels for outline in parts]),
    )


def check_shards(options: Options, outline: Outline) -> None:
    """For the outline of the whole table. It includes `fitting.check`."""
    method = find_method(options.method)
    if not isinstance(method, Supervised):
        raise InvalidInput(
            "not_for_shards", f"Method {options.method!r} cannot take shards: give one dataset."
        )
    check(options, outline)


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
    statistics = 0 if share == 1 else 8 * d * d * (3 + c * keeps_class_scatter(options, c, d))
    largest = max(outline.n_samples for outline in outlines)
    summarising = 8 * largest * (d + 6) + round(3 * 8 * share * largest * d) + 3 * statistics
    merging = 8 * kept.n_samples * d + 5 * statistics + estimate_memory(options, kept)
    if steps := learning_steps(whole, options):  # the fit reads each shard, beside the kept rows
        merging += summarising + 2 * 8 * largest * d * len(steps)
    return max(summarising, merging)


def keeps_class_scatter(options: Options, c: int, d: int) -> bool:
    method = find_method(options.method)
    assert isinstance(method, Supervised)
    return method.per_class or c * d * d <= (64 if method.uses_rows else 8) * SMALL

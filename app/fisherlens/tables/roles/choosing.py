"""Which columns become X, and why each of the others is left out."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from fisherlens.core.errors import InvalidInput
from fisherlens.core.numerics.arrays import Booleans, Integers
from fisherlens.core.wording import quoted
from fisherlens.tables.grid.cells import has_fractions
from fisherlens.tables.grid.grid import Grid, Levels
from fisherlens.tables.roles import categories
from fisherlens.tables.roles.features import match_features
from fisherlens.tables.roles.fields import Fields
from fisherlens.tables.roles.label import (
    Labels,
)
from fisherlens.tables.roles.non_features import (
    EMPTY,
    LABEL_COPY,
    TEXT,
    check_numbers,
)
from fisherlens.tables.table import JobColumns

_ASKED = "named in `ignore`"
_CODED_LABEL = re.compile(r"class|label|species|diagnos|target|categ|code", re.IGNORECASE)


class FeatureColumns(NamedTuple):
    columns: Integers
    nominal: Booleans  # for each of them, whether it is a category
    reasons: dict[int, str]  # why each column with no other use is left out


def choose_features(
    grid: Grid, fields: Fields, labels: Labels, reasons: dict[int, str], like: JobColumns | None
) -> FeatureColumns:
    label = labels.column
    taken = fields.taken(label)
    otherwise = "not a feature of the job" if like else "not in `features`"
    if like:
        columns = _listed_features(grid, fields.features, like) if fields.features else []
        columns = columns or match_features(grid, like, taken, reasons)
        found = {columns[place] for place in like.categories}
    elif fields.features:
        columns = fields.features
        found = categories.among_listed(grid, reasons, columns, fields.keyword)
        found.update(fields.categorical)
    else:
        reasons = reasons | dict.fromkeys(_copies(grid, label), LABEL_COPY)
        reasons |= dict.fromkeys(grid.left_out, "flagged in the file as no feature")
        found, reasons = categories.by_default(
            grid, reasons, taken, labels.levels.codes, fields.keyword
        )
        found.update(fields.categorical)
        usable = (j for j in range(grid.width) if j in found or j not in reasons)
        columns = [j for j in usable if j not in taken]
    if not columns:
        raise _no_features(grid, reasons)
    chosen = np.array(columns)
    nominal = np.isin(chosen, list(found))
    check_numbers(grid, chosen[~nominal])
    unused = set(range(grid.width)).difference(columns, (label, fields.weight, fields.group))
    explained = reasons | dict.fromkeys(fields.ignore, _ASKED)
    return FeatureColumns(chosen, nominal, {j: explained.get(j, otherwise) for j in sorted(unused)})


def _listed_features(grid: Grid, columns: list[int], like: JobColumns) -> list[int]:
    """By name if these are the job's features, and otherwise in the order given."""
    if len(columns) != len(like.features):
        detail = f"`features` lists {len(columns):,}, but the job has {len(like.features):,}."
        raise InvalidInput("missing_features", detail)
    named = [j for name in like.features if (j := grid.lookup.find(name)) is not None]
    return named if grid.header and sorted(named) == sorted(columns) else columns


def _copies(grid: Grid, label: int | None) -> list[int]:
    """Columns such as `classvalue` beside `species`, which would give the answer away.

    The name must suggest it too, since a real feature may be constant within each class.
    """
    if label is None:
        return []
    own = grid.names[label].lower()
    named = [
        j
        for j in grid.named(range(grid.width))
        if _CODED_LABEL.search(name := grid.names[j]) or (len(own) > 2 and own in name.lower())
        if j != label and not has_fractions(grid.values[:100, j])
    ]
    return [j for j in named if _same_partition(grid.levels(j), grid.levels(label))]


def _same_partition(first: Levels, second: Levels) -> bool:
    pairs = first.codes * (len(second.names) + 1) + second.codes
    return len(np.unique(pairs)) == len(np.unique(first.codes)) == len(np.unique(second.codes))


def _no_features(grid: Grid, reasons: dict[int, str]) -> InvalidInput:
    found = "; ".join(f"{quoted(grid.names[j])} is {reasons[j]}" for j in list(reasons)[:5])
    return InvalidInput(
        "no_features",
        f"No {grid.column_noun} of numbers is left to be a feature{found and f' ({found})'}. "
        "Check that the file is a table, or set `delimiter`, `features` or `categorical`.",
    )


def left_out_warnings(grid: Grid, reasons: dict[int, str]) -> list[str]:
    """A job carries warnings, and its reader should hear of columns that nobody asked to drop."""
    quiet: Collection[str] = (EMPTY, _ASKED, "not a feature of the job", "not in `features`")
    found = [f"{quoted(grid.names[j])} ({why})" for j, why in reasons.items() if why not in quiet]
    more = f" and {len(found) - 10:,} more" if len(found) > 10 else ""
    has_numbers = any(why not in quiet and not grid.word_counts[j] for j, why in reasons.items())
    remedy = " To use a column of numbers, list it in `features`." if has_numbers else ""
    if any(why in (TEXT, LABEL_COPY) and grid.word_counts[j] for j, why in reasons.items()):
        remedy += " To use text as categories, list it in `categorical`."
    return [f"Not used as features: {', '.join(found[:10])}{more}.{remedy}"] if found else []

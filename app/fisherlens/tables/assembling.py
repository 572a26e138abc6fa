"""A grid to a table: each column gets its role, and the features become X."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fisherlens.core.data.groups import Grouping, GroupKeys, choose_grouping
from fisherlens.core.data.labels import lookalikes
from fisherlens.core.data.numbers import readings
from fisherlens.core.data.sample import UNLABELLED, GapRule, Sample
from fisherlens.core.errors import InvalidInput
from fisherlens.core.numerics.arrays import Booleans, Floats, Integers
from fisherlens.core.wording import counted, numbered, quoted
from fisherlens.tables.grid.cells import has_fractions
from fisherlens.tables.grid.grid import Grid, Levels
from fisherlens.tables.layout.transposing import transpose_hint
from fisherlens.tables.options import Limits, ReadOptions
from fisherlens.tables.roles import categories
from fisherlens.tables.roles.codes import check_codes
from fisherlens.tables.roles.features import check_header, match_features
from fisherlens.tables.roles.groups import id_keys, named_keys
from fisherlens.tables.roles.joining import Joined, join_labels
from fisherlens.tables.roles.label import (
    Labels,
    check_classes,
    check_last_label,
    guess_labels,
    labels_in,
    no_labels,
)
from fisherlens.tables.roles.missing import resolve_gaps
from fisherlens.tables.roles.non_features import (
    EMPTY,
    ID,
    LABEL_COPY,
    TEXT,
    check_numbers,
    id_column,
    non_features,
)
from fisherlens.tables.table import IgnoredColumn, Incomplete, JobColumns, Rows, Table

_ASKED = "named in `ignore`"
_CODED_LABEL = re.compile(r"class|label|species|diagnos|target|categ|code", re.IGNORECASE)


class _Fields:
    """The columns that the form's fields name."""

    def __init__(self, grid: Grid, options: ReadOptions, apart: Grid | None = None) -> None:
        def one(field: str, value: str | None) -> int | None:
            try:
                return grid.lookup.one(field, value) if value else None
            except InvalidInput as error:
                raise InvalidInput(error.code, error.detail + transpose_hint(grid)) from None

        self.unlabelled = _is_none(options.label)
        self.label = None if self.unlabelled or apart is not None else one("label", options.label)
        self.weight = one("weight", options.weight)
        self.ungrouped = _is_none(options.group)
        group = None if self.ungrouped else options.group
        self.group_apart = None  # a column of the `labels` file
        if group and apart is not None and not apart.is_array and grid.lookup.find(group) is None:
            self.group_apart = apart.lookup.find(group) if apart.header else None
        self.group = one("group", group) if self.group_apart is None else None
        self.ignore = set(grid.lookup.several("ignore", options.ignore))
        self.features = grid.lookup.several("features", options.features)
        self.keyword, self.categorical = categories.asked_for(grid, options.categorical)
        for field, columns in (("features", self.features), ("categorical", self.categorical)):
            if self.label in columns:
                detail = f"{quoted(options.label)} is the label, so it cannot be in `{field}` too."
                raise InvalidInput("invalid_option", detail)

    def taken(self, label: int | None) -> set[int]:
        """The columns that have another use than as features."""
        return {j for j in (label, self.weight, self.group) if j is not None} | self.ignore


def _is_none(field: str | None) -> bool:
    """A column of that name is given by its position."""
    return (field or "").strip().lower() == "none"


def assemble_table(
    grid: Grid, apart: Grid | None, options: ReadOptions, limits: Limits, like: JobColumns | None
) -> Table:
    """`apart` holds the labels, if they came apart from the features."""
    fields = _Fields(grid, options, apart)
    labels, joined = _labels(grid, apart, fields, options, like)
    if like is None:
        check_classes(grid, labels)
    check_last_label(grid, labels)
    found = non_features(grid, [labels.column], labels.levels.codes)
    ids = _ids(grid, found)
    columns, nominal, reasons = _features(grid, fields, labels, found, like)
    check_codes(grid, columns[~nominal], options)
    weights = _weights(grid, fields.weight)
    keys = _group_keys(grid, joined, fields, found, columns)
    kept = resolve_gaps(grid, columns, nominal, labels.levels, options.missing, like)
    grouping = _grouping(keys, labels.levels, kept.rows)
    groups = grouping.groups
    y, classes = _among(labels.levels, kept.rows, by_value=bool(options.hints.codes))
    limits.check_classes(len(classes))
    warnings = [*grid.warnings, *labels.warnings, *_left_out(grid, reasons)]
    warnings += filter(None, [kept.left_out, *kept.warnings])
    warnings += _unlabelled(grid, y, kept.rows) + lookalikes(classes)
    reasons |= dict.fromkeys(np.setdiff1d(columns, kept.columns, True).tolist(), "missing values")
    features = tuple(like.features if like else (grid.names[j] for j in kept.columns.tolist()))
    coded = categories.write_codes(grid, columns[nominal].tolist(), kept.rows)
    pairs = zip(features, kept.columns.tolist(), strict=True) if coded else ()
    category_levels = {name: coded[j] for name, j in pairs if j in coded}
    warnings += categories.spelling_warnings(category_levels)

    def sample(X: Floats, levels: Levels, rows: Integers) -> Sample:
        return Sample(
            X=X,
            y=levels.codes,
            classes=tuple(levels.names),
            features=features,
            weights=None if weights is None else weights[rows],
            groups=None if groups is None else groups[rows],
            lines=grid.lines[rows],
            gaps=GapRule.of(options.missing_values, impute=options.missing == "impute"),
            levels=category_levels,
        )

    incomplete = None
    if (rows := kept.incomplete) is not None:  # before `extract` writes over them
        incomplete = Incomplete(
            sample=sample(grid.values[np.ix_(rows, columns)], _among(labels.levels, rows), rows),
            ids=ids and [ids[i] for i in rows.tolist()],
            places=np.searchsorted(kept.rows, rows),
            noun=grid.row_noun,
        )
    dropped = grid.height - len(kept.rows)
    return Table(
        sample=sample(grid.extract(kept.rows, kept.columns), Levels(y, classes), kept.rows),
        ids=[ids[i] for i in kept.rows.tolist()] if ids and dropped else ids,
        label=labels.name,
        label_guessed=labels.guessed,
        group=grouping.column,
        group_keys=keys and keys.take(kept.rows),
        group_warning=grouping.warning,
        ignored_columns=[IgnoredColumn(grid.names[j], why) for j, why in sorted(reasons.items())],
        dropped_rows=dropped,
        warnings=warnings,
        left_out=kept.left_out,
        repeated_features=[name for name in features if name in grid.repeated],
        decimal=grid.decimal,
        incomplete=incomplete,
    )


def assemble_rows(grid: Grid, options: ReadOptions, like: JobColumns) -> Rows:
    fields = _Fields(grid, options)
    reasons = non_features(grid, [fields.label])
    labels = replace(no_labels(grid), column=fields.label)
    columns, nominal, _ = _features(grid, fields, labels, reasons, like)
    if options.header is None:
        check_header(grid, columns, like.features)
    used = set(columns.tolist())
    ids = _ids(grid, {j: reason for j, reason in reasons.items() if j not in used})
    categories.write_codes(grid, columns[nominal].tolist(), rows=np.arange(0))
    return Rows(grid.extract(np.arange(grid.height), columns), ids)


def _labels(
    grid: Grid, apart: Grid | None, fields: _Fields, options: ReadOptions, like: JobColumns | None
) -> tuple[Labels, Joined | None]:
    if fields.unlabelled:
        return no_labels(grid), None
    if apart is None:
        return _own_labels(grid, fields, like), None
    if apart.is_array and apart.header:
        return Labels(apart.levels(0), apart.names[0]), None
    return join_labels(grid, _ids(grid, non_features(grid, ())), apart, options.label)


def _own_labels(grid: Grid, fields: _Fields, like: JobColumns | None) -> Labels:
    if fields.label is not None:
        return labels_in(grid, fields.label)
    if grid.is_array:
        return no_labels(grid)
    if like is None:
        taken = fields.taken(None).union(fields.features, fields.categorical, grid.left_out)
        if grid.label is not None and grid.label not in taken:
            return labels_in(grid, grid.label)
        return guess_labels(grid, taken)
    column = grid.lookup.find(like.label) if like.label else None
    # With no names, a table of just the features has one of them where the label used to be.
    if column is None or (not grid.header and grid.width <= len(like.features)):
        return no_labels(grid)
    return labels_in(grid, column)


class _Features(NamedTuple):
    columns: Integers
    nominal: Booleans  # for each of them, whether it is a category
    reasons: dict[int, str]  # why each column with no other use is left out


def _features(
    grid: Grid, fields: _Fields, labels: Labels, reasons: dict[int, str], like: JobColumns | None
) -> _Features:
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
    return _Features(chosen, nominal, {j: explained.get(j, otherwise) for j in sorted(unused)})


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


def _ids(grid: Grid, reasons: dict[int, str]) -> list[str] | None:
    column = id_column(grid, reasons)
    return None if column is None else grid.texts(column)


def _weights(grid: Grid, column: int | None) -> Floats | None:
    if column is None:
        return None
    check_numbers(grid, np.array([column]))
    weights = grid.values[:, column].copy()
    if len(bad := np.flatnonzero(~(weights >= 0))):
        detail = (
            f"The weight in {grid.place(int(bad[0]), column)} is missing or negative. "
            "Give 0 or more."
        )
        raise InvalidInput("invalid_weight", detail)
    return weights


def _group_keys(
    grid: Grid, joined: Joined | None, fields: _Fields, reasons: dict[int, str], features: Integers
) -> GroupKeys | None:
    """An id in `ignore` is an id still, but one in `features` or `weight` is a measurement."""
    if fields.ungrouped:
        return None
    if fields.group is not None:
        return named_keys(grid, fields.group)
    if fields.group_apart is not None and joined is not None:
        return named_keys(joined.grid, fields.group_apart, joined)
    ids = [
        j for j, why in reasons.items() if why == ID and j != fields.weight and j not in features
    ]
    return id_keys(grid, ids, joined)


def _grouping(keys: GroupKeys | None, labels: Levels, kept: Integers) -> Grouping:
    """Chosen for the rows that are kept. The others get groups too, as they may come back."""
    y = np.full_like(labels.codes, UNLABELLED)
    y[kept] = labels.codes[kept]
    return choose_grouping(keys, y)


def _among(levels: Levels, rows: Integers, *, by_value: bool = False) -> Levels:
    """The labels of some rows, without the classes that none of them has."""
    codes = levels.codes[rows]
    present = np.flatnonzero(np.bincount(codes[codes != UNLABELLED]))
    if by_value:  # 0.50 is a word, and would come after 0.75
        values = [readings(levels.names[code]).get("point", np.inf) for code in present]
        present = present[np.argsort(values, kind="stable")]
    renumbered = np.full(len(levels.names) + 1, UNLABELLED)
    renumbered[present] = np.arange(len(present))
    return Levels(renumbered[codes], [levels.names[code] for code in present.tolist()])


def _left_out(grid: Grid, reasons: dict[int, str]) -> list[str]:
    """A job carries warnings, and its reader should hear of columns that nobody asked to drop."""
    quiet: Collection[str] = (EMPTY, _ASKED, "not a feature of the job", "not in `features`")
    found = [f"{quoted(grid.names[j])} ({why})" for j, why in reasons.items() if why not in quiet]
    more = f" and {len(found) - 10:,} more" if len(found) > 10 else ""
    has_numbers = any(why not in quiet and not grid.word_counts[j] for j, why in reasons.items())
    remedy = " To use a column of numbers, list it in `features`." if has_numbers else ""
    if any(why in (TEXT, LABEL_COPY) and grid.word_counts[j] for j, why in reasons.items()):
        remedy += " To use text as categories, list it in `categorical`."
    return [f"Not used as features: {', '.join(found[:10])}{more}.{remedy}"] if found else []


def _unlabelled(grid: Grid, y: Integers, rows: Integers) -> list[str]:
    lines = grid.lines[rows[y == UNLABELLED]]
    if len(lines) in (0, len(y)):
        return []
    return [
        f"Only mlse and mlest use the {counted(len(lines), grid.row_noun)} with no label: "
        f"{numbered(lines, grid.row_noun)}. Other methods leave them out."
    ]

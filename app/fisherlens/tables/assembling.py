"""A grid to a table: each column gets its role, and the features become X."""

from dataclasses import replace

import numpy as np

from fisherlens.core.data.groups import Grouping, GroupKeys, choose_grouping
from fisherlens.core.data.labels import lookalikes
from fisherlens.core.data.numbers import readings
from fisherlens.core.data.sample import UNLABELLED, GapRule, Sample
from fisherlens.core.errors import InvalidInput
from fisherlens.core.numerics.arrays import Floats, Integers
from fisherlens.core.wording import counted, numbered
from fisherlens.tables.grid.grid import Grid, Levels
from fisherlens.tables.options import Limits, ReadOptions
from fisherlens.tables.roles import categories
from fisherlens.tables.roles.choosing import choose_features, left_out_warnings
from fisherlens.tables.roles.codes import check_codes
from fisherlens.tables.roles.features import check_header
from fisherlens.tables.roles.fields import Fields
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
    ID,
    check_numbers,
    id_column,
    non_features,
)
from fisherlens.tables.table import IgnoredColumn, Incomplete, JobColumns, Rows, Table


def assemble_table(
    grid: Grid, apart: Grid | None, options: ReadOptions, limits: Limits, like: JobColumns | None
) -> Table:
    """`apart` holds the labels, if they came apart from the features."""
    fields = Fields(grid, options, apart)
    labels, joined = _labels(grid, apart, fields, options, like)
    if like is None:
        check_classes(grid, labels)
    check_last_label(grid, labels)
    found = non_features(grid, [labels.column], labels.levels.codes)
    ids = _ids(grid, found)
    columns, nominal, reasons = choose_features(grid, fields, labels, found, like)
    check_codes(grid, columns[~nominal], options)
    weights = _weights(grid, fields.weight)
    keys = _group_keys(grid, joined, fields, found, columns)
    kept = resolve_gaps(grid, columns, nominal, labels.levels, options.missing, like)
    grouping = _grouping(keys, labels.levels, kept.rows)
    groups = grouping.groups
    y, classes = _among(labels.levels, kept.rows, by_value=bool(options.hints.codes))
    limits.check_classes(len(classes))
    warnings = [*grid.warnings, *labels.warnings, *left_out_warnings(grid, reasons)]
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
    fields = Fields(grid, options)
    reasons = non_features(grid, [fields.label])
    labels = replace(no_labels(grid), column=fields.label)
    columns, nominal, _ = choose_features(grid, fields, labels, reasons, like)
    if options.header is None:
        check_header(grid, columns, like.features)
    used = set(columns.tolist())
    ids = _ids(grid, {j: reason for j, reason in reasons.items() if j not in used})
    categories.write_codes(grid, columns[nominal].tolist(), rows=np.arange(0))
    return Rows(grid.extract(np.arange(grid.height), columns), ids)


def _labels(
    grid: Grid, apart: Grid | None, fields: Fields, options: ReadOptions, like: JobColumns | None
) -> tuple[Labels, Joined | None]:
    if fields.unlabelled:
        return no_labels(grid), None
    if apart is None:
        return _own_labels(grid, fields, like), None
    if apart.is_array and apart.header:
        return Labels(apart.levels(0), apart.names[0]), None
    return join_labels(grid, _ids(grid, non_features(grid, ())), apart, options.label)


def _own_labels(grid: Grid, fields: Fields, like: JobColumns | None) -> Labels:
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
    grid: Grid, joined: Joined | None, fields: Fields, reasons: dict[int, str], features: Integers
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


def _unlabelled(grid: Grid, y: Integers, rows: Integers) -> list[str]:
    lines = grid.lines[rows[y == UNLABELLED]]
    if len(lines) in (0, len(y)):
        return []
    return [
        f"Only mlse and mlest use the {counted(len(lines), grid.row_noun)} with no label: "
        f"{numbered(lines, grid.row_noun)}. Other methods leave them out."
    ]

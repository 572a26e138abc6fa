"""A table in the store: its description in the record, and its arrays as npy files."""

import numpy as np
import orjson

from fisherlens.core.data.groups import GroupKeys
from fisherlens.core.data.sample import UNLABELLED, Sample
from fisherlens.core.numerics.arrays import Floats, Integers, blocks
from fisherlens.jobs.blobs.base import Payload
from fisherlens.jobs.files import Files
from fisherlens.jobs.idempotency import Key
from fisherlens.jobs.ids import new_token
from fisherlens.jobs.incomplete import INCOMPLETE_FILE, pack_incomplete
from fisherlens.jobs.records import Description, StoredDataset
from fisherlens.jobs.store import Store
from fisherlens.tables.options import ReadOptions
from fisherlens.tables.table import Table

_GROUP_KEYS = "group-keys.npy"
_OPTIONAL_ARRAYS = ("weights.npy", "groups.npy", "lines.npy")  # of the sample


def describe(table: Table, name: str | None, options: ReadOptions) -> Description:
    outline = table.sample.outline()
    keys = table.group_keys
    return Description(
        name=name,
        n_samples=outline.n_samples,
        n_groups=outline.n_groups,
        features=list(outline.features),
        levels=dict(outline.levels),
        repeated_features=table.repeated_features,
        ignored_columns=dict(table.ignored_columns),
        label=table.label,
        label_guessed=table.label_guessed,
        group=table.group,
        group_guessed=bool(table.group and keys and not keys.named),
        group_columns=list(keys.columns) if keys else [],
        group_warning=table.group_warning,
        counts=outline.counts,
        dropped_rows=table.dropped_rows,
        missing_values=options.missing_values,
        measured_values=options.measured_values,
        impute=outline.gaps.impute,
        decimal=table.decimal,
        constant_row=_constant_row(table.sample),
        warnings=table.warnings,
        left_out=table.left_out,
    )


def _constant_row(sample: Sample) -> list[float] | None:
    """The row and not a flag, since shards that are each constant may differ from each other."""
    X = sample.X
    labelled = sample.y != UNLABELLED
    rows = np.flatnonzero(labelled if sample.weights is None else labelled & (sample.weights > 0))
    parts = (X[rows[block]] for block in blocks(len(rows), X.shape[1]))
    constant = len(rows) and all((part == X[rows[0]]).all() for part in parts)
    return X[rows[0]].tolist() if constant else None


def save_dataset(
    store: Store, owner: str, token: str, key: Key | None, table: Table, description: Description
) -> StoredDataset:
    sample = table.sample
    first_line = first_if_consecutive(sample.lines)
    optional: dict[str, Payload | None] = {
        "weights.npy": sample.weights,
        "groups.npy": sample.groups,
        _GROUP_KEYS: table.group_keys.values if table.group_keys else None,
        "lines.npy": sample.lines if first_line is None else None,
        "ids.json": None if table.ids is None else orjson.dumps(table.ids),
        INCOMPLETE_FILE: None if table.incomplete is None else pack_incomplete(table.incomplete),
    }
    files = {name: payload for name, payload in optional.items() if payload is not None}
    record = StoredDataset(
        owner=owner,
        id=f"{StoredDataset.prefix}_{token}",
        folder=new_token(),
        key=key.digest if key else None,
        description=description,
        first_line=first_line,
        optional_files=list(files),
    )
    return store.add(record, {"X.npy": _narrowed(sample.X), "y.npy": sample.y, **files})


def first_if_consecutive(lines: Integers | None) -> int | None:
    """Of ascending lines. Most tables lose no row, and then one number tells them all."""
    if lines is None or int(lines[-1]) - int(lines[0]) != len(lines) - 1:
        return None
    return int(lines[0])


def lines_from(first_line: int | None, count: int) -> Integers | None:
    return None if first_line is None else np.arange(first_line, first_line + count)


def _narrowed(X: Floats) -> Payload:
    """Pixels and counts are stored exactly in a quarter of the bytes, and of the time."""
    narrow = np.empty(X.shape, np.int16)
    with np.errstate(invalid="ignore"):
        for block in blocks(*X.shape):
            narrow[block] = X[block]
            if not np.array_equal(narrow[block], X[block]):
                return X
    return narrow


def load_sample(store: Store, record: StoredDataset) -> Sample:
    names = (
        "X.npy",
        "y.npy",
        *(name for name in record.optional_files if name in _OPTIONAL_ARRAYS),
    )
    arrays = {name: Files.of(store, record).read_array(name) for name in names}
    return Sample(
        X=arrays["X.npy"].astype(float, copy=False),
        y=np.array(arrays["y.npy"]),
        classes=tuple(record.description.counts),
        features=tuple(record.description.features),
        weights=arrays.get("weights.npy"),
        groups=arrays.get("groups.npy"),
        lines=arrays.get("lines.npy", lines_from(record.first_line, record.description.n_samples)),
        gaps=record.description.gaps,
        levels=record.description.levels,
    )


def load_group_keys(store: Store, record: StoredDataset) -> GroupKeys | None:
    table = record.description
    if not table.group_columns:
        return None
    return GroupKeys(
        columns=table.group_columns,
        values=Files.of(store, record).read_array(_GROUP_KEYS),
        named=table.group is not None and not table.group_guessed,
    )


def load_ids(store: Store, record: StoredDataset) -> list[str] | None:
    if "ids.json" not in record.optional_files:
        return None
    return Files.of(store, record).read("ids.json", orjson.loads)

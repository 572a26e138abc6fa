"""A table in the store: its description in the record, and its arrays as npy files."""

import numpy as np
import orjson

from fisherlens.core.data.sample import UNLABELLED, Outline, Sample
from fisherlens.core.numerics.arrays import Floats, blocks
from fisherlens.jobs.blobs.base import Payload
from fisherlens.jobs.idempotency import Key
from fisherlens.jobs.ids import new_token
from fisherlens.jobs.incomplete import INCOMPLETE_FILE, pack_incomplete
from fisherlens.jobs.records import StoredDataset, now
from fisherlens.jobs.replies import ClassCount, Dataset, IgnoredColumn
from fisherlens.jobs.store import Store
from fisherlens.tables.table import Table


def describe(table: Table, name: str | None, missing_values: str | None) -> Dataset:
    """The description of a table that has no id yet."""
    outline = table.sample.outline()
    return Dataset(
        id="",
        name=name,
        created_at=now(),
        n_samples=outline.n_samples,
        n_features=len(outline.features),
        n_groups=outline.n_groups,
        features=list(outline.features),
        label=table.label,
        label_guessed=table.label_guessed,
        classes=[ClassCount(label=label, count=count) for label, count in outline.counts.items()],
        ignored_columns=[
            IgnoredColumn(name=column.name, reason=column.reason)
            for column in table.ignored_columns
        ],
        dropped_rows=table.dropped_rows,
        missing_values=missing_values,
        decimal=table.decimal,
        constant_row=_constant_row(table.sample),
        repeated_features=table.repeated_features,
        warnings=table.warnings,
    )


def _constant_row(sample: Sample) -> list[float] | None:
    """The row and not a flag, since shards that are each constant may differ from each other."""
    X = sample.X
    labelled = sample.y != UNLABELLED
    rows = np.flatnonzero(labelled if sample.weights is None else labelled & (sample.weights > 0))
    parts = (X[rows[block]] for block in blocks(len(rows), X.shape[1]))
    constant = len(rows) and all((part == X[rows[0]]).all() for part in parts)
    return X[rows[0]].tolist() if constant else None


def outline_of(dataset: Dataset, *, labelled: bool = True) -> Outline:
    counts = {each.label: each.count for each in dataset.classes} if labelled else {}
    return Outline(dataset.n_samples, tuple(dataset.features), counts, dataset.n_groups)


def save_dataset(
    store: Store, owner: str, token: str, key: Key | None, table: Table, dataset: Dataset
) -> StoredDataset:
    sample = table.sample
    optional: dict[str, Payload | None] = {
        "weights.npy": sample.weights,
        "groups.npy": sample.groups,
        "ids.json": None if table.ids is None else orjson.dumps(table.ids),
        INCOMPLETE_FILE: None if table.incomplete is None else pack_incomplete(table.incomplete),
    }
    files = {name: payload for name, payload in optional.items() if payload is not None}
    id = f"{StoredDataset.prefix}_{token}"
    record = StoredDataset(
        owner=owner,
        id=id,
        folder=new_token(),
        key=key.digest if key else None,
        dataset=dataset.model_copy(update={"id": id}),
        optional_files=list(files),
    )
    return store.add(record, {"X.npy": _narrowed(sample.X), "y.npy": sample.y, **files})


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
    names = ("X.npy", "y.npy", *(name for name in record.optional_files if name.endswith(".npy")))
    arrays = {name: store.read_array(record, record.folder, name) for name in names}
    return Sample(
        X=arrays["X.npy"].astype(float, copy=False),
        y=np.array(arrays["y.npy"]),
        classes=tuple(each.label for each in record.dataset.classes),
        features=tuple(record.dataset.features),
        weights=arrays.get("weights.npy"),
        groups=arrays.get("groups.npy"),
    )


def load_ids(store: Store, record: StoredDataset) -> list[str] | None:
    if "ids.json" not in record.optional_files:
        return None
    ids: list[str] = orjson.loads(store.read_file(record, record.folder, "ids.json"))
    return ids

"""A stored table's incomplete rows, which come back for a model that needs none of their gaps."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from fisherlens.core.data.features import matching_columns, positions
from fisherlens.core.data.sample import UNLABELLED, Sample
from fisherlens.core.model import archive
from fisherlens.core.numerics.arrays import Booleans
from fisherlens.core.training.merging import places
from fisherlens.jobs.records import StoredDataset
from fisherlens.jobs.replies import ClassCount, Dataset
from fisherlens.jobs.store import Store
from fisherlens.tables.table import Incomplete
from fisherlens.tables.wording import left_out_rows

INCOMPLETE_FILE = "incomplete.npz"
_KIND = "table of incomplete rows"


def pack_incomplete(rows: Incomplete) -> bytes:
    sample = rows.sample
    header = {"classes": sample.classes, "ids": rows.ids, "noun": rows.noun}
    arrays = {name: getattr(sample, name) for name in ("X", "y", "weights", "groups")}
    return archive.pack(_KIND, header, arrays | {"places": rows.places, "lines": rows.lines})


def described_for(store: Store, record: StoredDataset, features: Sequence[str]) -> Dataset:
    """The dataset as it is for a model of these features. Refuses one that cannot serve it."""
    dataset = record.dataset
    positions(features, dataset.features, dataset.repeated_features)
    if not (found := _usable(store, record, features)):
        return dataset
    rows, usable = found
    counts = Counter({each.label: each.count for each in dataset.classes})
    counts.update(rows.sample.classes[code] for code in rows.sample.y[usable] if code != UNLABELLED)
    outdated = left_out_rows(rows.lines, rows.noun)
    warnings = [warning for warning in dataset.warnings if warning not in outdated]
    changes = {
        "n_samples": dataset.n_samples + int(usable.sum()),
        "classes": [ClassCount(label=label, count=count) for label, count in counts.items()],
        "warnings": warnings + left_out_rows(rows.lines[~usable], rows.noun),
    }
    return dataset.model_copy(update=changes)


def restored(
    store: Store,
    record: StoredDataset,
    features: Sequence[str],
    sample: Sample,
    ids: list[str] | None = None,
) -> tuple[Sample, list[str] | None]:
    """The dataset's sample and ids, with the rows that have all these features back in place."""
    if not (found := _usable(store, record, features)):
        return sample, ids
    rows, usable = found

    def joined(kept: Any, more: Any) -> Any:
        return np.insert(kept, rows.places[usable], more[usable], axis=0)

    more = rows.sample
    classes = tuple(dict.fromkeys([*sample.classes, *more.classes]))
    whole = Sample(
        joined(matching_columns(sample, features), matching_columns(more, features)),
        joined(sample.y, np.append(places(more.classes, classes), UNLABELLED)[more.y]),
        classes,
        tuple(features),
        None if sample.weights is None else joined(sample.weights, more.weights),
        None if sample.groups is None else joined(sample.groups, more.groups),
    )
    return whole, ids and joined(np.array(ids, object), np.array(rows.ids, object)).tolist()


def _usable(
    store: Store, record: StoredDataset, features: Sequence[str]
) -> tuple[Incomplete, Booleans] | None:
    if INCOMPLETE_FILE not in record.optional_files:
        return None
    file = store.read_file(record, record.folder, INCOMPLETE_FILE)
    with archive.unpack(_KIND, file) as (header, arrays):
        names = tuple(header["classes"]), tuple(record.dataset.features)
        sample = Sample(
            arrays["X"], arrays["y"], *names, arrays.get("weights"), arrays.get("groups")
        )
        rows = Incomplete(sample, header["ids"], arrays["places"], arrays["lines"], header["noun"])
    usable = np.asarray(~np.isnan(matching_columns(sample, features)).any(axis=1))
    return (rows, usable) if usable.any() else None

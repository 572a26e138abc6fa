"""A stored table's incomplete rows, which come back for a model that can answer them."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from fisherlens.core.data.features import matching_columns, positions
from fisherlens.core.data.sample import UNLABELLED, Sample
from fisherlens.core.fitting import check_kinds
from fisherlens.core.model import archive
from fisherlens.core.model.model import Model
from fisherlens.core.model.preparation import measurement_gaps, unusable
from fisherlens.core.numerics.arrays import Booleans
from fisherlens.core.training.merging import places
from fisherlens.core.wording import left_out_rows
from fisherlens.jobs.files import Files
from fisherlens.jobs.migrations import INCOMPLETE_ROWS
from fisherlens.jobs.records import Description, StoredDataset
from fisherlens.jobs.store import Store
from fisherlens.tables.table import Incomplete

INCOMPLETE_FILE = "incomplete.npz"
_ARRAYS = ("X", "y", "weights", "groups", "lines")


def pack_incomplete(rows: Incomplete) -> bytes:
    stored = {name: getattr(rows.sample, name) for name in ("classes", *_ARRAYS)}
    stored |= {"ids": rows.ids, "places": rows.places, "noun": rows.noun}
    return archive.pack(INCOMPLETE_ROWS, stored)


def _unpack(data: bytes, features: list[str]) -> Incomplete:
    with archive.unpack(INCOMPLETE_ROWS, data) as stored:
        arrays: dict[str, Any] = {name: stored.get(name) for name in _ARRAYS}
        return Incomplete(
            sample=Sample(classes=tuple(stored["classes"]), features=tuple(features), **arrays),
            ids=stored["ids"],
            places=stored["places"],
            noun=stored["noun"],
        )


@dataclass(frozen=True)
class Restoring:
    """A dataset as it is for one model."""

    record: StoredDataset
    model: Model
    rows: Incomplete | None  # None if no incomplete row comes back
    usable: Booleans

    @classmethod
    def of(cls, store: Store, record: StoredDataset, model: Model) -> Self:
        """Refuses a dataset that lacks the model's features."""
        table = record.description
        positions(model.features, table.features, table.repeated_features)
        check_kinds(model, table.features, table.levels)
        if INCOMPLETE_FILE not in record.optional_files:
            return cls(record, model, None, np.empty(0, bool))
        rows = Files.of(store, record).read(
            INCOMPLETE_FILE, lambda file: _unpack(file, table.features)
        )
        X = matching_columns(rows.sample, model.features)
        usable = ~unusable(measurement_gaps(X, model.category_columns), model.gaps)
        return cls(record, model, rows if usable.any() else None, usable)

    def description(self) -> Description:
        table = self.record.description
        if self.rows is None:
            return table
        more = self.rows.sample
        counts = Counter(table.counts)
        counts.update(more.classes[code] for code in more.y[self.usable] if code != UNLABELLED)
        warnings = [warning for warning in table.warnings if warning != table.left_out]
        changes = {
            "n_samples": table.n_samples + int(self.usable.sum()),
            "counts": dict(counts),
            "warnings": warnings + left_out_rows(more.line_numbers[~self.usable], self.rows.noun),
        }
        return table.model_copy(update=changes)

    def sample(self, kept: Sample) -> Sample:
        """The dataset's sample, with the rows back in their places."""
        if self.rows is None:
            return kept
        more = self.rows.sample
        features = self.model.features
        classes = tuple(dict.fromkeys([*kept.classes, *more.classes]))
        return replace(
            kept,
            X=self._joined(matching_columns(kept, features), matching_columns(more, features)),
            y=self._joined(kept.y, np.append(places(more.classes, classes), UNLABELLED)[more.y]),
            classes=classes,
            features=features,
            levels=self.model.categories,
            weights=self._joined(kept.weights, more.weights),
            groups=self._joined(kept.groups, more.groups),
            lines=self._joined(kept.lines, more.lines),
        )

    def ids(self, kept: list[str] | None) -> list[str] | None:
        if self.rows is None or kept is None:
            return kept
        return list(self._joined(np.array(kept, object), np.array(self.rows.ids, object)))

    def _joined(self, kept: Any, more: Any) -> Any:
        if self.rows is None or kept is None:
            return kept
        return np.insert(kept, self.rows.places[self.usable], more[self.usable], axis=0)

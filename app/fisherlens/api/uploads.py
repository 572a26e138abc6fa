"""From a body to a table, whichever way the table was sent."""

from dataclasses import dataclass
from typing import Any, Self

from fisherlens.api.bodies import Body
from fisherlens.api.queries import with_body_fields
from fisherlens.core.errors import InvalidInput
from fisherlens.jobs.datasets import describe
from fisherlens.jobs.records import Description
from fisherlens.tables.json_rows import parse_with_rows
from fisherlens.tables.options import Limits, ReadOptions, parse_read_options
from fisherlens.tables.reading import read_table, table_from_arrays
from fisherlens.tables.table import JobColumns, Table

ARRAYS = ("X", "y", "features")


@dataclass(frozen=True)
class Upload:
    body: Body
    arrays: dict[str, Any] | None  # those of a JSON body
    reading: dict[str, Any]
    others: dict[str, Any]  # the fields that say nothing of how to read

    @classmethod
    def of(cls, body: Body) -> Self:
        fields = dict(body.fields)
        arrays = None
        if body.json is not None:
            document = parse_with_rows(body.json)
            arrays = {name: document.pop(name, None) for name in ARRAYS}
            fields = with_body_fields(fields, document)
        reading = {name: fields.pop(name) for name in ReadOptions.model_fields if name in fields}
        return cls(body, arrays, reading, fields)

    def refuse_others(self) -> Self:
        parse_read_options(self.others)
        return self

    def read(self, limits: Limits, like: JobColumns | None = None) -> tuple[Table, Description]:
        """The table, and the description that it would be stored with."""
        options = parse_read_options(self.reading)
        described = like.added_to(options) if like else options
        table = self._table(options, limits, like)
        return table, describe(table, self.body.name, described)

    def _table(self, options: ReadOptions, limits: Limits, like: JobColumns | None) -> Table:
        if self.arrays is None:
            labels = self.body.files.get("labels")
            return read_table(self.body.file, options, limits, labels=labels, like=like)
        if self.arrays["X"] is None:
            raise InvalidInput("missing_rows", "The body needs `X`, a list of rows.")
        X, y, features = (self.arrays[name] for name in ARRAYS)
        return table_from_arrays(X, y, features, limits, options=options, like=like)

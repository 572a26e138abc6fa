"""From a body to a table, whichever way the table was sent."""

from dataclasses import dataclass
from typing import Any, Self

from fisherlens.api.bodies import Body, parse_json
from fisherlens.core.errors import InvalidInput
from fisherlens.tables.options import Limits, ReadOptions, parse_read_options
from fisherlens.tables.reading import read_table, table_from_arrays
from fisherlens.tables.table import Schema, Table

_ARRAYS = ("X", "y", "features")


@dataclass(frozen=True)
class Upload:
    body: Body
    arrays: dict[str, Any] | None  # those of a JSON body
    reading: dict[str, Any]
    others: dict[str, Any]  # the fields that say nothing of how to read

    @classmethod
    def of(cls, body: Body) -> Self:
        fields, arrays = dict(body.fields), None
        if body.json is not None:
            document = parse_json(body.json)
            arrays = {name: document.pop(name, None) for name in _ARRAYS}
            fields |= document
        reading = {name: fields.pop(name) for name in ReadOptions.model_fields if name in fields}
        return cls(body, arrays, reading, fields)

    def refuse_others(self) -> Self:
        parse_read_options(self.others)
        return self

    def read(self, limits: Limits, like: Schema | None = None) -> Table:
        options = parse_read_options(self.reading)
        if self.arrays is None:
            labels = self.body.files.get("labels")
            return read_table(self.body.file, options, limits, labels=labels, like=like)
        if self.arrays["X"] is None:
            raise InvalidInput("missing_rows", "The body needs `X`, a list of rows.")
        X, y, features = (self.arrays[name] for name in _ARRAYS)
        return table_from_arrays(X, y, features, limits, options=options, like=like)

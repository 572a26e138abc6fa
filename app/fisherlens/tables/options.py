"""What a user can say about a file, and the limits that it is held to."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from fisherlens.core.errors import InvalidInput, TooLarge


def _as_text(value: Any) -> Any:
    """A program gives positions as numbers and lists as lists, where a form gives text."""
    if isinstance(value, list | tuple):
        return json.dumps([str(item) for item in value])
    return str(value) if type(value) in (int, float) else value


Text = Annotated[str | None, BeforeValidator(_as_text)]


Mark: TypeAlias = Literal["point", "comma"]


class Hints(NamedTuple):
    """What is known of a file from elsewhere than its user."""

    decimal: Mark | None = None  # the mark of the job's table
    codes: tuple[float, ...] = ()  # labels with a fraction, whose last zeros count


class ReadOptions(BaseModel):
    """How to read a table. Most files need none of these."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    label: Text = Field(
        None,
        description="The column that holds the classes: its name, or its position from 1. "
        "`none` reads the table as unlabelled. Left blank, it is looked for.",
    )
    features: Text = Field(
        None,
        description="Use exactly these columns as features: names, positions or ranges such as "
        "`2-9`, separated by commas, or a JSON array.",
    )
    ignore: Text = Field(None, description="Columns to leave out, listed as in `features`.")
    weight: Text = Field(
        None, description="A column of row weights. A weight of 2 counts as the row twice."
    )
    group: Text = Field(
        None,
        description="A column whose equal values keep rows together in cross-validation, "
        "such as a patient or a field.",
    )
    missing: Literal["drop_rows", "drop_features", "impute"] | None = Field(
        None,
        description="What to do about gaps; `impute` fills in the feature's mean. Left blank, "
        "incomplete rows go, or incomplete features if there are more features than rows.",
    )
    missing_values: Text = Field(
        None, description="Further codes for a missing value, separated by commas: `-9999,n.d.`"
    )
    sheet: Text = Field(None, description="The sheet of a workbook: its name, or its position.")
    transpose: bool | None = Field(
        None,
        description="True if each sample is a column, as in gene tables. "
        "The other fields then name rows.",
    )
    header: bool | None = Field(
        None, description="Whether the table starts with column names. Left blank, it is detected."
    )
    delimiter: Literal["comma", "semicolon", "tab", "pipe", "space"] | None = Field(
        None, description="What separates the cells of a text file. Left blank, it is detected."
    )
    decimal: Mark | None = Field(
        None, description="The decimal mark, for files in which `1,234` could be read either way."
    )
    encoding: str | None = Field(
        None,
        description="The encoding of a text file, such as `cp1252`. Left blank, it is detected.",
    )
    _hints: Hints = Hints()

    @property
    def hints(self) -> Hints:
        return self._hints

    def hinting(self, **hints: Any) -> Self:
        options = self.model_copy()
        options._hints = self._hints._replace(**hints)
        return options


def parse_read_options(values: Mapping[str, Any]) -> ReadOptions:
    """Read options from a form's fields, where blank means absent."""
    given = {name: value for name, value in values.items() if value not in (None, "")}
    try:
        return ReadOptions.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
        name = str(fault["loc"][0]) if fault["loc"] else ""
        if name not in ReadOptions.model_fields:
            known = ", ".join(ReadOptions.model_fields)
            detail = f"There is no field {name!r} for reading a table. The fields are: {known}."
            raise InvalidInput("unknown_option", detail) from None
        detail = f"`{name}` cannot be {fault['input']!r}. {fault['msg']}."
        raise InvalidInput("invalid_option", detail) from None


def split_list(field: str | None) -> list[str]:
    """The items of a field that lists several. A JSON array allows for commas within an item."""
    try:
        items = json.loads(field) if field and field.startswith('["') else None
    except (ValueError, RecursionError):
        items = None
    items = items or (field or "").removeprefix("[]").split(",")
    return [text for item in items if (text := str(item).strip())]


@dataclass(frozen=True)
class Limits:
    max_bytes: int = 2**31  # after unpacking
    max_columns: int = 1_000_000
    max_classes: int = 10_000

    def check_bytes(self, size: int) -> None:
        if size > self.max_bytes:
            raise TooLarge(
                "table_too_large",
                f"Unpacked, the table takes more than the limit of {self.max_bytes:,} bytes. "
                "Upload it in several parts, and fit them as shards.",
            )

    def check_columns(self, count: int) -> None:
        if count > self.max_columns:
            raise TooLarge(
                "too_many_columns",
                f"The table has more than the limit of {self.max_columns:,} columns. "
                "Remove some from the file.",
            )

    def check_classes(self, count: int) -> None:
        if count > self.max_classes:
            raise TooLarge(
                "too_many_classes",
                f"The labels form {count:,} classes, and the limit is {self.max_classes:,}. "
                "Check that `label` names the right column, or merge classes.",
            )

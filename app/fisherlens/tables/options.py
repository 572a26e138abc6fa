"""What a user can say about a file, and the limits that it is held to."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field

from fisherlens.core import refusals
from fisherlens.core.errors import TooLarge
from fisherlens.core.options.inputs import MissingValues
from fisherlens.core.options.lists import Text

Mark = Literal["point", "comma"]

_IN_PARTS = "Upload it in several parts, and fit them as shards."


class Hints(NamedTuple):
    """What is known of a file from elsewhere than its user."""

    decimal: Mark | None = None  # the mark of the job's table
    codes: tuple[float, ...] = ()  # labels with a fraction, whose last zeros count
    features: Sequence[str] = ()  # the job's, if each row is to get an answer and none is skipped
    columns: Sequence[str] = ()  # the job's features, whatever the rows are for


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
    categorical: Text = Field(
        None,
        description="Columns to use as categories, listed as in `features`; or `all` for all text "
        "of few values, or `none`. Left blank or `auto`, it is yes/no columns, those that the file "
        "declares nominal, and all such text where that is most of the table.",
    )
    weight: Text = Field(
        None, description="A column of row weights. A weight of 2 counts as the row twice."
    )
    group: Text = Field(
        None,
        description="A column whose equal values keep rows together in cross-validation, "
        "such as a patient or a field. Left blank, it is an id column whose values repeat; "
        "`none` turns that off.",
    )
    missing: Literal["drop_rows", "drop_features", "impute"] | None = Field(
        None,
        description="What to do about gaps; `impute` fills in the feature's mean, in new rows too. "
        "Left blank, incomplete rows go, or incomplete features if there are more features than "
        "rows.",
    )
    missing_values: MissingValues = None
    measured_values: Text = Field(
        None,
        description="Usual codes for no data, such as `65535`, that are measurements in this "
        "table; or `all`.",
    )
    sheet: Text = Field(
        None,
        description="A workbook's sheet, or a MATLAB file's matrix: its name or position.",
    )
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

    @property
    def keeps_every_row(self) -> bool:
        """As new rows must. The rows of a transposed file are features, and may be skipped."""
        return bool(self._hints.features) and not self.transpose

    def hinting(self, **hints: Any) -> Self:
        options = self.model_copy()
        options._hints = self._hints._replace(**hints)
        return options


def parse_read_options(values: Mapping[str, Any]) -> ReadOptions:
    return refusals.parse(ReadOptions, refusals.given(values))


@dataclass(frozen=True)
class Limits:
    max_bytes: int = 2**31  # after unpacking
    max_columns: int = 1_000_000
    max_classes: int = 10_000
    claim: Callable[[int], None] = lambda size: None  # hears of each size that is allowed

    def check_bytes(self, size: int, remedy: str = _IN_PARTS) -> None:
        """Called before so many bytes are unpacked."""
        if size > self.max_bytes:
            raise TooLarge(
                "table_too_large",
                f"Unpacked, the table takes more than the limit of {self.max_bytes:,} bytes "
                f"(FISHERLENS_MAX_UPLOAD_BYTES). {remedy}",
            )
        self.claim(size)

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

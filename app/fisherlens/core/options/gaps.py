"""What a user can say about gaps, to the reader of tables and to the library alike."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from fisherlens.core.options.lists import Text

MissingValues = Annotated[
    Text,
    Field(description="Further codes for a missing value, separated by commas: `-9999,n.d.`"),
]


class GapOptions(BaseModel):
    """The library's. It keeps every column that it is given, so it has no `drop_features`."""

    missing: Literal["drop_rows", "impute"] | None = Field(
        None,
        description="What to do about gaps; `impute` fills in the feature's mean, in new rows too. "
        "By default, training rows with gaps are refused.",
    )
    missing_values: MissingValues = None

"""What a user can say to the library about gaps and categories. The reader shares the codes."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from fisherlens.core.options.lists import Text

MissingValues = Annotated[
    Text,
    Field(description="Further codes for a missing value, separated by commas: `-9999,n.d.`"),
]


class InputOptions(BaseModel):
    """The library's. It keeps every column that it is given, so it has no `drop_features`."""

    categorical: Text = Field(
        None,
        description="Features that are categories, beyond the columns of text: a list of names. "
        "With `none`, text is refused.",
    )
    missing: Literal["drop_rows", "impute"] | None = Field(
        None,
        description="What to do about gaps; `impute` fills in the feature's mean, in new rows too. "
        "By default, training rows with gaps are refused.",
    )
    missing_values: MissingValues = None

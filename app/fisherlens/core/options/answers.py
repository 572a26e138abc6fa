"""What a caller may ask of a prediction."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from fisherlens.core.options.base import Fraction

Reject = Annotated[
    Fraction | None,
    Field(
        description="Rows whose typicality is below this get no label: 0.05 withholds about 5% "
        "of ordinary rows, and 0 none. By default only rows far beyond the training rows."
    ),
]


class AnswerOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    reject: Reject = None

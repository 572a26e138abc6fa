"""What a submission holds beside its method's options. Nothing here may import numpy."""

from typing import Annotated

from pydantic import BaseModel, Field

from fisherlens.core.methods.registry import DEFAULT_METHOD

MAX_SHARDS = 10_000


class JobFields(BaseModel):
    method: str = Field(DEFAULT_METHOD, description="How to choose the projection")
    source: str | None = Field(None, description="For `mlse` and `mlest`: the job to carry over")
    time_limit: int | None = Field(None, gt=0, description="Seconds that the job may run for")


class DatasetField(BaseModel):
    dataset: str | Annotated[list[str], Field(min_length=1, max_length=MAX_SHARDS)] = Field(
        description="A dataset's id, or a list of ids that are shards of one table"
    )

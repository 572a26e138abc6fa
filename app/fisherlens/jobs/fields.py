"""What a submission holds beside its method's options. Nothing here may import numpy."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, Field, ValidationError

from fisherlens.core.errors import InvalidInput
from fisherlens.core.options import DEFAULT_METHOD

M = TypeVar("M", bound=BaseModel)

MAX_SHARDS = 10_000


class JobFields(BaseModel):
    method: str = Field(DEFAULT_METHOD, description="How to choose the projection")
    source: str | None = Field(None, description="For `mlse` and `mlest`: the job to carry over")
    time_limit: int | None = Field(None, gt=0, description="Seconds that the job may run for")


class DatasetField(BaseModel):
    dataset: str | Annotated[list[str], Field(min_length=1, max_length=MAX_SHARDS)] = Field(
        description="A dataset's id, or a list of ids that are shards of one table"
    )


def parse_fields(shape: type[M], values: Mapping[str, Any]) -> M:
    try:
        return shape.model_validate(values)
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        detail = f"`{name}`: {error.errors()[0]['msg']}. {shape.model_fields[name].description}."
        raise InvalidInput("invalid_option", detail) from error

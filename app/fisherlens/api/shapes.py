"""Replies that the OpenAPI page describes. Large ones are written from arrays, not from these."""

from typing import Literal

from pydantic import BaseModel, Field

from fisherlens.core.result import Result, Score


class Matrix(BaseModel):
    W: list[list[float]] = Field(description="Features by components")
    center: list[float]
    features: list[str] = Field(description="The names of W's rows")


class FullResult(Result, Matrix):
    """All that a job found."""


class ProjectedRows(BaseModel):
    Y: list[list[float | None]] = Field(description="Nulls for a row with gaps")
    ids: list[str] | None = Field(None, description="If the rows had them")


class TrainingRows(ProjectedRows):
    labels: list[str | None]
    rows: list[int] | None = Field(
        description="Each row's line in the file, or its position from 1 in an array. "
        "Null if version 0.1.0 stored the dataset"
    )
    shards: list[int] | None = Field(
        description="Each row's place in `dataset`, from 0, if that is a list"
    )


class Prediction(BaseModel):
    labels: list[str | None] = Field(description="Null for a row with gaps")
    classes: list[str]
    probabilities: list[list[float | None]] = Field(description="Rows by classes")
    ids: list[str] | None = Field(None, description="If the rows had them")


class ScoreReply(Score):
    warnings: list[str]


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class Readiness(Health):
    workers: int = Field(description="With none, jobs are accepted and wait")

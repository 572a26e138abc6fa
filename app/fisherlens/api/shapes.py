"""Replies that the OpenAPI page describes. Large ones are written from arrays, not from these."""

from typing import Literal

from pydantic import BaseModel, Field

from fisherlens.core.model.answer import Reason
from fisherlens.core.result import Result, Score


class Matrix(BaseModel):
    W: list[list[float]] = Field(description="Features by components")
    center: list[float]
    features: list[str] = Field(description="The names of W's rows")


class FullResult(Result, Matrix):
    """All that a job found."""


class _Rows(BaseModel):
    ids: list[str] | None = Field(None, description="If the rows had them")


class _Answered(_Rows):
    reasons: list[Reason | None] = Field(description="For each row with no answer, why")
    warnings: list[str]


class _Projected(_Rows):
    Y: list[list[float | None]] = Field(description="Nulls for a row with gaps")


class ProjectedRows(_Answered, _Projected):
    """New rows in the job's projection."""


class TrainingRows(_Projected):
    labels: list[str | None]
    rows: list[int] | None = Field(
        description="Each row's line in the file, or its position from 1 in an array. "
        "Null if version 0.1.0 stored the dataset"
    )
    shards: list[int] | None = Field(
        description="Each row's place in `dataset`, from 0, if that is a list"
    )


class Prediction(_Answered):
    labels: list[str | None] = Field(description="Null for a row with gaps, or a rejected one")
    classes: list[str]
    probabilities: list[list[float | None]] = Field(
        description="Rows by classes. A row far beyond the training rows gets the priors"
    )
    typicality: list[float | None] = Field(
        description="From 0 to 1: the share of rows like the training rows that are odder. "
        "Null for a row with gaps, and for all if the job held out no rows to measure it"
    )


class ScoreReply(Score):
    warnings: list[str]


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class Readiness(Health):
    workers: int = Field(description="With none, jobs are accepted and wait")

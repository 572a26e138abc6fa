"""The shapes that the service replies with. The client reads them with the same classes."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from fisherlens.jobs.status import Status

WARNINGS_HEADER = "Fisherlens-Warnings"  # a JSON list, beside a reply that is a file


class Shape(BaseModel):
    model_config = ConfigDict(frozen=True, json_schema_serialization_defaults_required=True)


class ClassCount(Shape):
    label: str
    count: int


class Category(Shape):
    name: str
    levels: list[str]


class IgnoredColumn(Shape):
    name: str
    reason: str


class Dataset(Shape):
    """A stored table, and how it was read. In a listing, a list of over 1,000 items is empty."""

    id: str
    name: str | None = Field(description="The uploaded file's name")
    created_at: datetime
    n_samples: int
    n_features: int
    n_groups: int | None
    features: list[str]
    categories: list[Category] = Field([], description="The features that are categories")
    label: str | None = Field(description="The label column; null for an unlabelled table")
    label_guessed: bool
    group: str | None = Field(
        None, description="The column whose equal values keep rows in one fold"
    )
    group_guessed: bool = Field(False, description="Whether that is an id which nobody named")
    classes: list[ClassCount]
    ignored_columns: list[IgnoredColumn]
    dropped_rows: int
    missing_values: str | None = Field(description="As given. Jobs apply it to new rows too")
    measured_values: str | None = Field(None, description="As given")
    impute: bool = Field(False, description="Whether jobs fill its gaps, and those of new rows")
    decimal: Literal["point", "comma"] | None = Field(
        None, description="The mark of a text file. It settles doubts in a job's new rows"
    )
    constant_row: list[float] | None = Field(
        None, description="If all labelled rows are the same, their values. No job can be fitted"
    )
    repeated_features: list[str] = Field([], description="Those whose columns shared a name")
    warnings: list[str]


class Point(Shape):
    """The criterion after one iteration."""

    index: int = Field(description="Among the attempt's points, from 0. Thinning leaves gaps")
    iteration: int = Field(description="0 is the starting W")
    start: int = Field(description="Which restart, from 0")
    attempt: int = Field(description="From 1. A job that is run again starts its curve again")
    J: float | None = Field(description="Null where it overflows")
    best_J: float | None
    log_J: float | None = Field(description="For Fisher's criterion")
    elapsed: float = Field(description="Seconds since the attempt began")


class Progress(Shape):
    status: Status
    points: list[Point]
    next: str = Field(description="The cursor to send as `after` next time")
    done: bool = Field(description="The job has ended and every point has been read")


class JobError(Shape):
    code: str
    detail: str


class Job(Shape):
    id: str
    status: Status
    method: str
    dataset: str | list[str]
    source: str | None
    name: str | None = Field(description="The name of the dataset's file")
    options: dict[str, Any]
    time_limit: int
    direction: Literal["max", "min"] = Field(description="Which way J improves")
    phase: str | None = Field(description="What a running job is doing")
    attempt: int | None
    progress: Point | None = Field(description="The latest point")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    queue_seconds: float | None = Field(description="From submission to the start of the attempt")
    fit_seconds: float | None = Field(description="From the start of the attempt to its end")
    warnings: list[str]
    error: JobError | None
    links: dict[str, str]


class Page[Item](Shape):
    """Newest first."""

    items: list[Item]
    damaged: list[str] = Field(
        [], description="Ids on this page whose records cannot be read. They can be deleted"
    )
    next: str | None = Field(description="The cursor to send as `after`; null on the last page")

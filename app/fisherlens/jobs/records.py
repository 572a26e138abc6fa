"""The JSON records of store format 1. A change here must leave stored records readable."""

from datetime import UTC, datetime
from typing import Any, ClassVar, Literal

from pydantic import Field

from fisherlens.jobs.replies import Dataset, JobError, Point, Shape, Status

# Folders among a job's files
SHARDS = "shards"  # the statistics of each shard gathered so far
ATTEMPTS = "attempts"  # an empty object for each start of each task


def now() -> datetime:
    return datetime.now(UTC)


class Record(Shape):
    """Writing a record is what makes its thing exist, so it is written after the thing's files."""

    collection: ClassVar[str]
    prefix: ClassVar[str]  # of the id

    format: Literal[1] = 1
    owner: str
    id: str
    folder: str  # of this writer's files; a repeated request may write beside it
    key: str | None  # the digest of the request's Idempotency-Key


class StoredDataset(Record):
    collection = "datasets"
    prefix = "dataset"

    dataset: Dataset
    optional_files: list[str]


class StoredJob(Record):
    collection = "jobs"
    prefix = "job"

    dataset: str | list[str]
    source: str | None
    name: str | None
    label: str | None  # the column that holds the labels of new rows
    missing_values: str | None  # the codes that mark gaps in new rows
    decimal: Literal["point", "comma"] | None = None  # for new rows that show none
    labelled: bool  # whether the dataset's labels count
    method: str
    options: dict[str, Any]
    direction: Literal["max", "min"]
    time_limit: int
    row_share: float  # of each shard's rows, to be kept beside its statistics
    warnings: list[str]
    created_at: datetime = Field(default_factory=now)

    @property
    def shards(self) -> list[str]:
        return self.dataset if isinstance(self.dataset, list) else []

    @property
    def datasets(self) -> list[str]:
        return self.dataset if isinstance(self.dataset, list) else [self.dataset]


class Outcome(Shape):
    """How a job ended. Only one can be written, so it settles every race to end the job."""

    format: Literal[1] = 1
    status: Status
    folder: str  # of the history and, on success, the model and the projection
    attempt: int | None
    n_points: int
    last_point: Point | None
    started_at: datetime | None
    finished_at: datetime = Field(default_factory=now)
    warnings: list[str]
    error: JobError | None


class Claim(Shape):
    """What an Idempotency-Key was first used for."""

    format: Literal[1] = 1
    fingerprint: str
    token: str

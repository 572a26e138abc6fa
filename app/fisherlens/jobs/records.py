"""The JSON records of the store. A change here needs a migration, in `migrations.py`."""

from datetime import UTC, datetime
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

from fisherlens.core.data.sample import GapRule, Outline
from fisherlens.core.formats import Format
from fisherlens.jobs import migrations
from fisherlens.jobs.status import Status
from fisherlens.tables.options import Mark

# Folders among a job's files
SHARDS = "shards"  # the statistics of each shard gathered so far
ATTEMPTS = "attempts"  # an empty object for each start of each task, and for each clean stop


def now() -> datetime:
    return datetime.now(UTC)


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Stored(Frozen):
    """An object of the store. It is written with the number of its format."""

    format: ClassVar[Format]


class Description(Frozen):
    """A table, and how it was read."""

    name: str | None
    created_at: datetime = Field(default_factory=now)
    n_samples: int
    n_groups: int | None
    features: list[str]
    levels: dict[str, tuple[str, ...]]  # of the features that are categories
    repeated_features: list[str]  # those that only a suffix tells apart
    ignored_columns: dict[str, str]  # the reason for each
    label: str | None
    label_guessed: bool
    group: str | None  # the column
    group_guessed: bool  # it is an id that repeats, and nobody named it
    group_columns: list[str]  # whose keys are stored: the one that was named, or all the ids
    group_warning: str | None  # not among `warnings`, as it does not hold for a fit of shards
    counts: dict[str, int]  # rows by label, in the order of the classes
    dropped_rows: int
    missing_values: str | None
    measured_values: str | None
    impute: bool
    decimal: Mark | None
    constant_row: list[float] | None  # the labelled rows' values, if they are all the same
    warnings: list[str]
    left_out: str | None  # the warning, among those, that lists the dropped rows

    @property
    def gaps(self) -> GapRule:
        return GapRule.of(self.missing_values, impute=self.impute)

    def outline(self, *, labelled: bool = True) -> Outline:
        counts = self.counts if labelled else {}
        return Outline(
            self.n_samples, tuple(self.features), counts, self.n_groups, self.gaps, self.levels
        )


class Record(Stored):
    """Writing a record is what makes its thing exist, so it is written after the thing's files."""

    collection: ClassVar[str]
    prefix: ClassVar[str]  # of the id

    owner: str
    id: str
    folder: str  # of this writer's files; a repeated request may write beside it
    key: str | None  # the digest of the request's Idempotency-Key
    checksums: dict[str, str] = {}  # of the files in that folder, by name


class StoredDataset(Record):
    collection = "datasets"
    prefix = "dataset"
    format = migrations.DATASET

    description: Description
    first_line: int | None  # in the file, if the rows follow each other from there
    optional_files: list[str]


class StoredJob(Record):
    collection = "jobs"
    prefix = "job"
    format = migrations.JOB

    dataset: str | list[str]
    source: str | None
    name: str | None
    label: str | None  # the column that holds the labels of new rows
    codes: list[str]  # for no data, of all its datasets
    impute: bool
    measured_values: list[str]  # usual codes that are no gaps in its tables
    decimal: Mark | None  # for new rows that show none
    labelled: bool  # whether the dataset's labels count
    method: str
    options: dict[str, Any]
    direction: Literal["max", "min"]
    time_limit: int
    memory: int  # the estimate, in bytes
    small: bool  # which of its owner's two lanes it waits in
    row_share: float  # of each shard's rows, to be kept beside its statistics
    warnings: list[str]
    created_at: datetime = Field(default_factory=now)

    @property
    def gaps(self) -> GapRule:
        return GapRule(tuple(self.codes), self.impute)

    @property
    def shards(self) -> list[str]:
        return self.dataset if isinstance(self.dataset, list) else []

    @property
    def datasets(self) -> list[str]:
        return self.dataset if isinstance(self.dataset, list) else [self.dataset]


class Failure(Frozen):
    code: str
    detail: str


class Outcome(Stored):
    """How a job ended. Only one can be written, so it settles every race to end the job."""

    format = migrations.OUTCOME

    status: Status
    folder: str  # of the history and, on success, the model and the projection
    attempt: int | None
    checksums: dict[str, str]
    page_ends: list[int]  # for each page of points, the index that follows its last
    last_point: dict[str, Any] | None  # as in the pages of points
    started_at: datetime | None
    finished_at: datetime = Field(default_factory=now)
    warnings: list[str]
    error: Failure | None


class Claim(Stored):
    """What an Idempotency-Key was first used for."""

    format = migrations.CLAIM

    fingerprint: str
    token: str

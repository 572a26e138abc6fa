"""A job's points: the cursor that reads them, and their pages in the store."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import batched
from typing import Any, NamedTuple, Self

import orjson

from fisherlens.jobs.errors import StoreFull
from fisherlens.jobs.files import Files
from fisherlens.jobs.migrations import with_indices
from fisherlens.jobs.records import Outcome, StoredJob
from fisherlens.jobs.store import Store, file_path

# A `Point` as a plain dictionary: a fast solver makes too many to validate each.
type RawPoint = dict[str, Any]

CURSOR_PATTERN = r"^([0-9]{1,9}-[0-9]{1,12})?$"
_PAGE_POINTS = 5000


@dataclass(frozen=True, order=True)
class Cursor:
    """How far into which attempt has been read, counting the points that were thinned out."""

    attempt: int = 0
    count: int = 0

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(*map(int, text.split("-"))) if text else cls()

    @classmethod
    def after(cls, point: RawPoint) -> Self:
        return cls(point["attempt"], point["index"] + 1)

    def count_in(self, attempt: int) -> int:
        return self.count if attempt == self.attempt else 0

    def __str__(self) -> str:
        return f"{self.attempt}-{self.count}"


class Pages(NamedTuple):
    checksums: dict[str, str]
    ends: list[int]


def write_history(store: Store, job: StoredJob, folder: str, points: list[RawPoint]) -> Pages:
    """No pages if the disk has no room for them: a job must be able to end without its points."""
    pages = list(batched(points, _PAGE_POINTS, strict=False))
    files = {_page_name(number): orjson.dumps(page) for number, page in enumerate(pages)}
    try:
        checksums = store.write_files(job, folder, files)
    except StoreFull:
        for name in files:
            store.blobs.delete(file_path(job, folder, name))
        return Pages({}, [])
    return Pages(checksums, [Cursor.after(page[-1]).count for page in pages])


def read_history(
    store: Store, job: StoredJob, outcome: Outcome, after: Cursor
) -> tuple[list[RawPoint], Cursor, bool]:
    """A page of points, the cursor that follows them, and whether they are the last."""
    attempt = outcome.attempt or 0
    start = after.count_in(attempt)
    ends = outcome.page_ends
    number = bisect_right(ends, start)
    if number == len(ends):
        return [], Cursor(attempt, start), True
    first = ends[number - 1] if number else 0
    files = Files.of_outcome(store, job, outcome)
    page = files.read(_page_name(number), lambda file: with_indices(orjson.loads(file), first))
    points = [point for point in page if point["index"] >= start]
    return points, Cursor(attempt, ends[number]), number == len(ends) - 1


def _page_name(number: int) -> str:
    return f"history-{number}.json"

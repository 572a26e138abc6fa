"""A job's points: the cursor that reads them, and their pages in the store."""

from dataclasses import dataclass
from typing import Any, Self

import orjson

from fisherlens.jobs.records import Outcome, StoredJob
from fisherlens.jobs.store import Store

# A `Point` as a plain dictionary: a fast solver makes too many to validate each.
type RawPoint = dict[str, Any]

CURSOR_PATTERN = r"^([0-9]{1,9}-[0-9]{1,12})?$"
_PAGE_POINTS = 5000  # part of the stored format


@dataclass(frozen=True)
class Cursor:
    """How many points of which attempt have been read."""

    attempt: int = 0
    count: int = 0

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(*map(int, text.split("-"))) if text else cls()

    def count_in(self, attempt: int) -> int:
        return self.count if attempt == self.attempt else 0

    def __str__(self) -> str:
        return f"{self.attempt}-{self.count}"


def history_files(points: list[RawPoint]) -> dict[str, bytes]:
    return {
        _page_name(start): orjson.dumps(points[start : start + _PAGE_POINTS])
        for start in range(0, len(points), _PAGE_POINTS)
    }


def read_history(
    store: Store, job: StoredJob, outcome: Outcome, after: Cursor
) -> tuple[list[RawPoint], Cursor]:
    attempt = outcome.attempt or 0
    start = after.count_in(attempt)
    points = []
    if start < outcome.n_points:
        page = orjson.loads(store.read_file(job, outcome.folder, _page_name(start)))
        points = page[start % _PAGE_POINTS :]
    return points, Cursor(attempt, start + len(points))


def _page_name(position: int) -> str:
    return f"history-{position // _PAGE_POINTS}.json"

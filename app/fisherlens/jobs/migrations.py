"""The formats of what the service stores. Only this file knows their older ones.

Stored objects never change, so they are migrated each time that they are read.
"""

import re

from fisherlens.core.formats import Document, Format
from fisherlens.core.options.lists import split_list

_LEFT_OUT = re.compile(r"Left out [\d,]+ (row|column)s? with missing values: ")


def _measured_values(missing_values: str | None) -> str | None:
    """In format 1, NA alone said that no usual code for no data is one."""
    return "all" if missing_values == "NA" else None


def _dataset_apart_from_its_reply(record: Document) -> Document:
    """Format 1 held the API's reply. It had no lines, and its gaps were filled before storing."""
    reply = record["dataset"]
    absent: Document = {"decimal": None, "constant_row": None, "repeated_features": []}
    changed = {
        "counts": {each["label"]: each["count"] for each in reply["classes"]},
        "ignored_columns": {each["name"]: each["reason"] for each in reply["ignored_columns"]},
        "measured_values": _measured_values(reply["missing_values"]),
        "impute": False,
        "left_out": next(filter(_LEFT_OUT.match, reply["warnings"]), None),
    }
    return record | {"description": absent | reply | changed, "first_line": None}


def _dataset_with_group_keys(record: Document) -> Document:
    """Format 2 had groups only if they were asked for, and kept neither their column nor keys."""
    added: Document = {
        "group": None,
        "group_guessed": False,
        "group_columns": [],
        "group_warning": None,
    }
    return record | {"description": record["description"] | added}


def _job_with_a_rule_for_gaps(record: Document) -> Document:
    added = {
        "codes": split_list(record["missing_values"]),
        "impute": False,
        "measured_values": split_list(_measured_values(record["missing_values"])),
    }
    return {"decimal": None} | record | added


def _with_checksums(record: Document) -> Document:
    """There were none, so these files are taken on trust if they can be decoded."""
    return record | {"checksums": {}}


def _dataset_with_categories(record: Document) -> Document:
    return _with_checksums(record) | {"description": record["description"] | {"levels": {}}}


def _job_with_a_lane(record: Document) -> Document:
    return _with_checksums(record) | {"memory": 0, "small": False}


def _outcome_with_thinned_points(outcome: Document) -> Document:
    """Format 1 kept every point, 5,000 to a page."""
    count = outcome["n_points"]
    last = outcome["last_point"]
    return _with_checksums(outcome) | {
        "page_ends": [min(start + 5000, count) for start in range(0, count, 5000)],
        "last_point": last and last | {"index": count - 1},
    }


def with_indices(page: list[Document], first: int) -> list[Document]:
    """The points of an outcome of format 1 did not state them."""
    if "index" in page[0]:
        return page
    return [point | {"index": index} for index, point in enumerate(page, first)]


def _rows_with_lines(rows: Document) -> Document:
    return rows | dict.fromkeys(["first_line", "lines", "shard_sizes"])


def with_format(rows: Document) -> Document:
    """A job's rows did not state their first format."""
    return {"format": 1} | rows


# A dataset's format is that of its record and its arrays.
DATASET = Format(
    "dataset", (_dataset_apart_from_its_reply, _dataset_with_group_keys, _dataset_with_categories)
)
INCOMPLETE_ROWS = Format("table of incomplete rows")
JOB = Format("job", (_job_with_a_rule_for_gaps, _job_with_a_lane))
OUTCOME = Format("outcome", (_outcome_with_thinned_points,))  # with the pages of points
FITTED_ROWS = Format("table of fitted rows", (_rows_with_lines,))
CLAIM = Format("claim")

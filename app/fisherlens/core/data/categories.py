"""Columns of categories. Each cell is held as a number that depends on its level's text alone.

So a table, its shards and any new rows agree with no dictionary between them, whatever the order
of their levels. A gap is NaN, as in any column.
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import Any

import numpy as np

from fisherlens.core.data.labels import label_text
from fisherlens.core.data.names import tidy
from fisherlens.core.data.numbers import readings
from fisherlens.core.errors import InvalidInput
from fisherlens.core.numerics.arrays import Floats, Integers
from fisherlens.core.wording import quoted

type CategoryLevels = Mapping[str, tuple[str, ...]]  # by feature, its levels' names

TRUTHS = {"no": 0.0, "false": 0.0, "yes": 1.0, "true": 1.0}
_FEW_LEVELS = 50  # for text that nobody has called a category
_MOST_LEVELS = 1000  # each becomes a column
_WORDS_BEGIN = 2**52  # a word's code lies past any number that names a level, and is still exact


@lru_cache(maxsize=2**12)
def level_code(name: str) -> float:
    """A number or a truth stands for itself, so that rows of numbers can hold it too."""
    if not name:
        return math.nan
    if (number := readings(name).get("point", TRUTHS.get(name.lower()))) is not None:
        return number
    digest = blake2b(name.encode(errors="replace"), digest_size=6).digest()
    return float(_WORDS_BEGIN + int.from_bytes(digest))


def level_name(value: Any, gap_codes: Collection[str] = ()) -> str:
    """Of a typed value; empty for a gap."""
    is_gap = value is None or (isinstance(value, float) and math.isnan(value))
    name = "" if is_gap else tidy(label_text(value))
    return "" if name in gap_codes else name


def coded(names: Sequence[str], places: Integers) -> Floats:
    """From each cell's place among the names, which is -1 for a gap."""
    return np.array([*map(level_code, names), math.nan])[places]


def distinct_levels(names: Iterable[str]) -> tuple[str, ...]:
    """Numbers and truths in their order, then words in theirs, each under its first spelling."""
    first: dict[float, str] = {}
    for name in filter(None, names):
        first.setdefault(level_code(name), name)
    return tuple(
        sorted(first.values(), key=lambda name: (min(level_code(name), _WORDS_BEGIN), name))
    )


def has_words(names: Iterable[str]) -> bool:
    return any(level_code(name) >= _WORDS_BEGIN for name in names)


def united_levels(parts: Sequence[CategoryLevels]) -> CategoryLevels:
    """Of shards, which must agree on which features are categories."""
    for number, part in enumerate(parts[1:], 2):
        if differing := part.keys() ^ parts[0].keys():
            raise InvalidInput(
                "shards_differ",
                f"{quoted(min(differing))} is a category in only one of shards 1 and {number}. "
                "Upload each with the same `categorical`.",
            )
    return {
        feature: distinct_levels(name for part in parts for name in part[feature])
        for feature in parts[0]
    }


def has_few_levels(places: Integers) -> bool:
    """Whether they repeat as categories do, and not as names or remarks."""
    count = np.count_nonzero(np.bincount(places[places >= 0]))
    return bool(count <= _FEW_LEVELS and 2 * count <= np.count_nonzero(places >= 0))


def check_level_count(feature: str, count: int) -> None:
    if count > _MOST_LEVELS:
        raise InvalidInput(
            "too_many_levels",
            f"{quoted(feature)} has {count:,} different values, and a category may have "
            f"{_MOST_LEVELS:,}. Leave it out, or merge its rare values.",
        )


def follows_label(places: Integers, y: Integers) -> bool:
    """Whether a column only renames or groups the classes: it varies, but within none of them."""
    known = (places >= 0) & (y >= 0)
    places = places[known]
    y = y[known]
    if not len(y):
        return False
    of_class = np.empty(y.max() + 1, places.dtype)
    of_class[y] = places
    return bool(np.ptp(places)) and np.array_equal(of_class[y], places)

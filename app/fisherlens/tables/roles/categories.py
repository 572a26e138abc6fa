"""Which columns of text are categories, and their cells as codes."""

from collections.abc import Collection, Iterable

import numpy as np

from fisherlens.core.data import categories
from fisherlens.core.data.categories import TRUTHS, CategoryLevels
from fisherlens.core.data.labels import lookalikes
from fisherlens.core.numerics.arrays import Integers
from fisherlens.core.wording import listed
from fisherlens.tables.grid.grid import Grid, Levels
from fisherlens.tables.roles.non_features import LABEL_COPY, TEXT

_KEYWORDS = ("auto", "all", "none")
_INITIALS = ({"y", "n"}, {"t", "f"})  # alone, one of them may stand for anything


def asked_for(grid: Grid, categorical: str | None) -> tuple[str, list[int]]:
    """The field's keyword, and the columns that it lists instead."""
    keyword = (categorical or "auto").strip().lower()
    if keyword in _KEYWORDS:
        return keyword, []
    return "auto", grid.lookup.several("categorical", categorical)


def by_default(
    grid: Grid, reasons: dict[int, str], taken: Collection[int], y: Integers, keyword: str
) -> tuple[set[int], dict[int, str]]:
    """The categories among the columns with no other use, and why any others are then left out."""
    if keyword == "none":
        return set(), reasons
    numeric = grid.width - len({*reasons, *taken})
    declared = {j for j in grid.nominal if reasons.get(j, TEXT) == TEXT}
    texts = {j for j, reason in reasons.items() if reason == TEXT}
    sure = set()
    likely = set()
    copies = {}
    for j in sorted((texts | declared).difference(taken)):
        levels = grid.levels(j)
        if not _can_be_category(grid, j, levels):
            continue
        if categories.follows_label(levels.codes, y):
            copies[j] = LABEL_COPY
        elif _is_yes_or_no(levels) or j in declared:
            sure.add(j)
        else:
            likely.add(j)
    found = sure | likely
    if keyword == "auto" and len(found & texts) <= numeric:  # not over half of the usable columns
        found = sure
    return found, {j: reason for j, reason in (reasons | copies).items() if j not in found}


def among_listed(
    grid: Grid, reasons: dict[int, str], columns: Iterable[int], keyword: str
) -> set[int]:
    """The categories among the columns that `features` names."""
    if keyword == "none":
        return set()
    maybe = (j for j in columns if reasons.get(j) == TEXT or j in grid.nominal)
    return {j for j in maybe if _can_be_category(grid, j, grid.levels(j))}


def write_codes(grid: Grid, columns: Iterable[int], rows: Integers) -> dict[int, tuple[str, ...]]:
    """Into the grid's values, in place of its words. Gives the levels that those rows have."""
    found = {}
    for j in columns:
        places, names = grid.levels(j)
        present = np.flatnonzero(np.bincount(places[rows] + 1, minlength=1)[1:])
        categories.check_level_count(grid.names[j], len(present))
        found[j] = categories.distinct_levels(names[place] for place in present.tolist())
        grid.values[:, j] = categories.coded(names, places)
    return found


def spelling_warnings(levels: CategoryLevels) -> list[str]:
    doubtful = [feature for feature, names in levels.items() if lookalikes(names)]
    warning = "Levels that differ only in case or punctuation are kept apart"
    return [f"{warning}, in {listed(doubtful)}."] if doubtful else []


def _is_yes_or_no(levels: Levels) -> bool:
    names = {name.lower() for name in levels.names[: 2 * len(TRUTHS)]}
    return len(levels.names) < 2 * len(TRUTHS) and (names <= TRUTHS.keys() or names in _INITIALS)


def _can_be_category(grid: Grid, column: int, levels: Levels) -> bool:
    """A declared one may have many levels, but an id that is stored as one has a row for each."""
    if column in grid.nominal and 2 * len(levels.names) <= grid.height:
        return True
    return _is_yes_or_no(levels) or categories.has_few_levels(levels.codes)

"""The columns that a user has given roles to."""

from fisherlens.core.errors import InvalidInput
from fisherlens.core.wording import quoted
from fisherlens.tables.grid.grid import Grid
from fisherlens.tables.layout.transposing import transpose_hint
from fisherlens.tables.options import ReadOptions
from fisherlens.tables.roles import categories


class Fields:
    def __init__(self, grid: Grid, options: ReadOptions, apart: Grid | None = None) -> None:
        def one(field: str, value: str | None) -> int | None:
            try:
                return grid.lookup.one(field, value) if value else None
            except InvalidInput as error:
                raise InvalidInput(error.code, error.detail + transpose_hint(grid)) from None

        self.unlabelled = _is_none(options.label)
        self.label = None if self.unlabelled or apart is not None else one("label", options.label)
        self.weight = one("weight", options.weight)
        self.ungrouped = _is_none(options.group)
        group = None if self.ungrouped else options.group
        self.group_apart = None  # a column of the `labels` file
        if group and apart is not None and not apart.is_array and grid.lookup.find(group) is None:
            self.group_apart = apart.lookup.find(group) if apart.header else None
        self.group = one("group", group) if self.group_apart is None else None
        self.ignore = set(grid.lookup.several("ignore", options.ignore))
        self.features = grid.lookup.several("features", options.features)
        self.keyword, self.categorical = categories.asked_for(grid, options.categorical)
        for field, columns in (("features", self.features), ("categorical", self.categorical)):
            if self.label in columns:
                detail = f"{quoted(options.label)} is the label, so it cannot be in `{field}` too."
                raise InvalidInput("invalid_option", detail)

    def taken(self, label: int | None) -> set[int]:
        """The columns that have another use than as features."""
        return {j for j in (label, self.weight, self.group) if j is not None} | self.ignore


def _is_none(field: str | None) -> bool:
    """A column of that name is given by its position."""
    return (field or "").strip().lower() == "none"

"""The rows of types and of flags that Orange writes under a table's names."""

from dataclasses import replace
from typing import NamedTuple

from fisherlens.tables.grid.grid import Grid

_DISCRETE = {"d", "discrete"}
_TYPES = _DISCRETE | {"c", "continuous", "s", "string", "text", "t", "time"}
_LABEL = {"c", "class"}
_LEFT_OUT = {"m", "meta", "i", "ignore", "w", "weight"}

ORANGE_ROWS = 3


class DeclaredColumns(NamedTuple):
    """What a header says of its columns, as the grid's fields of the same names."""

    nominal: frozenset[int] = frozenset()
    label: int | None = None
    left_out: frozenset[int] = frozenset()

    def on(self, grid: Grid) -> Grid:
        return replace(grid, **self._asdict())


def orange_columns(rows: list[list[str]]) -> DeclaredColumns | None:
    """None unless the second and third rows are Orange's."""
    if len(rows) < ORANGE_ROWS:
        return None
    names = rows[0]
    types = [cell.strip() for cell in rows[1][: len(names)]]
    # Beside its flags, a column may have attributes such as `unit=mm`.
    flags = [{word for word in cell.split() if "=" not in word} for cell in rows[2][: len(names)]]
    # A discrete column may list its values in place of its type.
    nominal = frozenset(j for j, cell in enumerate(types) if cell in _DISCRETE or " " in cell)
    if not all(cell in _TYPES or not cell or j in nominal for j, cell in enumerate(types)):
        return None
    if not all(words <= _LABEL | _LEFT_OUT for words in flags):
        return None
    # Rows of letters may look the same, but a feature has no flag.
    flagged = sum(map(bool, flags))
    if flagged == len(names) or (_TYPES.isdisjoint(types) and not flagged):
        return None
    labels = [j for j, words in enumerate(flags) if words & _LABEL]
    label = labels[0] if len(labels) == 1 else None
    left_out = frozenset(j for j, words in enumerate(flags) if words & _LEFT_OUT)
    return DeclaredColumns(nominal, label, left_out)

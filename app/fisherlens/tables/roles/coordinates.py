"""Which columns say where on a map a row is."""

import re
from collections.abc import Iterable

import numpy as np

from fisherlens.core.numerics.arrays import Floats
from fisherlens.tables.grid.grid import Grid
from fisherlens.tables.names import words_of

_AROUND = (
    r"(?:(?:decimal|gps|utm|site|plot|point|center|centre|centroid) ?)?({})"
    r"(?: (?:dd|deg|degrees|m|wgs ?84|[nsew]))*"
)
_MAP_AXES = [
    (re.compile(_AROUND.format(east)), re.compile(_AROUND.format(north)))
    for east, north in [
        ("lon|long|lng|longitude", "lat|latitude"),
        ("easting", "northing"),
        ("utm ?[xe]|[xe] ?utm", "utm ?[yn]|[yn] ?utm"),
        ("point x|xcoord|coords x 1", "point y|ycoord|coords x 2"),  # ArcGIS, QGIS and R
    ]
]
_PLAIN_AXES = [
    re.compile(_AROUND.format(f"{axis}|{axis} ?coord|coords? ?{axis}")) for axis in "xyz"
]


def coordinates(grid: Grid, among: Iterable[int]) -> list[int]:
    """Both axes must be there. A bare x and y count only if their values are a map's."""
    names = {j: words_of(grid.names[j]) for j in grid.named(sorted(among))}

    def matching(axis: re.Pattern[str]) -> list[int]:
        return [j for j, name in names.items() if axis.fullmatch(name)]

    found = []
    for east, north in _MAP_AXES:
        if (eastings := matching(east)) and (northings := matching(north)):
            found += eastings + northings
    xs, ys, zs = map(matching, _PLAIN_AXES)
    if xs and ys:
        points = grid.values[:, [xs[0], ys[0]]]
        points = np.abs(points[np.isfinite(points).all(axis=1)])
        if len(points) and (_are_metres(points) or (not zs and _are_degrees(points))):
            found += [xs[0], ys[0]]
    return list(dict.fromkeys(found))


def _are_metres(points: Floats) -> bool:
    least = points.min(axis=0)
    return bool(least.min() > 1e4 and least.max() > 1e5)


def _are_degrees(points: Floats) -> bool:
    """A small region, far from the equator for its size, in more digits than measurements have."""
    if (points.max(axis=0) > (180, 90)).any():
        return False
    is_region = points[:, 1].min() > 10 * np.ptp(points, axis=0).max()
    return bool(is_region and (points.round(4) != points).any(axis=0).all())

"""The projected rows, cut down to what a page can draw quickly and a reader can take in."""

import math
from typing import Any

import numpy as np

from fisherlens.core.model.model import Model
from fisherlens.core.numerics.arrays import Floats, Integers
from fisherlens.core.numerics.thinning import thin
from fisherlens.jobs.outputs import Projection

MOST_CLASSES = 42  # that have a colour and a marker of their own
_FEW_CLASSES = 7  # are coloured where there are more than that, since most must be grey anyway
MOST_AXES = 12
_MOST_ROWS = 5000
_LEAST_ROWS = 25  # of each class, so that a rare one stays in sight


def view_of(model: Model, rows: Projection) -> dict[str, Any]:
    """A group for each of the largest classes, one for the others, and one for unlabelled rows."""
    places = {label: place for place, label in enumerate(model.classes)}
    y = np.array([places.get(label, -1) if label else -1 for label in rows.labels], np.intp)
    counts = np.bincount(y + 1, minlength=len(places) + 1)[1:]
    coloured = len(places) if len(places) <= MOST_CLASSES else _FEW_CLASSES
    named = np.sort(np.argsort(-counts, kind="stable")[:coloured])
    groups = [_class_group(model, place) for place in named.tolist()]
    members = [np.flatnonzero(y == place) for place in named]
    for label, chosen in (
        (f"{len(places) - len(named):,} other classes", (y >= 0) & ~np.isin(y, named)),
        ("no label", y < 0),
    ):
        if chosen.any():
            groups.append({"label": label})
            members.append(np.flatnonzero(chosen))
    for group, index in zip(groups, members, strict=True):
        group["count"] = len(index)
    drawn = _histograms if rows.Y.shape[1] == 1 else _scatter
    axes = [
        f"Component {number}" + (f" ({share:.0%})" if len(model.result.explained) > 1 else "")
        for number, share in enumerate(model.result.explained[:MOST_AXES], 1)
    ]
    return {"axes": axes, "groups": groups, "coloured": coloured} | drawn(groups, members, rows)


def _class_group(model: Model, place: int) -> dict[str, Any]:
    gaussians = model.gaussians
    covariance = gaussians.covariances[0 if gaussians.shared else place]
    return {
        "label": model.classes[place],
        "mean": gaussians.means[place, :MOST_AXES].tolist(),
        "covariance": covariance[:MOST_AXES, :MOST_AXES].tolist(),
    }


def _scatter(
    groups: list[dict[str, Any]], members: list[Integers], rows: Projection
) -> dict[str, Any]:
    sizes = np.array([len(index) for index in members])
    strata = np.repeat(np.arange(len(members)), sizes)
    quotas = np.maximum(np.round(sizes * _MOST_ROWS / len(rows.Y)).astype(np.intp), _LEAST_ROWS)
    kept, _ = thin(strata, np.random.default_rng(0).random(len(strata)), quotas)
    shown = np.concatenate(members)[kept]
    for number, group in enumerate(groups):
        index = shown[strata[kept] == number]
        group["columns"] = [_rounded(column) for column in rows.Y[index, :MOST_AXES].T]
        group["notes"] = [_note(rows, row) for row in index.tolist()]
    return {"shown": len(shown)}


def _note(rows: Projection, row: int) -> str:
    """What hovering over a point tells."""
    return ": ".join(filter(None, (rows.labels[row], rows.ids[row] if rows.ids else None)))[:120]


def _rounded(values: Floats) -> list[float]:
    spread = float(np.ptp(values)) if len(values) else 0.0
    digits = 4 - math.floor(math.log10(spread)) if 1e-100 < spread < math.inf else None
    rounded: list[float] = (values if digits is None else values.round(digits)).tolist()
    return rounded


def _histograms(
    groups: list[dict[str, Any]], members: list[Integers], rows: Projection
) -> dict[str, Any]:
    values = rows.Y[:, 0]
    low = float(values.min())
    high = float(values.max())
    bins = int(np.clip(2 * math.sqrt(len(values)), 16, 100))
    # An empty bin at each end brings every outline down to the axis.
    width = max((high - low) / bins, 1e-9 * max(abs(low), abs(high))) or 1.0
    edges = low + width * (np.arange(bins + 4) - 1.5)
    for group, index in zip(groups, members, strict=True):
        group["counts"] = np.histogram(values[index], edges)[0].tolist()
    return {"shown": len(values), "centers": (edges[:-1] + width / 2).tolist()}

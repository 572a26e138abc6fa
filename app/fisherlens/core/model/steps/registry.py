"""Every step, in the order that a row passes through them, and their stored form."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from fisherlens.core.formats import Document, too_new
from fisherlens.core.model.steps.base import Step
from fisherlens.core.model.steps.derivative import Derivative
from fisherlens.core.model.steps.imputing import Imputing, Undetected
from fisherlens.core.model.steps.indicators import Indicators
from fisherlens.core.model.steps.logarithm import Logarithm
from fisherlens.core.model.steps.no_data import NoData
from fisherlens.core.model.steps.row_scaling import Normalizing, StandardNormalVariate

STEPS: tuple[type[Step], ...] = (
    NoData,
    Indicators,
    Imputing,
    Undetected,
    # These four go in the order that `prepare` gives.
    Logarithm,
    StandardNormalVariate,
    Derivative,
    Normalizing,
)


def store_steps(steps: Sequence[Step]) -> Document:
    """`steps` lists their names, and a field of one goes under `NAME.FIELD`."""
    stored: Document = {"steps": [step.name for step in steps]}
    for step in steps:
        stored |= {f"{step.name}.{each.name}": getattr(step, each.name) for each in fields(step)}
    return stored


def restore_steps(stored: Document) -> tuple[Step, ...]:
    kinds = {kind.name: kind for kind in STEPS}
    steps = []
    for name in stored["steps"]:
        if name not in kinds:
            raise too_new(f"This model has a step {name!r}")
        values = {each.name: stored[f"{name}.{each.name}"] for each in fields(kinds[name])}
        steps.append(kinds[name](**{field: _frozen(value) for field, value in values.items()}))
    return tuple(steps)


def _frozen(value: Any) -> Any:
    """JSON gives tuples back as lists."""
    return tuple(map(_frozen, value)) if isinstance(value, list) else value

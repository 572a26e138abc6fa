"""Options of the automatic choice."""

from typing import ClassVar, Literal

from fisherlens.core.options.base import Pooling, ProjectionOptions


class AutoOptions(ProjectionOptions):
    """Chooses the method, its regularisation and the dimensions by cross-validation.

    A shrinkage, pooling or n_components that is given holds for every candidate.
    """

    direction: ClassVar[Literal["max", "min"]] = "min"  # each candidate's error is streamed

    method: Literal["auto"] = "auto"
    pooling: Pooling = "auto"

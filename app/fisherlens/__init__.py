"""Supervised linear dimensionality reduction."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fisherlens.core.errors import FisherlensError, InvalidInput

if TYPE_CHECKING:
    from fisherlens.core.library import Model, fit, load

__all__ = ["FisherlensError", "InvalidInput", "Model", "fit", "load"]


def __getattr__(name: str) -> Any:
    # numpy and scipy load on first use, so that the client and the command line start quickly.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module("fisherlens.core.library"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__

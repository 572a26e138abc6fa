"""The parts of a model as a stored document, and back."""

from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fisherlens.core.formats import Document
from fisherlens.core.model.gaussians import Gaussians
from fisherlens.core.model.typicality import Reference

_PARTS = ("priors", "means", "covariances")


def store_gaussians(name: str, gaussians: Gaussians | None) -> Document:
    return {f"{name}_{part}": getattr(gaussians, part, None) for part in _PARTS}


def restore_gaussians(name: str, stored: Document, *powers: float) -> Gaussians:
    priors, means, covariances = (stored[f"{name}_{part}"] for part in _PARTS)
    return Gaussians(priors, means, covariances, *powers)


def store_reference(reference: Reference | None) -> Document:
    if reference is None:
        return {"has_reference": False}
    parts = {f"reference.{part.name}": getattr(reference, part.name) for part in fields(Reference)}
    return {"has_reference": True} | parts


def restore_reference(stored: Document) -> Reference | None:
    if not stored["has_reference"]:
        return None
    return Reference(**{part.name: stored[f"reference.{part.name}"] for part in fields(Reference)})


def without_objects(labels: NDArray[Any] | None) -> NDArray[Any] | None:
    """Objects cannot be stored without pickle. Labels that stay objects come back as text."""
    if labels is None or labels.dtype != object:
        return labels
    plain = np.array(labels.tolist())
    return None if plain.dtype == object else plain

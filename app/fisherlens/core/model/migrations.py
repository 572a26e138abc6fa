"""The formats of the mathematics' files. Only this file knows their older ones."""

from fisherlens.core.formats import Document, Format


def _model_with_steps(model: Document) -> Document:
    """Format 1 had no steps. The service kept a job's codes for no data beside its model."""
    absent = dict.fromkeys(["class_covariances", "labels", "original_means"])
    return absent | model | {"steps": ["no_data"], "no_data.codes": model["job_codes"]}


def _model_with_reference(model: Document) -> Document:
    """Format 2 kept no measures of held-out rows, so such a model labels every row."""
    return model | {"has_reference": False}


def _shard_with_lines(shard: Document) -> Document:
    """Format 1 had no lines or gaps, and kept every row unless it had statistics."""
    absent = dict.fromkeys(["weights", "groups", "lines", "means", "class_scatter"])
    added = {"codes": shard["job_codes"], "impute": False, "complete": "means" not in shard}
    return absent | shard | added | {"warnings": []}


def _shard_with_group_keys(shard: Document) -> Document:
    """Format 2 numbered its groups for itself, and nothing can match them with another shard's."""
    return shard | {"group_values": None}


def _shard_with_levels(shard: Document) -> Document:
    """Format 3 had no categories."""
    return shard | {"levels": {}}


MODEL = Format("model", (_model_with_steps, _model_with_reference))
SHARD = Format("shard", (_shard_with_lines, _shard_with_group_keys, _shard_with_levels))

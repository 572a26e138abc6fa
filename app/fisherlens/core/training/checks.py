"""What every supervised method asks of a table and its options, before it sees a row."""

from fisherlens.core.data.labels import is_id_or_measurement, match_keys, not_classes
from fisherlens.core.data.sample import Outline
from fisherlens.core.errors import InvalidInput
from fisherlens.core.options.base import ProjectionOptions
from fisherlens.core.wording import listed


def check_classes(outline: Outline) -> None:
    counts = {label: count for label, count in outline.counts.items() if count}
    n = sum(counts.values())
    c = len(counts)
    if not outline.features:
        raise InvalidInput("no_features", "The table has no features: give at least one column.")
    if c == 0:
        raise InvalidInput(
            "no_labels", "No row has a label, and this method needs them. Name the label column."
        )
    if c == 1:
        raise InvalidInput(
            "one_class",
            f"There is only one class, {listed(counts)}, and at least two are needed. "
            "Check which column holds the label.",
        )
    if is_id_or_measurement(counts, n):
        raise not_classes(counts, n, "The label", "Choose a label that rows share.")


def constant_features() -> InvalidInput:
    return InvalidInput(
        "constant_features",
        "Every feature is constant, so nothing tells the classes apart. "
        "Check which columns were read as features.",
    )


def check_options(options: ProjectionOptions, outline: Outline) -> None:
    n = sum(outline.counts.values())
    d = len(outline.features)
    limit = min(d, n - 1)
    if options.n_components is not None and options.n_components > limit:
        raise InvalidInput(
            "too_many_components",
            f"n_components is {options.n_components}, but {n} rows of {d} features vary in at "
            f"most {limit} directions. Ask for at most {limit}.",
        )
    units, name = (n, "rows") if outline.n_groups is None else (outline.n_groups, "groups")
    if options.cv is not None and options.cv > units:
        raise InvalidInput(
            "too_many_folds",
            f"cv is {options.cv}, but there are only {units} {name} to share among the folds. "
            "Ask for fewer, or 0 for none.",
        )
    if isinstance(options.priors, dict):
        _check_priors(match_keys(options.priors, list(outline.counts)), outline.counts)


def _check_priors(priors: dict[str, float], counts: dict[str, int]) -> None:
    if unknown := [label for label in priors if label not in counts]:
        raise InvalidInput(
            "invalid_option",
            f"priors names {listed(unknown)}, but the classes are {listed(counts)}.",
        )
    if missing := [label for label, count in counts.items() if count and label not in priors]:
        raise InvalidInput(
            "invalid_option", f"priors lacks class {listed(missing)}: give a number for each."
        )

"""How a label is spelt, which spellings mean one class, and when a label is no class at all."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from fisherlens.core.data.names import bare, folded
from fisherlens.core.data.numbers import number_text
from fisherlens.core.errors import InvalidInput
from fisherlens.core.wording import listed

_NUMBER = re.compile(r"(-?)([0-9]+)(?:\.([0-9]*))?")
_FRACTION = re.compile(r"-?[0-9]+\.[0-9]+")
_MANY_CLASSES = 20  # fewer are plausible unless every row has its own
_MOSTLY_LONE = 0.8  # of the rows, each the only one of its class


def label_text(label: Any) -> str:
    """A typed label as every door spells it. 1 and 1.0 are `1`; booleans are as in JSON."""
    if isinstance(label, bool | np.bool_):
        return "true" if label else "false"
    if isinstance(label, float | np.floating):
        return number_text(float(str(label)))  # by way of text, so that a float32 0.1 is 0.1
    return label.decode() if isinstance(label, bytes) else str(label)


def is_fraction(label: str) -> bool:
    return _FRACTION.fullmatch(label) is not None


def match_labels(labels: Sequence[str], classes: Sequence[str]) -> list[str]:
    """Distinct labels as the classes spell them.

    `Oak` is the class `oak`, `TRUE` is `true` and `0.5` is `0.50`, unless either side has both.
    """
    return _respelt(labels, classes, _meaning)


def match_booleans(labels: Sequence[str], classes: Sequence[str]) -> list[str]:
    """The same for true and false alone: between parts of one table, `a` and `A` are two."""
    return _respelt(labels, classes, _truth)


def match_keys(values: Mapping[str, float], classes: Sequence[str]) -> dict[str, float]:
    """A number for each label, such as a prior, under the classes' own spelling."""
    return dict(zip(match_labels(list(values), classes), values.values(), strict=True))


def lookalikes(classes: Iterable[str]) -> list[str]:
    """Warn of labels that may be slips of the keyboard. They may be letters too, so they stay."""
    groups = _grouped(classes, _loosely).values()
    names = [name for group in groups if len(group) > 1 for name in group]
    warning = "Labels that differ only in case, punctuation or last zeros are kept apart"
    return [f"{warning}: {listed(names)}."] if names else []


def is_id_or_measurement(counts: Mapping[str, int], n: int) -> bool:
    """Whether labels with these counts, among n rows, are shared too seldom to be classes."""
    lone = sum(count == 1 for count in counts.values())
    if len(counts) < _MANY_CLASSES:
        return lone == n
    # A rounded measurement repeats now and then, but its fractions give it away.
    return lone > _MOSTLY_LONE * n or (2 * len(counts) > n and any(map(is_fraction, counts)))


def not_classes(counts: Mapping[str, int], n: int, subject: str, remedy: str) -> InvalidInput:
    kind = "a measurement" if any(map(is_fraction, counts)) else "an id"
    return InvalidInput(
        "label_is_id",
        f"{subject} has {len(counts):,} different values in {n:,} rows, so it is {kind} and not a "
        f"class. {remedy}",
    )


def _respelt(labels: Sequence[str], classes: Sequence[str], key: Callable[[str], str]) -> list[str]:
    known = _grouped(classes, key)
    spelt = {
        group[0]: known[meaning][0]
        for meaning, group in _grouped(labels, key).items()
        if len(group) == len(known[meaning]) == 1
    }
    return [spelt.get(label, label) for label in labels]


def _grouped(labels: Iterable[str], key: Callable[[str], str]) -> defaultdict[str, list[str]]:
    groups = defaultdict(list)
    for label in labels:
        groups[key(label)].append(label)
    return groups


def _meaning(label: str) -> str:
    text = folded(label)
    if not (number := _NUMBER.fullmatch(text)):
        return text
    sign, whole, fraction = number.groups("")
    return f"{sign}{whole.lstrip('0')}.{fraction.rstrip('0')}"


def _truth(label: str) -> str:
    return label.lower() if label.lower() in ("true", "false") else label


def _loosely(label: str) -> str:
    if not any(map(str.isalpha, label)):
        return _meaning(label)
    return label.strip(" .").casefold() if label.isascii() else bare(label)

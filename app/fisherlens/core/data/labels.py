"""Labels that are spelt alike."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from fisherlens.core.data.names import bare
from fisherlens.core.wording import listed

_LAST_ZEROS = re.compile(r"(-?\d+\.\d*[1-9])0+")


def as_classes(labels: Sequence[str], classes: Sequence[str]) -> list[str]:
    """Distinct labels as a model spells them: 0.5 is its 0.50, unless either side has both."""
    given = _grouped(labels, _as_number)
    known = _grouped(classes, _as_number)
    spelt = {
        group[0]: known[key][0]
        for key, group in given.items()
        if len(group) == len(known[key]) == 1
    }
    return [spelt.get(label, label) for label in labels]


def lookalikes(classes: Iterable[str]) -> list[str]:
    """Warn of labels that may be slips of the keyboard. They may be letters too, so they stay."""
    groups = _grouped(classes, _loosely).values()
    names = [name for group in groups if len(group) > 1 for name in group]
    warning = "Labels that differ only in case, punctuation or last zeros are kept apart"
    return [f"{warning}: {listed(names)}."] if names else []


def _grouped(labels: Iterable[str], key: Callable[[str], str]) -> defaultdict[str, list[str]]:
    groups = defaultdict(list)
    for label in labels:
        groups[key(label)].append(label)
    return groups


def _as_number(label: str) -> str:
    padded = _LAST_ZEROS.fullmatch(label)
    return padded[1] if padded else label


def _loosely(label: str) -> str:
    if not any(map(str.isalpha, label)):
        return _as_number(label)
    return label.strip(" .").casefold() if label.isascii() else bare(label)

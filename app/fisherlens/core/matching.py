"""Finds a model's features among a sample's."""

from collections.abc import Sequence

from fisherlens.core.arrays import Floats
from fisherlens.core.errors import InvalidInput
from fisherlens.core.inputs import numbered_features
from fisherlens.core.sample import Sample
from fisherlens.core.wording import listed


def name_key(name: str) -> str:
    """Names match whatever their case and surrounding spaces."""
    return name.strip().casefold()


def positions(wanted: Sequence[str], present: Sequence[str]) -> list[int]:
    """Where each wanted feature is. If either side has no names, they are taken in order."""
    exact = {name: place for place, name in enumerate(present)}
    if all(name in exact for name in wanted):
        return [exact[name] for name in wanted]
    loose = {name_key(name): place for place, name in enumerate(present)}
    if missing := [name for name in wanted if name_key(name) not in loose]:
        if len(wanted) == len(present) and _are_nameless(wanted, present, len(missing)):
            return list(range(len(wanted)))
        raise InvalidInput(
            "missing_features",
            f"The dataset lacks features that the job was fitted to: {listed(missing)}. "
            "Upload it with them; if they were left out or taken for the label, set `features`.",
        )
    return [exact.get(name, loose[name_key(name)]) for name in wanted]


def _are_nameless(wanted: Sequence[str], present: Sequence[str], n_missing: int) -> bool:
    """A file with no header numbers its columns. An array's x1, x2... and a data frame's
    0, 1... may be real names, if any is matched."""
    if tuple(present) == tuple(str(number) for number in range(1, len(present) + 1)):
        return True
    stand_ins = (numbered_features(len(wanted)), tuple(map(str, range(len(wanted)))))
    return n_missing == len(wanted) and (tuple(wanted) in stand_ins or tuple(present) in stand_ins)


def matching_columns(sample: Sample, features: Sequence[str]) -> Floats:
    """(n, len(features)), without a copy where the columns are in order already."""
    places = positions(features, sample.features)
    return sample.X if places == list(range(len(sample.features))) else sample.X[:, places]

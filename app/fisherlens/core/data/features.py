"""Finds a model's features among a table's columns, for the library and the service alike."""

from collections.abc import Collection, Sequence

from fisherlens.core.data.inputs import numbered_features
from fisherlens.core.data.names import NameIndex
from fisherlens.core.data.sample import Sample
from fisherlens.core.errors import InvalidInput
from fisherlens.core.numerics.arrays import Floats
from fisherlens.core.wording import listed


def match_names(features: Sequence[str], names: Sequence[str]) -> list[int | None]:
    """The position of each feature among the names."""
    exact = {name: j for j, name in enumerate(names)}
    if all(feature in exact for feature in features):
        return [exact[feature] for feature in features]
    # Features spelt alike, such as b and B, must not both take the one of them that is there.
    given = NameIndex(names)
    wanted = NameIndex(features)
    found = [given.find(feature) for feature in features]
    return [
        j if j is not None and wanted.find(names[j]) == i else None for i, j in enumerate(found)
    ]


def find_features(
    features: Sequence[str], names: Sequence[str], repeated: Collection[str] = ()
) -> list[int] | None:
    """Where each feature is; None if either side has no names, so that only order can tell.

    `repeated` holds the names that were made distinct by a suffix.
    """
    found = match_names(features, names)
    places = [j for j in found if j is not None]
    if len(places) == len(features):
        if doubtful := places != sorted(places) and {names[j] for j in places} & set(repeated):
            raise _out_of_order(min(doubtful))
        return places
    # Stand-ins may be real names, if any of them is matched.
    nameless = former_columns(features) is not None or _are_counted(features) or _are_counted(names)
    if nameless and not places:
        return None
    raise _lacking([name for name, j in zip(features, found, strict=True) if j is None], names)


def positions(
    features: Sequence[str], names: Sequence[str], repeated: Collection[str] = ()
) -> list[int]:
    """The same among names that are all of features, so that equal numbers leave no doubt."""
    in_order = list(range(len(names))) if len(names) == len(features) else None
    # A file with no header numbers its columns, which the label's place may have shifted.
    if in_order and tuple(names) == _counting(1, len(names)) and set(features) != set(names):
        return in_order
    if places := find_features(features, names, repeated) or in_order:
        return places
    raise _lacking(features, names)


def matching_columns(sample: Sample, features: Sequence[str]) -> Floats:
    """(n, len(features)), without a copy where the columns are in order already."""
    places = positions(features, sample.features)
    return sample.X if places == list(range(len(sample.features))) else sample.X[:, places]


def former_columns(features: Sequence[str]) -> list[int] | None:
    """The columns that the features had, if they come from a table with no header."""
    if tuple(features) == numbered_features(len(features)):
        return list(range(len(features)))
    if all(name.isascii() and name.isdigit() and len(name) < 10 for name in features):
        columns = [int(name) - 1 for name in features]
        # Wavelengths are numbers too, but they do not begin at the first few columns.
        return columns if 0 <= min(columns) < 10 else None
    return None


def _counting(first: int, count: int) -> tuple[str, ...]:
    return tuple(map(str, range(first, first + count)))


def _are_counted(names: Sequence[str]) -> bool:
    """As a data frame, a file with no header or an array names its columns."""
    count = len(names)
    return tuple(names) in (_counting(0, count), _counting(1, count), numbered_features(count))


def _lacking(absent: Sequence[str], names: Sequence[str]) -> InvalidInput:
    return InvalidInput(
        "missing_features",
        f"The table lacks {len(absent):,} of the model's features: {listed(absent)}. "
        f"It has {listed(names)}. Add or rename what is missing or, if it was left out or taken "
        "for the label, set `features`.",
    )


def _out_of_order(name: str) -> InvalidInput:
    return InvalidInput(
        "repeated_name",
        f"Several columns are called {listed([name])} and the features are not in the model's "
        "order, so it is not known which is which. Put them in that order, or give each the name "
        "that it has in the model, with `_2` or `_3` at its end.",
    )

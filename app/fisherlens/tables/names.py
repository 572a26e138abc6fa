"""Column names: what they say of a column, and which columns a field names."""

import re
from collections.abc import Sequence

from fisherlens.core.data.names import NameIndex
from fisherlens.core.errors import InvalidInput
from fisherlens.core.options.lists import split_list
from fisherlens.core.wording import listed, quoted

LABEL_NAMES = frozenset({"label", "labels", "class", "classes", "species", "diagnosis"})
# These are as usual for a measured quantity as for a class.
RESPONSE_NAMES = frozenset({"target", "y"})

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+|#")
_RANGE = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?", re.ASCII)
_ID_NAME = re.compile(
    r"(.* )?(id|uuid|guid)|id \D.*|unnamed \d+|index level \d+|[fo]id|#|seqn|polygon"
    r"|(object|field|point|poly|polygon|plot|parcel|site|pixel) ?id( \d)?|(orig|target|join) fid"
    r"|(sample|specimen|patient|subject|participant|record|serial|obs|observation|row)"
    r"( ?(id|no|nr|num|number|code|names?|#))*|(case|plot|s|sl|sr) ?(no|nr|num|number|#)"
)
_SERIAL_NAME = re.compile(r"|index|idx|no|nr|num|number|key|code|case|name")


def words_of(name: str) -> str:
    """`sampleID` and `Sample_Id` both give `sample id`."""
    return " ".join(_WORD.findall(name)).lower()


def is_id_name(name: str) -> bool:
    return _ID_NAME.fullmatch(words_of(name[:100])) is not None


def is_serial_name(name: str) -> bool:
    """A name, or the lack of one, that an id may have and a measurement too."""
    return _SERIAL_NAME.fullmatch(words_of(name[:100]) or name) is not None


def is_label_name(name: str) -> bool:
    return (key := name.lower()) in LABEL_NAMES or key in RESPONSE_NAMES


class Names(NameIndex):
    """Finds the columns that a form's fields name."""

    def __init__(self, names: Sequence[str], noun: str = "column") -> None:
        super().__init__(names)
        self._noun = noun

    def one(self, field: str, value: str) -> int:
        """The column that a form field names."""
        columns = self._resolve(field, value.strip())
        if len(columns) != 1:
            detail = f"`{field}` takes one {self._noun}, but {quoted(value)} is several."
            raise InvalidInput("invalid_option", detail)
        return columns[0]

    def several(self, field: str, value: str | None) -> list[int]:
        """The columns that a form field lists, in its order."""
        items = [value] if value in self._exact and value else dict.fromkeys(split_list(value))
        return list(dict.fromkeys(j for item in items for j in self._resolve(field, item)))

    def _resolve(self, field: str, item: str) -> Sequence[int]:
        if (column := self.find(item)) is not None:
            return [column]
        if span := _RANGE.fullmatch(item):
            first = int(span[1])
            last = int(span[2] or span[1])
            if 1 <= first <= last <= len(self._names):
                return range(first - 1, last)
        raise InvalidInput(
            "unknown_column",
            f"`{field}` names {quoted(item)}, but there is no such {self._noun}. Give a position "
            f"from 1 to {len(self._names)}, or one of {listed(self._names)}.",
        )

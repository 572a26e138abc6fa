"""Column names: making them, matching them, and what they say of a column."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cached_property

from fisherlens.core.errors import InvalidInput
from fisherlens.core.matching import name_key
from fisherlens.core.wording import listed
from fisherlens.tables.options import split_list
from fisherlens.tables.wording import quoted

LABEL_NAMES = frozenset({"label", "labels", "class", "classes", "species", "diagnosis"})
# These are as usual for a measured quantity as for a class.
RESPONSE_NAMES = frozenset({"target", "y"})

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+|#")
_PUNCTUATION = re.compile(r"[\W_]+")
_RANGE = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?", re.ASCII)
_ID_NAME = re.compile(
    r"(.* )?(id|uuid|guid)|id \D.*|unnamed \d+|index level \d+|[fo]id|#|seqn|polygon"
    r"|(object|field|point|poly|polygon|plot|parcel|site|pixel) ?id( \d)?|(orig|target|join) fid"
    r"|(sample|specimen|patient|subject|participant|record|serial|obs|observation|row)"
    r"( ?(id|no|nr|num|number|code|names?|#))*|(case|plot|s|sl|sr) ?(no|nr|num|number|#)"
)


def tidy(text: str) -> str:
    """Text without the differences that nobody can see."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ").strip("\ufeff\u200b")
    return text.strip("\0").strip()


def folded(name: str) -> str:
    return name_key(unicodedata.normalize("NFKC", name))


def bare(name: str) -> str:
    """What `Sepal.Length`, `sepal_length` and `Sepal Length` have in common."""
    return _PUNCTUATION.sub("", folded(name))


def words_of(name: str) -> str:
    """`sampleID` and `Sample_Id` both give `sample id`."""
    return " ".join(_WORD.findall(name)).lower()


def is_id_name(name: str) -> bool:
    return _ID_NAME.fullmatch(words_of(name[:100])) is not None


def is_label_name(name: str) -> bool:
    return (key := name.lower()) in LABEL_NAMES or key in RESPONSE_NAMES


def unique_names(header: Sequence[str] | None, width: int) -> list[str]:
    """A column with no name is named by its position, and a repeated name gets a suffix."""
    names = [name or str(j) for j, name in enumerate(header or [""] * width, 1)]
    taken = set(names)
    if len(taken) == len(names):
        return names
    suffixes: dict[str, int] = {}
    # Real names come first, so that a column called "1" is not renamed for an unnamed neighbour.
    for j in sorted(range(width), key=lambda j: not (header and header[j])):
        name = names[j]
        if name in suffixes:
            while names[j] in taken:
                suffixes[name] += 1
                names[j] = f"{name}_{suffixes[name]}"
            taken.add(names[j])
        suffixes.setdefault(name, 1)
    return names


class Names:
    """Finds columns by name: as written, or else in whatever spelling fits only one of them."""

    def __init__(self, names: Sequence[str], noun: str = "column") -> None:
        self._names = names
        self._noun = noun
        self._exact = {name: j for j, name in enumerate(names)}

    def find(self, name: str) -> int | None:
        if name in self._exact:
            return self._exact[name]
        found = self._folded.get(folded(name))
        # Punctuation is what tells the numbers 1.5, 15 and -15 apart.
        if found is None and any(map(str.isalpha, name)):
            return self._bare.get(bare(name))
        return found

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
            first, last = int(span[1]), int(span[2] or span[1])
            if 1 <= first <= last <= len(self._names):
                return range(first - 1, last)
        raise InvalidInput(
            "unknown_column",
            f"`{field}` names {quoted(item)}, but there is no such {self._noun}. Give a position "
            f"from 1 to {len(self._names)}, or one of {listed(self._names)}.",
        )

    @cached_property
    def _folded(self) -> dict[str, int | None]:
        return self._index(folded)

    @cached_property
    def _bare(self) -> dict[str, int | None]:
        return self._index(bare)

    def _index(self, spell: Callable[[str], str]) -> dict[str, int | None]:
        index: dict[str, int | None] = {}
        for j, key in enumerate(map(spell, self._names)):
            index[key] = None if key in index else j
        return index

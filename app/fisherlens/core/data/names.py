"""Column names: telling repeated ones apart, and finding one however it is spelt."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property

_PUNCTUATION = re.compile(r"[\W_]+")


def tidy(text: str) -> str:
    """Text without the differences that nobody can see."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ").strip("\ufeff\u200b")
    return text.strip("\0").strip()


def folded(name: str) -> str:
    """Names match whatever their case and surrounding spaces."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def bare(name: str) -> str:
    """What `Sepal.Length`, `sepal_length` and `Sepal Length` have in common."""
    return _PUNCTUATION.sub("", folded(name))


def _are_opposite(first: str, second: str) -> bool:
    """As `CD4+` and `CD4-` are, or `x[t+1]` and `x[t-1]`."""
    pluses, minuses = (first.count(sign) - second.count(sign) for sign in "+-")
    return pluses * minuses < 0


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


def repeated_names(header: Sequence[str]) -> set[str]:
    """Those of `unique_names` that only their position tells apart."""
    counts = Counter(header)
    if len(counts) == len(header):
        return set()
    pairs = zip(header, unique_names(header, len(header)), strict=True)
    return {name for written, name in pairs if written and counts[written] > 1}


class NameIndex:
    """Finds a name as written, or else in whatever spelling fits only one of the names."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._exact = {name: j for j, name in enumerate(names)}

    def find(self, name: str) -> int | None:
        if name in self._exact:
            return self._exact[name]
        found = self._folded.get(folded(name))
        # Punctuation is what tells the numbers 1.5, 15 and -15 apart.
        if found is None and any(map(str.isalpha, name)):
            found = self._bare.get(bare(name))
            if found is not None and _are_opposite(name, self._names[found]):
                return None
        return found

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

"""Numbers as people write them, and as fisherlens does."""

import re
import unicodedata

UNITS = "$€£¥% "
_LARGEST_EXACT = 1e16  # beyond it, the last digits of a whole float mean nothing


def _number_pattern(mark: str, separator: str) -> str:
    whole = f"[1-9][0-9]{{0,2}}(?:[{separator} '][0-9]{{3}})+|[0-9]+"
    return f"^[+-]?(?:(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][+-]?[0-9]+)?$"


WITH_POINT = _number_pattern(".", ",")
WITH_COMMA = _number_pattern(",", ".")
_NUMBER = {"point": re.compile(WITH_POINT), "comma": re.compile(WITH_COMMA)}
_TO_PLAIN = {"point": str.maketrans("", "", ", '"), "comma": str.maketrans(",", ".", ". '")}


def readings(text: str) -> dict[str, float]:
    """The number that a text spells, under each decimal mark that can read it."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace("\u2019", "'")
    text = text.strip(UNITS)
    return {
        mark: float(text.translate(_TO_PLAIN[mark]))
        for mark, pattern in _NUMBER.items()
        if pattern.fullmatch(text)
    }


def number_text(number: float) -> str:
    """One spelling for each number, so that the labels 1, 01 and 1.0 are one class."""
    whole = number.is_integer() and abs(number) < _LARGEST_EXACT
    return str(int(number)) if whole else repr(number)

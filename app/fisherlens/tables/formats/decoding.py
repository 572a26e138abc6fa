"""A file's bytes as text."""

import codecs
import io
from collections.abc import Callable
from dataclasses import replace
from typing import BinaryIO, TextIO

import chardet

from fisherlens.core.errors import InvalidInput
from fisherlens.core.wording import quoted
from fisherlens.tables.formats.failures import adding_caveat
from fisherlens.tables.grid.grid import Grid
from fisherlens.tables.options import ReadOptions

_ENCODING_SAMPLE = 2**22
# A table has too few words to tell one national code page from another: given the choice,
# detectors take many Western tables for Russian or Chinese. So messages offer the others.
_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_ENCODINGS = [*_UNICODE, "cp1252"]
_CODE_PAGES = {
    "cp1252": "Western",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "gbk": "Chinese",
    "big5": "traditional Chinese",
    "cp932": "Japanese",
    "cp949": "Korean",
}
_NOT_CHARACTER_SETS = ("idna", "punycode", "unicode-escape", "raw-unicode-escape", "utf-7")


def read_decoded(file: BinaryIO, options: ReadOptions, read: Callable[[TextIO], Grid]) -> Grid:
    encoding = _named_encoding(options.encoding) if options.encoding else _detect_encoding(file)
    remedy = f"set `encoding`, as to {_other_code_pages(encoding)}."
    is_guess = not options.encoding and encoding.lower() not in _UNICODE
    caveat = f"The text was read as {encoding}. If it looks wrong, {remedy}" if is_guess else ""
    text = io.TextIOWrapper(file, encoding)
    try:
        with adding_caveat(caveat):
            grid = read(text)
    except UnicodeError as error:
        detail = f"The file is not {encoding} text throughout. Save it as UTF-8, or {remedy}"
        raise InvalidInput("unknown_encoding", detail) from error
    finally:
        text.detach()  # the file is the caller's to close
    return replace(grid, warnings=[*grid.warnings, caveat], caveat=caveat) if caveat else grid


def _other_code_pages(encoding: str) -> str:
    tried = codecs.lookup(encoding).name
    return ", ".join(f"`{page}` ({use})" for page, use in _CODE_PAGES.items() if page != tried)


def _detect_encoding(file: BinaryIO) -> str:
    sample = file.read(_ENCODING_SAMPLE)
    file.seek(0)
    found = chardet.detect(sample, max_bytes=_ENCODING_SAMPLE, include_encodings=_ENCODINGS)
    if found["encoding"] is None:
        raise InvalidInput(
            "unknown_format",
            "The file is binary, and of no format that is read. Save the table as CSV, "
            "xlsx or Parquet.",
        )
    return "utf-8" if found["encoding"] == "ascii" else found["encoding"]


def _named_encoding(name: str) -> str:
    try:
        "".encode(name)  # refuses codecs that are not for text
        if codecs.lookup(name).name not in _NOT_CHARACTER_SETS:
            return name
    except LookupError, ValueError:
        pass
    detail = f"`encoding` cannot be {quoted(name)}. Give a name such as `utf-8` or `cp1252`."
    raise InvalidInput("invalid_option", detail)

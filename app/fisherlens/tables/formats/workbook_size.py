"""The memory that a workbook will take in the parser, found without it.

The parser aborts the process if it cannot allocate, and the sizes that a workbook declares cannot
be trusted. So the cells' own addresses are read.
"""

import re
from collections.abc import Iterator
from zipfile import ZipFile

import numpy as np

from fisherlens.core.numerics.arrays import Integers

_COLUMN = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]+)""")
_ROW = re.compile(rb"""\sr\s*=\s*["'][A-Za-z]*(\d+)""")
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si[\s/>]")
_SHARED_CELL = re.compile(rb"""t\s*=\s*["']s["'][^<>]*>\s*<(?:\w+:)?v>\s*(\d{1,18})""")
_BYTES_A_CELL = 32
_BYTES_A_COLUMN = 2**12  # however few its cells
_COPIES_OF_TEXT = 4  # measured: a sheet is loaded twice, and converted
_CHUNK = 2**19
_OVERLAP = 64  # bytes, so that no match is lost between chunks


def parsed_bytes(archive: ZipFile) -> int:
    lengths = _shared_lengths(archive)
    return sum(_part_bytes(archive, name, lengths) for name in archive.namelist())


def _part_bytes(archive: ZipFile, name: str, lengths: Integers) -> int:
    """Every cell up to the furthest is allocated, and each gets its own copy of a shared text."""
    rows = 0
    columns = 0
    text = 0
    for _, chunk in _chunks(archive, name):
        rows = max(rows, max(map(int, set(_ROW.findall(chunk))), default=0))
        columns = max(columns, max(map(_position, set(_COLUMN.findall(chunk))), default=0))
        shared = np.fromiter(map(int, _SHARED_CELL.findall(chunk)), np.intp)
        text += int(lengths[shared[shared < len(lengths)]].sum())
    return columns * max(rows * _BYTES_A_CELL, _BYTES_A_COLUMN) + text * _COPIES_OF_TEXT


def _shared_lengths(archive: ZipFile) -> Integers:
    """Of each shared text, with its markup."""
    name = next((n for n in archive.namelist() if n.lower().endswith("sharedstrings.xml")), None)
    if name is None:
        return np.empty(0, np.intp)
    edges = [np.array([archive.getinfo(name).file_size])]
    for offset, chunk in _chunks(archive, name):
        starts = (offset + match.start() for match in _SHARED_TEXT.finditer(chunk))
        edges.append(np.fromiter(starts, np.intp))
    return np.diff(np.unique(np.concatenate(edges)))


def _chunks(archive: ZipFile, name: str) -> Iterator[tuple[int, bytes]]:
    """Each with its place in the part."""
    tail = b""
    with archive.open(name) as part:
        while chunk := part.read(_CHUNK):
            yield part.tell() - len(chunk) - len(tail), tail + chunk
            tail = chunk[-_OVERLAP:]


def _position(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(letters.upper()[:-9:-1]))

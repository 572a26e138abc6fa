"""A file of any format, told by its content, to a grid."""

import gzip
import io
import re
from tempfile import SpooledTemporaryFile
from typing import BinaryIO, cast
from zipfile import ZipFile

from fisherlens.core.errors import InvalidInput
from fisherlens.core.wording import listed
from fisherlens.tables.formats.arrays import NPY_MAGIC, array_grids, read_npy, read_npz
from fisherlens.tables.formats.failures import refusing_damaged
from fisherlens.tables.formats.parquet import read_parquet
from fisherlens.tables.formats.text import read_text
from fisherlens.tables.formats.workbook import read_workbook
from fisherlens.tables.grid.grid import Grid
from fisherlens.tables.options import Limits, ReadOptions

_GZIP_MAGIC = b"\x1f\x8b"
_JSON = re.compile(rb'\s*(\{\s*"|\[\s*[\[{])')
_CHUNK = 2**20
_IN_MEMORY = 2**24


def read_grids(file: BinaryIO, options: ReadOptions, limits: Limits) -> tuple[Grid, Grid | None]:
    """The cells of a file, and its labels if it keeps them apart, as npz does."""
    if not starts_with(file, _GZIP_MAGIC):
        return _read_unpacked(file, options, limits)
    # Unpacking first gives the size, so that a bomb is refused before any of it is in memory.
    with (
        SpooledTemporaryFile(_IN_MEMORY) as unpacked,
        gzip.GzipFile(fileobj=file, mode="rb") as packed,
    ):
        while chunk := _unpack(packed):
            limits.check_bytes(unpacked.tell() + len(chunk))
            unpacked.write(chunk)
        return _read_unpacked(cast(BinaryIO, unpacked), options, limits)


def starts_with(file: BinaryIO, magic: bytes) -> bool:
    file.seek(0)
    start = file.read(len(magic))
    file.seek(0)
    return start == magic


def _unpack(packed: gzip.GzipFile) -> bytes:
    with refusing_damaged("gzip file"):
        return packed.read(_CHUNK)


def _read_unpacked(
    file: BinaryIO, options: ReadOptions, limits: Limits
) -> tuple[Grid, Grid | None]:
    size = file.seek(0, io.SEEK_END)
    limits.check_bytes(size)
    if starts_with(file, b"PK\x03\x04"):
        return _read_archive(file, options, limits)
    if starts_with(file, NPY_MAGIC):
        return array_grids(read_npy(file, limits), None, None, options, limits)
    if starts_with(file, b"PAR1\x15"):  # the fifth byte keeps out a table that starts with a gene
        return read_parquet(file, options, limits), None
    if _JSON.match(file.read(64)):
        raise InvalidInput(
            "unknown_format",
            'This is JSON, sent as a file. Send {"X": [...]} as the body of the request, with the '
            "header `Content-Type: application/json`.",
        )
    file.seek(0)
    return read_text(file, size, options, limits), None


def _read_archive(file: BinaryIO, options: ReadOptions, limits: Limits) -> tuple[Grid, Grid | None]:
    with refusing_damaged("xlsx or npz file"):
        archive = ZipFile(file)
    with archive:
        limits.check_bytes(sum(member.file_size for member in archive.infolist()))
        members = archive.namelist()
        if "X.npy" in members:
            return read_npz(archive, options, limits)
        if "xl/workbook.xml" in members:
            return read_workbook(file, archive, options, limits), None
    raise InvalidInput(
        "unknown_format",
        f"The archive holds {listed(members)}. Upload the table itself, an xlsx workbook, "
        "or an npz file with the arrays `X` and `y`.",
    )

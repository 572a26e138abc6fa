"""A file of any format, told by its content, to a grid."""

import gzip
import io
from functools import partial
from pathlib import PurePosixPath
from tempfile import SpooledTemporaryFile
from typing import IO, BinaryIO, cast
from zipfile import ZipFile

from fisherlens.core.errors import InvalidInput
from fisherlens.core.wording import listed
from fisherlens.tables.formats.arff import ARFF_START, read_arff
from fisherlens.tables.formats.arrays import NPY_MAGIC, array_grids, read_npy, read_npz
from fisherlens.tables.formats.decoding import read_decoded
from fisherlens.tables.formats.failures import refusing_damaged
from fisherlens.tables.formats.json_records import JSON_START, read_json
from fisherlens.tables.formats.libsvm import LIBSVM_START, read_libsvm
from fisherlens.tables.formats.matlab import MATLAB_MAGIC, read_matlab
from fisherlens.tables.formats.parquet import read_parquet
from fisherlens.tables.formats.readstat import READSTAT_START, read_readstat
from fisherlens.tables.formats.text import read_text
from fisherlens.tables.formats.unread import refuse_unread
from fisherlens.tables.formats.workbook import XLS_MAGIC, read_other_workbook, read_workbook
from fisherlens.tables.grid.grid import Grid
from fisherlens.tables.options import Limits, ReadOptions

type Grids = tuple[Grid, Grid | None]

_GZIP_MAGIC = b"\x1f\x8b"
_HEAD = 2**16  # bytes that tell the format, with room for the comments that open an ARFF file
_MOST_WRAPPINGS = 2  # as a zip of a gzip has. An archive can be made to hold itself
_CHUNK = 2**20
_IN_MEMORY = 2**24


def read_grids(file: BinaryIO, options: ReadOptions, limits: Limits, wrappings: int = 0) -> Grids:
    """The cells of a file, and its labels if it keeps them apart, as npz does."""
    if starts_with(file, _GZIP_MAGIC):
        with gzip.GzipFile(fileobj=file, mode="rb") as packed:
            return _read_packed(cast(IO[bytes], packed), "gzip file", options, limits, wrappings)
    size = file.seek(0, io.SEEK_END)
    limits.check_bytes(size)
    if starts_with(file, b"PK\x03\x04"):
        return _read_archive(file, options, limits, wrappings)
    return _read_plain(file, size, options, limits)


def starts_with(file: BinaryIO, magic: bytes) -> bool:
    return _head(file, len(magic)) == magic


def _head(file: BinaryIO, length: int) -> bytes:
    file.seek(0)
    head = file.read(length)
    file.seek(0)
    return head


def _read_plain(file: BinaryIO, size: int, options: ReadOptions, limits: Limits) -> Grids:
    head = _head(file, _HEAD)
    if head.startswith(NPY_MAGIC):
        return array_grids(read_npy(file, limits), None, None, options, limits)
    if head.startswith(b"PAR1\x15"):  # the fifth byte keeps out a table that starts with a gene
        return read_parquet(file, options, limits), None
    if head.startswith(XLS_MAGIC):
        return read_other_workbook(file, options, limits), None
    if head.startswith(MATLAB_MAGIC):
        return read_matlab(file, options, limits)
    if READSTAT_START.match(head):
        return read_readstat(file, options, limits), None
    if JSON_START.match(head):
        return read_json(file, options, limits), None
    if LIBSVM_START.match(head):
        return read_libsvm(file, options, limits)
    refuse_unread(head)
    read = read_arff if ARFF_START.match(head) else partial(read_text, size=size)
    return read_decoded(file, options, partial(read, options=options, limits=limits)), None


def _read_archive(file: BinaryIO, options: ReadOptions, limits: Limits, wrappings: int) -> Grids:
    with refusing_damaged("zip, workbook or npz file"):
        archive = ZipFile(file)
    with archive:
        limits.check_bytes(sum(member.file_size for member in archive.infolist()))
        members = [name for name in archive.namelist() if _is_shown(name)]
        if "X.npy" in members:
            return read_npz(archive, options, limits)
        if "xl/workbook.xml" in members:
            return read_workbook(file, archive, options, limits), None
        if {"mimetype", "content.xml"} <= set(members):
            return read_other_workbook(file, options, limits), None
        if len(members) != 1:
            raise InvalidInput(
                "unknown_format",
                f"The archive holds {listed(members) or 'no file'}. Upload the table itself, "
                "a zip of it alone, or an npz file with the arrays `X` and `y`.",
            )
        with refusing_damaged("zip file"):
            packed = archive.open(members[0])
        with packed:
            return _read_packed(packed, "zip file", options, limits, wrappings)


def _is_shown(name: str) -> bool:
    """Whether it is a file that the archive's maker saw."""
    hidden = (part.startswith((".", "__MACOSX")) for part in PurePosixPath(name).parts)
    return not (name.endswith("/") or any(hidden))


def _read_packed(
    packed: IO[bytes], kind: str, options: ReadOptions, limits: Limits, wrappings: int
) -> Grids:
    """Unpacking first gives the size, so that a bomb is refused before any of it is in memory."""
    if wrappings == _MOST_WRAPPINGS:
        detail = "The file is packed several times over. Unpack it, and upload the table."
        raise InvalidInput("unknown_format", detail)
    with SpooledTemporaryFile(_IN_MEMORY) as unpacked:
        while chunk := _unpack(packed, kind):
            limits.check_bytes(unpacked.tell() + len(chunk))
            unpacked.write(chunk)
        return read_grids(cast(BinaryIO, unpacked), options, limits, wrappings + 1)


def _unpack(packed: IO[bytes], kind: str) -> bytes:
    with refusing_damaged(kind):
        return packed.read(_CHUNK)

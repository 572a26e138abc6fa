"""Excel workbooks."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from typing import BinaryIO
from zipfile import ZipFile

import numpy as np
import polars as pl

from fisherlens.core.errors import InvalidInput
from fisherlens.core.numerics.arrays import blocks
from fisherlens.tables.formats.failures import refusing_damaged
from fisherlens.tables.formats.sheets import full_width, head_rows, positions, read_sheet
from fisherlens.tables.formats.workbook_size import parsed_bytes
from fisherlens.tables.grid.builder import GridBuilder, id_columns
from fisherlens.tables.grid.grid import Grid
from fisherlens.tables.layout.header import find_layout
from fisherlens.tables.options import Limits, ReadOptions

# The parser holds the GIL, for about 0.1 s on so many bytes. Starting a process takes a second.
_IN_PROCESS_BYTES = 2**25
_REMEDY = (
    "A sheet counts up to its furthest cell, so delete any stray ones and unused sheets, "
    "or save the table as CSV."
)


def read_workbook(file: BinaryIO, archive: ZipFile, options: ReadOptions, limits: Limits) -> Grid:
    with refusing_damaged("workbook"):
        size = parsed_bytes(archive)
        limits.check_bytes(size, _REMEDY)
        file.seek(0)
        read = read_sheet if size <= _IN_PROCESS_BYTES else _read_apart
        sheet = read(file.read(), options.sheet)
    head = head_rows(sheet)
    layout = find_layout(head, list(range(1, len(head) + 1)), options)
    body = sheet[layout.start :]
    width = full_width(sheet)
    builder = GridBuilder(layout.header, width, body.height, options, limits)
    texts = dict(zip(positions(sheet), body, strict=True))
    for j in id_columns(layout.header) - texts.keys():  # the builder keeps their text, even none
        texts[j] = pl.repeat(None, body.height, dtype=pl.String, eager=True)
    empty = np.setdiff1d(np.arange(width), list(texts))
    for block in blocks(body.height, len(texts)):
        lines = np.arange(block.start, block.stop) + layout.start + 1
        cells = {j: texts[j].slice(block.start, len(lines)) for j in sorted(texts)}
        builder.add_columns(cells, lines)[:, empty] = np.nan
    return replace(builder.build(), warnings=layout.warnings, header_line=layout.header_line)


def _read_apart(data: bytes, wanted: str | None) -> pl.DataFrame:
    command = [sys.executable, "-P", "-m", f"{__package__}.sheet_process", json.dumps(wanted)]
    done = subprocess.run(command, input=data, capture_output=True, check=False)
    if done.returncode == os.EX_DATAERR:
        raise InvalidInput(*json.loads(done.stdout))
    if done.returncode:  # all else that can go wrong with a workbook is a refusal
        raise MemoryError
    return pl.read_ipc_stream(done.stdout)

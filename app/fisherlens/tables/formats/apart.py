"""Parsing in a process of its own, whose memory is capped.

Native parsers may crash on a damaged file, and few formats tell beforehand what they unpack to.
"""

import io
import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from tempfile import TemporaryFile
from typing import IO, BinaryIO

import polars as pl

from fisherlens.core.errors import InvalidInput
from fisherlens.tables.formats.failures import damaged
from fisherlens.tables.options import Limits

type Parser = Callable[[bytes, str | None], pl.DataFrame]

# Bytes in the parser for each in the file. So much is claimed first, and the whole limit only if
# that is too little, which leaves room for other uploads.
_USUAL_GROWTH = 8
# Each thread's stack and buffers would count toward the cap.
_ONE_THREAD = {"POLARS_MAX_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
_OUT_OF_MEMORY = (os.EX_OSERR, -signal.SIGKILL)
_RUST_OUT_OF_MEMORY = b"memory allocation of"  # it aborts, as a crash may too


def parse_apart(
    parse: Parser, kind: str, file: BinaryIO, sheet: str | None, limits: Limits, expected: int = 0
) -> pl.DataFrame:
    """`parse` is a function of a module, and `kind` is what messages call the file.

    `expected` is the memory that the parser needs, where that is known.
    """
    file.seek(0)
    data = file.read()
    expected = min(max(expected, len(data) * _USUAL_GROWTH), limits.max_bytes)
    for allowed in sorted({expected, limits.max_bytes}):
        limits.check_bytes(allowed)
        task = json.dumps([parse.__module__, parse.__name__, kind, sheet, allowed])
        with TemporaryFile() as output:
            if _run(task, kind, data, output):
                limits.check_bytes(output.seek(0, io.SEEK_END))
                output.seek(0)
                return pl.read_ipc_stream(output)
    limits.check_bytes(limits.max_bytes + 1, f"Check that the {kind} opens, and save it as CSV.")
    raise MemoryError


def _run(task: str, kind: str, data: bytes, output: IO[bytes]) -> bool:
    """Whether the memory was enough."""
    done = subprocess.run(
        [sys.executable, "-P", "-m", f"{__package__}.apart_process", task],
        input=data,
        stdout=output,
        stderr=subprocess.PIPE,
        env=os.environ | _ONE_THREAD,
        check=False,
    )
    if done.returncode == os.EX_DATAERR:
        output.seek(0)
        raise InvalidInput(*json.load(output))
    if done.returncode in _OUT_OF_MEMORY or _RUST_OUT_OF_MEMORY in done.stderr:
        return False
    if done.returncode:
        raise damaged(kind, "the parser stopped")
    return True

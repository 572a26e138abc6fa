"""A parser as a process, from a file on its input to an Arrow stream on its output."""

import json
import os
import resource
import sys
from contextlib import suppress
from importlib import import_module

import polars as pl

from fisherlens.core.errors import InvalidInput
from fisherlens.tables.formats.failures import refusing_damaged

_OWN_BYTES = 2**29  # Python and the libraries reserve up to half of this before any parsing
_CPU_SECONDS = 600  # a damaged file may send a parser round in circles

module, function, kind, sheet, allowed = json.loads(sys.argv[1])
parse = getattr(import_module(module), function)
for limit, most in (
    (resource.RLIMIT_DATA, _OWN_BYTES + allowed),
    (resource.RLIMIT_CPU, _CPU_SECONDS),
    (resource.RLIMIT_CORE, 0),
):
    with suppress(ValueError):  # a lower limit is in force already
        resource.setrlimit(limit, (most, most))
try:
    with refusing_damaged(kind):
        frame = parse(sys.stdin.buffer.read(), sheet)
    # The oldest layout shares no text between cells, so the stream's size is the table's.
    frame.write_ipc_stream(sys.stdout.buffer, compat_level=pl.CompatLevel.oldest())
except InvalidInput as refusal:
    json.dump([refusal.code, refusal.detail], sys.stdout)
    sys.exit(os.EX_DATAERR)
except MemoryError:
    sys.exit(os.EX_OSERR)

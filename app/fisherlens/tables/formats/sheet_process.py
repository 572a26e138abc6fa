"""`read_sheet` as a process, from a workbook on its input to an Arrow stream on its output."""

import json
import os
import sys

from fisherlens.core.errors import InvalidInput
from fisherlens.tables.formats.failures import refusing_damaged
from fisherlens.tables.formats.sheets import read_sheet

try:
    with refusing_damaged("workbook"):
        sheet = read_sheet(sys.stdin.buffer.read(), json.loads(sys.argv[1]))
except InvalidInput as refusal:
    json.dump([refusal.code, refusal.detail], sys.stdout)
    sys.exit(os.EX_DATAERR)
sheet.write_ipc_stream(sys.stdout.buffer)
